#include "engine/plan/planner.h"

#include <algorithm>
#include <bit>

#include "engine/plan/staging.h"

namespace warpfold::detail {
namespace {

using std::uint32_t;
using std::uint64_t;

// Eight blocks leave a thread 64 registers, five 96 and two 255. Five is as many full tiles as an
// SM holds.
std::uint8_t least_blocks(const Problem& problem, const ItemBytes& item) {
  const Operation& operation = problem.operation;
  const uint32_t state = problem.state_bytes;
  if (operation.is_wide) return state <= 32 ? 6 : 5;
  const uint32_t pack = item.full_pack * item.moved;
  const int dims = operation.item_dims + operation.column_dims + operation.row_dims;
  // A recurrence's gradient waits for its instructions, unless many warps take turns.
  if (problem.op->algebra == Algebra::kAffine && problem.op->core && state <= 16 && dims == 2 &&
      has_short_rows(operation)) {
    return 8;
  }
  if (state > 16 || pack > 64 || dims > 5 || item.moved > 32) return 2;
  const bool has_shortcut = problem.op->algebra > Algebra::kSum;
  const bool is_light = state <= 8 && problem.tables.empty() && problem.rejected.empty() &&
                        !has_shortcut && pack <= 32 && dims == 2 &&
                        problem.op->source.parameters.empty();
  return is_light && operation.arrangement == Arrangement::kRows ? 8 : 5;
}

// Only short rows may take a shorter one, which divides their length.
std::uint8_t longest_pack(const Problem& problem, const ItemBytes& item) {
  const Arrangement arrangement = problem.operation.arrangement;
  if (arrangement == Arrangement::kSegments || problem.operation.finds_runs())
    return static_cast<std::uint8_t>(std::min(4U, item.full_pack));
  if (arrangement == Arrangement::kRows) return static_cast<std::uint8_t>(item.full_pack);
  // Its loads are in flight together.
  if (problem.operation.is_wide) {
    return static_cast<std::uint8_t>(std::bit_floor(std::clamp(128 / item.moved, 1U, 8U)));
  }
  if (!problem.stages_all()) return 1;
  // A sum that nests has a long chain for each item, and a longer pack runs more side by side.
  // Segments are often too short for it.
  const bool is_nested_sum = problem.nests() && problem.op->algebra == Algebra::kSum &&
                             arrangement == Arrangement::kColumns;
  return static_cast<std::uint8_t>(std::min(is_nested_sum ? 8U : 4U, 2 * item.full_pack));
}

void plan_prefetch(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                   const runtime::DeviceProperties& device, const Tuning& tuning) {
  device::Arguments& arguments = schedule.arguments;
  const Arrangement arrangement = problem.operation.arrangement;
  uint64_t bytes = std::min<uint64_t>(
      arrangement == Arrangement::kSegments ? tuning.segment_prefetch_bytes : tuning.prefetch_bytes,
      device.l2_bytes / 8);
  // Wider results pass through L2 meanwhile, and would push the input out again.
  if (item.moved > 2 * item.input) bytes = 2 * bytes * item.input / item.moved;
  const auto items = static_cast<uint32_t>(bytes) / item.input;
  // All the tiles of a smaller input start at once.
  if (problem.rows.size <= 2 * uint64_t{items}) return;
  // Tiles side by side fetch ahead for those below them, which must not be far off.
  if (problem.operation.has_columns() &&
      2 * arguments.rows * arguments.columns.pieces * arguments.piece > items) {
    return;
  }
  arguments.prefetch_distance = items;
  if (arrangement == Arrangement::kSegments) {
    const uint64_t boundaries = std::min(problem.rows.count, problem.rows.size);
    arguments.segments.prefetch_distance =
        static_cast<uint32_t>(items * boundaries / problem.rows.size);
  }
}

// Blocks that start while an earlier kernel ends would otherwise leave memory idle. In a scan that
// looks back, the first tiles' input also arrives before the rest, so they end while others load.
void plan_opening(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                  const runtime::DeviceProperties& device, const Tuning& tuning) {
  device::Arguments& arguments = schedule.arguments;
  const Operation& operation = problem.operation;
  uint64_t bytes = std::min<uint64_t>(tuning.opening_bytes, device.l2_bytes / 3);
  // More would delay the loads of a reduce that is still running.
  if (operation.is_reduce() && problem.rows.size * item.input > bytes) bytes /= 4;
  const uint64_t items = std::min(bytes / item.input, problem.rows.size);
  // Only rows are sure to be taken from the start of their memory on.
  const bool is_in_order =
      operation.arrangement != Arrangement::kColumns && operation.inputs[0].form == Form::kDense;
  if (items == 0 || (items < problem.rows.size && !is_in_order)) return;
  const uint64_t share = divide_up(divide_up(problem.rows.size, schedule.blocks), 16) * 16;
  arguments.opening_items = static_cast<uint32_t>(std::min(share, items));
  arguments.opening_blocks =
      static_cast<uint32_t>(items == problem.rows.size ? schedule.blocks : items / share);
  if (operation.arrangement == Arrangement::kSegments && problem.rows.count * 8 <= bytes) {
    arguments.segments.opening_offsets =
        round_up(static_cast<uint32_t>(problem.rows.count / schedule.blocks) + 1, 32);
  }
}

// Tiles that all load at once also all wait at once, while memory stands idle. Later tiles start as
// others end, and so are spread out by themselves.
void plan_pace(Schedule& schedule, const Problem& problem, const runtime::DeviceProperties& device,
               const Tuning& tuning) {
  const Operation& operation = problem.operation;
  const uint32_t paced = tuning.paced_tiles * device.multiprocessors;
  if (tuning.loading_tiles == 0 || operation.arrangement != Arrangement::kRows ||
      operation.is_reduce() || schedule.blocks < paced) {
    return;
  }
  schedule.arguments.long_rows.paced_tiles = paced;
  schedule.arguments.long_rows.pace = tuning.loading_tiles * device.multiprocessors;
}

void plan_occupancy(Schedule& schedule, const Operation& operation,
                    const runtime::DeviceProperties& device, const Tuning& tuning) {
  if (device.architecture == 90 && operation.is_reduce() && has_short_rows(operation) &&
      schedule.spec.row_class == RowClass::kBlock) {
    schedule.shared_bytes = std::max(schedule.shared_bytes, tuning.least_reduce_block_bytes);
  }
}

// A recurrence has more kernels than most, and long ones. So that for few tiles serves for one too.
bool shares_kernel_of_few_tiles(const Problem& problem) {
  return problem.op->algebra == Algebra::kAffine && problem.operation.is_scan() &&
         has_short_rows(problem.operation);
}

}  // namespace

Schedule plan_schedule(const Problem& problem, const runtime::DeviceProperties& device,
                       const Tuning& tuning) {
  const ItemBytes item(problem);
  Schedule schedule;
  schedule.spec.operation = problem.operation;
  schedule.spec.pack = longest_pack(problem, item);
  schedule.spec.least_blocks = least_blocks(problem, item);
  schedule.arguments.size = problem.rows.size;
  schedule.arguments.rows = problem.rows.count;
  schedule.arguments.row_length = problem.rows.length;
  if (problem.operation.finds_runs()) schedule.arguments.rows = 1;
  schedule.arguments.zeroes_gaps = problem.zero_gaps ? 1 : 0;
  schedule.arguments.first_index = problem.first_index;
  schedule.arguments.seeded = problem.seeded ? 1 : 0;
  schedule.arguments.outgrows_l2 = problem.rows.size * item.moved > 2 * device.l2_bytes ? 1 : 0;

  switch (problem.operation.arrangement) {
    case Arrangement::kRows: plan_rows(schedule, problem, item, tuning); break;
    case Arrangement::kColumns:
    case Arrangement::kSegmentedColumns: plan_columns(schedule, problem, item, tuning); break;
    case Arrangement::kSegments: plan_segments(schedule, problem, item, tuning); break;
    case Arrangement::kChunks: plan_chunks(schedule, problem, device); return schedule;
  }
  plan_occupancy(schedule, problem.operation, device, tuning);
  plan_opening(schedule, problem, item, device, tuning);
  if (schedule.spec.row_class > RowClass::kBlock) {
    plan_prefetch(schedule, problem, item, device, tuning);
    plan_pace(schedule, problem, device, tuning);
  } else if (schedule.spec.row_class == RowClass::kBlock && shares_kernel_of_few_tiles(problem)) {
    schedule.spec.row_class = RowClass::kFewTiles;
    schedule.arguments.tiles_per_row = 1;
  }
  return schedule;
}

std::vector<KernelSpec> possible_kernels(const Problem& problem) {
  const ItemBytes item(problem);
  const Operation& operation = problem.operation;
  const std::uint8_t longest = longest_pack(problem, item);
  std::vector<KernelSpec> all = direct_kernels(problem);
  const auto add = [&](RowClass row_class, uint32_t pack) {
    all.push_back(
        {operation, row_class, static_cast<std::uint8_t>(pack), least_blocks(problem, item)});
  };
  if (const std::optional<KernelSpec> walk = walking_kernel(problem)) all.push_back(*walk);
  if (operation.arrangement == Arrangement::kColumns) add(RowClass::kThread, longest);
  if (has_short_rows(operation)) {
    for (uint32_t pack = 1; pack <= longest; pack *= 2) add(RowClass::kLanes, pack);
  }
  if (operation.arrangement < Arrangement::kSegments && !shares_kernel_of_few_tiles(problem)) {
    add(RowClass::kBlock, longest);
  }
  if (has_short_rows(operation)) add(RowClass::kFewTiles, longest);
  add(RowClass::kLookBack, longest);
  return all;
}

}  // namespace warpfold::detail
