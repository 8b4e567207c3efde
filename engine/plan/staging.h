// What the planners of all the kernels share: the bytes of an item, shared memory, and scratch.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "engine/plan/planner.h"

namespace warpfold::detail {

inline constexpr std::uint32_t kBankRowBytes = 128;      // what shared memory serves in one cycle
inline constexpr std::uint32_t kSectorBytes = 32;        // the least that L2 reads or writes
inline constexpr std::uint32_t kSharedBytes = 48 << 10;  // what every GPU grants a block

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::uint32_t round_up(std::uint32_t value, std::uint32_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

// For each output that is present: the input whose place in shared memory it takes, or
// device::kOwnArea, or device::kNoArea if it is not staged. In a scan that is the first free one of
// its size.
std::array<std::uint8_t, kMaxArrays> pair_outputs(const Operation& operation);

// Whether each warp lists the places of some of its items.
bool lists_places(const Operation& operation);

// The bytes of shared memory that one item takes. Arrays that are not staged count as some more
// input, so that a tile has about as much work as it would with them.
struct ItemBytes {
  explicit ItemBytes(const Problem& problem);

  [[nodiscard]] std::uint32_t staged() const { return input + own; }

  // The most bytes of items that fit beside `header`, if each of `parts` has areas of its own.
  [[nodiscard]] std::uint32_t room(std::uint32_t header, std::uint32_t parts) const;

  std::array<std::uint8_t, kMaxArrays> pairs;
  std::uint32_t input = 0;
  std::uint32_t own = 0;    // of the results that replace no input
  std::uint32_t moved = 0;  // of all arrays, which is what passes through registers
  std::uint32_t areas = 0;
  std::uint32_t narrowest = device::kVectorBytes;
  std::uint32_t widest = 1;
  std::uint32_t full_pack = 1;
  std::uint32_t shared_bytes = kSharedBytes;  // that the kernel has for them and its header
};

// Gives each array its area, with room for that many items, and returns the bytes of them all.
std::uint32_t lay_out_areas(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                            std::uint32_t input_items, std::uint32_t own_items);

// Up to `most`, but less for an array that would otherwise leave much of a GPU idle.
std::uint32_t tile_bytes(const Problem& problem, const ItemBytes& item, const Tuning& tuning,
                         std::uint32_t most);

std::uint32_t checked_blocks(std::uint64_t blocks);

// Whether it has kernels of kLanes and of kFewTiles.
inline bool has_short_rows(const Operation& operation) {
  return operation.arrangement == Arrangement::kRows && !operation.compacts();
}

// Whether the next step along the axis is nearer than the next column, as in the transpose of the
// array that chose columns.
inline bool lies_along_axis(const Problem& problem, const Place& array) {
  const std::int64_t step = std::abs(problem.items.inner_stride(array));
  return step != 0 && step < std::abs(problem.columns.inner_stride(array));
}

// From one item of a column to the next.
inline std::uint64_t step_bytes(const Problem& problem, const Place& array) {
  return static_cast<std::uint64_t>(std::abs(problem.items.inner_stride(array))) *
         array.item_bytes();
}

// Whether neighbouring columns make whole vectors, which are aligned if the array's pointer is.
bool has_lines_of_vectors(const Problem& problem, const Place& array);

template <class Test>
bool all_arrays(const Problem& problem, Test holds) {
  return std::ranges::all_of(problem.inputs, holds) && std::ranges::all_of(problem.outputs, holds);
}

// That of walked_columns.cuh, if the problem's operation may use it.
std::optional<KernelSpec> walking_kernel(const Problem& problem);

// Those of direct_columns.cuh that the problem's operation may use, for the shortest columns first.
std::vector<KernelSpec> direct_kernels(const Problem& problem);

inline std::size_t scratch_for(const Problem& problem, std::uint64_t slots) {
  return sizeof(std::uint64_t) * device::kCounterWords + slots * problem.slot_bytes();
}

// The first round of a search among that many boundaries probes 2^this of them apart.
std::uint32_t search_shift(std::uint64_t boundaries);

// Sets the class, and the scratch for `rows` rows of `tiles` tiles each.
void plan_look_back(Schedule& schedule, const Problem& problem, std::uint64_t rows,
                    std::uint32_t tiles);

// Each fills in the class, the arguments, the shared memory and the grid.
void plan_rows(Schedule& schedule, const Problem& problem, const ItemBytes& item,
               const Tuning& tuning);
void plan_columns(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                  const Tuning& tuning);
// These two return false, and change nothing, if another kernel suits the columns better.
bool plan_walked_columns(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                         const Tuning& tuning);
bool plan_direct_columns(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                         const Tuning& tuning);
void plan_chunks(Schedule& schedule, const Problem& problem,
                 const runtime::DeviceProperties& device);
void plan_segments(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                   const Tuning& tuning);

}  // namespace warpfold::detail
