// Plans templates/kernels/walked_columns.cuh.
#include <bit>

#include "engine/plan/staging.h"

namespace warpfold::detail {
namespace {

using device::kThreads;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kWalkPack = 8;
constexpr uint32_t kMostStageBytes = 20 << 10;  // two of them fit beside the threads' states
constexpr uint32_t kMostWalkedStateBytes = 64;
constexpr uint32_t kWalksOnAnSm = 5;
constexpr uint32_t kLongLineBytes = 2048;
constexpr uint32_t kShortWalk = 256;
constexpr uint32_t kLongWalk = 2048;
constexpr uint32_t kMostWalkedSteps = 1 << 16;  // more would make a long chain of roundings

// What a stage takes for one step of one column.
uint32_t loaded_bytes(const Problem& problem, std::size_t input) {
  const bool is_loaded = problem.operation.inputs[input].fetch != device::Fetch::kNothing;
  return is_loaded ? problem.inputs[input].item_bytes() : 0;
}

// The steps that fit in a stage of that many bytes, in whole packs.
uint32_t steps_in_stage(const Problem& problem, uint32_t stage_bytes) {
  uint32_t bytes = 0;
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) bytes += loaded_bytes(problem, i);
  return stage_bytes / kThreads / std::max(bytes, 1U) / kWalkPack * kWalkPack;
}

// Whether it takes few instructions for its bytes.
bool is_light(const Problem& problem) {
  return problem.inputs.size() == 1 && problem.op->algebra <= Algebra::kSum;
}

// A light scan needs only enough loads in flight to fill memory, and more slow it down.
uint32_t stage_bytes(const Problem& problem, const Tuning& tuning, uint64_t threads) {
  uint32_t quarters = 4;
  if (is_light(problem) && threads > tuning.walk_threads) quarters = 2;
  if (is_light(problem) && 3 * threads <= 2 * uint64_t{tuning.walk_threads}) quarters = 5;
  return std::min(tuning.walk_stage_bytes / 4 * quarters, kMostStageBytes);
}

// It decides the grouping, so it must not look at the pointers.
bool is_better_walked(const Problem& problem, const ItemBytes& item, const Tuning& tuning) {
  const Rows& rows = problem.rows;
  const uint64_t least_columns =
      uint64_t{tuning.least_walked_columns} * (rows.length > kLongWalk ? 2 : 1);
  if (rows.count < least_columns || rows.size < tuning.least_walked_items ||
      rows.length < tuning.least_walked_steps || rows.length > kMostWalkedSteps ||
      problem.columns.inner_extent() * item.narrowest < kBankRowBytes) {
    return false;
  }
  const uint64_t bytes = rows.size * item.input;
  const uint64_t most_bytes = uint64_t{tuning.direct_mebibytes} << 20;
  // Tiles keep closer together in memory, which gains 2% where nothing else holds them back.
  if (is_light(problem) && item.narrowest >= 4 && rows.count > tuning.walk_threads &&
      bytes > most_bytes && problem.columns.inner_extent() * item.narrowest >= kLongLineBytes &&
      has_lines_of_vectors(problem, problem.inputs[0])) {
    return false;
  }
  // Warps share sectors of lines that start anywhere. Once they drift further apart than L2 holds,
  // writing those halves the speed.
  const auto has_vectors = [&](const Place& array) { return has_lines_of_vectors(problem, array); };
  if (rows.length > kShortWalk && bytes > most_bytes / 8 &&
      !std::ranges::all_of(problem.outputs, has_vectors)) {
    return false;
  }
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    // Narrower items are copied asynchronously only as vectors.
    const uint32_t loaded = loaded_bytes(problem, i);
    if (loaded != 0 && loaded < 4 && !has_lines_of_vectors(problem, problem.inputs[i]))
      return false;
  }
  return all_arrays(problem, [&](const Place& array) {
    return !lies_along_axis(problem, array) && step_bytes(problem, array) <= INT32_MAX;
  });
}

}  // namespace

std::optional<KernelSpec> walking_kernel(const Problem& problem) {
  const Operation& operation = problem.operation;
  if (operation.arrangement != Arrangement::kColumns || !operation.is_scan() ||
      operation.item_dims != 1 || problem.op->traits.is_serial || !problem.stages_all() ||
      problem.state_bytes > kMostWalkedStateBytes ||
      steps_in_stage(problem, kMostStageBytes) == 0) {
    return std::nullopt;
  }
  return KernelSpec{operation, RowClass::kWalk, kWalkPack, kWalksOnAnSm};
}

bool plan_walked_columns(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                         const Tuning& tuning) {
  const std::optional<KernelSpec> spec = walking_kernel(problem);
  if (!spec || !is_better_walked(problem, item, tuning)) return false;
  const auto length = static_cast<uint32_t>(problem.rows.length);
  // Long walks through many instructions gain from more warps to take turns.
  const uint32_t threads =
      tuning.walk_threads / 2 * (!is_light(problem) && length > kLongWalk ? 3 : 2);
  const auto team = static_cast<uint32_t>(
      std::bit_floor(std::clamp<uint64_t>(threads / problem.rows.count, 1, device::kWarps)));
  const uint32_t stage = stage_bytes(problem, tuning, problem.rows.count * team);
  const uint32_t most = std::max(steps_in_stage(problem, stage), kWalkPack);
  const uint32_t rounds = divide_up(length, team * most);
  const uint32_t piece = round_up(divide_up(length, team * rounds), kWalkPack);
  schedule.spec = *spec;
  schedule.arguments.piece = piece;
  schedule.arguments.walk = {static_cast<uint32_t>(std::countr_zero(kThreads / team)), rounds};
  schedule.blocks = checked_blocks(divide_up(problem.rows.count, kThreads / team));
  schedule.shared_bytes = team == 1 ? 0 : kThreads * problem.state_bytes;
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    const Place& array = problem.inputs[i];
    schedule.inputs[i] = {
        schedule.shared_bytes,
        {.by_vectors = has_lines_of_vectors(problem, array) && array.misalignment == 0}};
    schedule.shared_bytes += device::kWalkStages * piece * kThreads * loaded_bytes(problem, i);
  }
  return true;
}

}  // namespace warpfold::detail
