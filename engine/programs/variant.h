// All that is fixed when a user's kernel or loop is compiled.
#pragma once

#include <array>
#include <cstdint>

#include "engine/programs/program.h"
#include "thread/dim3.cuh"

namespace warpfold::detail {

struct ArrayForm {
  DType type{};
  std::uint8_t rank = 0;
  bool is_contiguous = false;

  // Its operand words: the address, the size, the extents and, unless it is contiguous, the
  // strides.
  [[nodiscard]] std::uint32_t words() const { return 2 + rank * (is_contiguous ? 1 : 2); }

  friend bool operator==(const ArrayForm&, const ArrayForm&) = default;
};

// The lists are in the program's order.
struct Variant {
  SourceKey program{};
  std::array<std::uint64_t, kMaxOperands> constants{};
  std::array<ArrayForm, kMaxProgramArrays> arrays{};
  std::array<DType, kMaxOperands> types{};
  std::array<DType, kMaxReductions> accumulators{};
  std::array<std::uint16_t, 3> threads{};
  std::uint16_t architecture = 0;
  std::uint16_t feature_level = 0;
  std::uint16_t cluster_blocks = 1;
  std::uint8_t is_cooperative = 0;  // a kernel only: a loop's one binary serves both ways to sync
  std::uint8_t has_open_type = 0;
  DType open_type{};  // `T`
  std::uint8_t is_open_type_unclear = 0;

  [[nodiscard]] device::Dim3 block_shape() const { return {threads[0], threads[1], threads[2]}; }

  friend bool operator==(const Variant&, const Variant&) = default;
};

// The room that a loop takes in scratch.
struct LoopBytes {
  LoopBytes(const Program& loop, const Variant& variant);

  std::array<std::uint32_t, kMaxReductions> offsets{};  // of each total, among a block's
  std::uint32_t totals = 0;                             // of a block
  std::uint32_t kept = 0;                               // of a thread; 0 if it keeps nothing
};

}  // namespace warpfold::detail
