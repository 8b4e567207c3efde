// A call of a user's kernel or loop, checked.
#pragma once

#include "engine/call/numbers.h"
#include "engine/call/shape.h"
#include "thread/dim3.cuh"

namespace warpfold::detail {

struct ArrayForm {
  DType type{};
  std::uint8_t rank = 0;
  bool is_contiguous = false;
};

// All that is fixed when it is compiled, beside its source. The lists are in the program's order.
struct ProgramSpec {
  std::array<std::uint64_t, kMaxOperands> constants{};
  std::array<ArrayForm, kMaxProgramArrays> arrays{};
  std::array<DType, kMaxOperands> types{};
  std::array<DType, kMaxReductions> accumulators{};
  device::Dim3 threads = {};
  std::uint8_t cluster_blocks = 1;
  bool is_cooperative = false;  // a kernel only: a loop's one binary serves both ways to sync
  bool has_open_type = false;
  DType open_type{};  // `T`
};

struct ProgramProblem {
  // Throws if the call is wrong in a way that no device, address or number could change.
  explicit ProgramProblem(const Call& given);

  Call call;
  ProgramSpec spec;
  std::vector<Number> numbers;  // the parameters, then those of each reduction's operator
};

// Throws unless the call's status is two i64 that lie side by side.
void check_status(std::string_view call, DType type, const Dims& shape, const Dims& strides);

// The room that a loop takes in scratch.
struct LoopBytes {
  LoopBytes(const Program& loop, const ProgramSpec& spec);

  std::array<std::uint32_t, kMaxReductions> offsets{};  // of each total, among a block's
  std::uint32_t totals = 0;                             // of a block
  std::uint32_t kept = 0;                               // of a thread; 0 if it keeps nothing
};

}  // namespace warpfold::detail
