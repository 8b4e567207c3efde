// A call as the kernels that it takes, each a Call of its own, with arrays in scratch between them.
#pragma once

#include <variant>

#include "engine/call/memory.h"
#include "engine/call/problem.h"
#include "engine/call/program_problem.h"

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
  std::optional<Dims> axes = {};  // in place of the whole call's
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
  Operand take(DType type, const Dims& shape);

  void add(const Call& stage);
  void add(Function function, const OperandList& inputs, const OperandList& outputs,
           const OpHandle& op, const StageOptions& options);

  DType accumulator{};  // of the stages

 private:
  const Call& call_;
};

void compose_gradient(const Call& call, Sequence& sequence);
void compose_shards(const Call& call, Sequence& sequence);

}  // namespace warpfold::detail
