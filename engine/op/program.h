// A user's kernel or loop, checked, and with what its text says of votes and reductions found out.
#pragma once

#include <warpfold/loop.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/op/definition.h"

namespace warpfold::detail {

inline constexpr std::size_t kMaxProgramArrays = 2 * kMaxOperands;
inline constexpr std::size_t kMaxSteps = 64;
inline constexpr std::size_t kMaxReductions = 8;

// Of all a loop's reductions. Each byte takes 64 of a block's 48 KiB for shared objects.
inline constexpr std::size_t kMaxReductionBytes = 512;

struct ProgramArray {
  Field field;
  bool is_output;
  std::string role;  // "input 'x'"
};

// A body that the user gave.
struct Part {
  std::string label;  // an identifier, for the stub
  std::string shown;  // for messages
  std::string text;
  std::vector<std::size_t> votes = {};  // that it casts
  std::vector<std::size_t> feeds = {};  // the reductions that it adds to
};

struct ProgramReduction {
  Reduction given;
  bool is_scanned = false;
  std::vector<std::string> parameter_names = {};  // as a call gives them: "spread.correction"

  [[nodiscard]] const OpDefinition& op() const { return *given.op.definition(); }
  [[nodiscard]] const OpDefinition& op_in(DType accumulator) const;
};

struct Program {
  LoopSource source;  // a kernel's body is its one step
  bool is_loop = false;
  bool reports = false;  // one of the engine's own, which sees its FaultPort as `_Port`
  std::vector<ProgramArray> arrays = {};
  std::vector<Part> steps = {};
  std::vector<ProgramReduction> reductions = {};
  std::optional<Part> before = {};
  Part condition = {};
  std::optional<Part> after = {};
  bool condition_is_uniform = false;  // every thread may work it out for itself

  SourceKey key{};         // of all but its fallbacks
  SourceKey kernel_key{};  // of all that but its name

  // "loop 'relax'"
  [[nodiscard]] std::string title() const;

  // In the order in which they run.
  [[nodiscard]] std::vector<const Part*> parts() const;
};

using ProgramHandle = std::shared_ptr<const Program>;

KernelSource kernel_source_of(const Program& kernel);

Program define(const KernelSource& given);
Program define(LoopSource source);

}  // namespace warpfold::detail
