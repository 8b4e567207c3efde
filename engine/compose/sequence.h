// A call as the kernels that it takes, each a Call of its own, with arrays in scratch between them.
#pragma once

#include <variant>

#include "engine/call/memory.h"
#include "engine/call/problem.h"
#include "engine/call/program_problem.h"
#include "runtime/once.h"

namespace warpfold::detail {

// What is left to check of each launch, before its first kernel.
struct CallChecks {
  void check_numbers(const Call& call, const Bindings& bindings) const {
    for (const Number& number : numbers) static_cast<void>(number.bits(call, bindings));
  }

  MemoryRules memory;
  std::vector<Number> numbers;
};

// The exchange of a sharded call, which follows its first kernel. Its arrays are that many bytes
// into scratch.
struct Gather {
  std::int64_t mine;
  std::int64_t all;
  std::size_t bytes;
};

using OperandList = std::vector<Operand>;

inline OperandList list_of(const Call& call, Role role) {
  return {call.of(role).begin(), call.of(role).end()};
}

// What a stage has of its own. It is cut into rows as the whole call is.
struct StageOptions {
  Modes modes = {};
  OperandList init = {};
  OperandList total = {};
  OperandList parameters = {};
  std::optional<Chunking> chunking = {};  // of a scan, which then takes two passes
  bool stands_by = false;
  // In place of the whole call's.
  std::optional<Dims> shape = {};
  std::optional<Dims> axes = {};
};

class Sequence {
 public:
  // Throws if the call is wrong in a way that no device, address or number could change.
  explicit Sequence(const Call& call);

  CallChecks checks;
  std::vector<std::variant<Problem, ProgramProblem>> stages;  // bar those that write nothing
  std::optional<Gather> gather;
  std::size_t array_bytes = 0;

  // The rest is for the functions that compose a call.

  // A row-major array in scratch, whose address takes the slot after the call's own.
  Operand take(DType type, const Dims& outer, const Dims& item = {});

  // It may become two.
  void add(const Call& stage);
  void add(Function function, const OperandList& inputs, const OperandList& outputs,
           const OpHandle& op, const StageOptions& options);

  [[nodiscard]] Call stage_of(Function function, const OperandList& inputs,
                              const OperandList& outputs, const OpHandle& op,
                              const StageOptions& options) const;

  DType accumulator{};     // of the stages
  bool zero_gaps = false;  // of those that are scans

 private:
  Call call_;  // without its item axes
};

void compose_gradient(const Call& call, Sequence& sequence);
void compose_shards(const Call& call, Sequence& sequence);
void compose_offsets_from_ids(const Call& call, Sequence& sequence);

// Some calls on segmented columns list their segments first. For those this adds the stage that
// does, and gives the call that then follows.
std::optional<Call> after_listing_segments(const Call& call, Sequence& sequence);

// What `make` gives for variant `which`, made once for each place that asks.
template <std::size_t Variants = 1, class Make>
const auto& made_once(Make make, std::size_t which = 0) {
  static constinit std::array<runtime::Once<decltype(make())>, Variants> made;
  return made[which].get(make);
}

}  // namespace warpfold::detail
