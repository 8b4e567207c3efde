// The second argument of every kernel: addresses, strides and values, as 64-bit words.
// templates/kernels/call.cuh reads it.
#pragma once

#include <cstdint>

#include "engine/planner/planner.h"

namespace warpfold::detail {

// Every driver takes 4 KiB of arguments.
inline constexpr std::size_t kMaxOperandWords = 480;

using OperandWords = SmallList<std::uint64_t, kMaxOperandWords>;

// The words that each thing takes. They come in this order: the extents, then the inputs, outputs,
// totals, seeds and parameters.
struct WordCounts {
  [[nodiscard]] std::uint32_t extents() const;
  [[nodiscard]] std::uint32_t input(const Binding& array) const;
  [[nodiscard]] std::uint32_t output(const Binding& array) const;
  [[nodiscard]] std::uint32_t by_row(const Binding& operand) const;
  static constexpr std::uint32_t kValue = 2;

  const Operation& operation;
};

// Throws if they are too many.
OperandWords operand_words(const Problem& problem, const Schedule& schedule);

}  // namespace warpfold::detail
