// Plans templates/kernels/short_rows.cuh, long_rows.cuh, select.cuh and runs.cuh.
#include <bit>
#include <utility>

#include "engine/plan/staging.h"

namespace warpfold::detail {
namespace {

using device::kThreads;
using device::kVectorBytes;
using device::kWarps;
using device::kWarpSize;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kMostWarpBytes = 10240;

struct RowShare {
  uint32_t lanes;
  uint32_t packs;  // for each lane
};

// Combining such states takes many instructions.
bool is_heavy(const Problem& problem) { return problem.state_bytes >= 16; }

// The turns in which shared memory serves a pack to each lane. Lane j of row r starts at pack
// r * row_packs + j * packs.
uint32_t bank_turns(RowShare share, uint32_t row_packs, uint32_t pack_bytes) {
  const uint32_t together = std::min(kBankRowBytes / pack_bytes, kWarpSize);
  if (together == 0) return kWarpSize;
  const uint32_t unit_bytes = std::max(pack_bytes, 4U);
  std::array<uint32_t, kWarpSize> hits{};
  uint32_t most = 0;
  uint32_t last_unit = ~0U;
  for (uint32_t lane = 0; lane < together; ++lane) {
    const uint32_t pack = lane / share.lanes * row_packs + lane % share.lanes * share.packs;
    const uint32_t unit = pack * pack_bytes / unit_bytes;
    if (unit != std::exchange(last_unit, unit)) most = std::max(most, ++hits[unit % together]);
  }
  return most * (kWarpSize / together);
}

// More lanes have more totals to combine, and fewer may meet in one bank. This weighs the two, in
// rough counts of instructions.
RowShare share_row(const Problem& problem, const ItemBytes& item, uint32_t length, uint32_t pack,
                   uint32_t least_lanes) {
  const bool heavy = is_heavy(problem);
  const uint32_t row_packs = length / pack;
  RowShare best{};
  uint32_t least_cost = ~0U;
  for (uint32_t lanes = least_lanes; lanes <= kWarpSize; lanes *= 2) {
    const uint32_t passes = problem.operation.is_scan() ? (lanes == 1 ? 2 : 3) : 1;
    const uint32_t levels = std::countr_zero(lanes);
    const uint32_t overhead = (heavy ? 100 + 60 * levels : 40 + 8 * levels) +
                              (problem.nests() && lanes != 1 ? 3 * std::max(lanes, 8U) : 0);
    const uint32_t even = divide_up(row_packs, lanes);
    for (uint32_t packs = even; packs <= (lanes == 1 ? even : even + 1); ++packs) {
      const uint32_t turns = bank_turns({lanes, packs}, row_packs, pack * item.widest);
      // A turn of shared memory holds up all four of an SM's schedulers.
      const uint32_t work = std::max(pack * (heavy ? 8 : 3) + 2, 4 * turns) + turns;
      if (const uint32_t cost = lanes * (packs * passes * work + overhead); cost < least_cost) {
        least_cost = cost;
        best = {lanes, packs};
      }
    }
    if (lanes >= row_packs) break;
  }
  return best;
}

void plan_short_rows(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                     const Tuning& tuning) {
  device::Arguments& arguments = schedule.arguments;
  // An empty row is planned as one of a single item.
  const uint32_t length = std::max(1U, static_cast<uint32_t>(arguments.row_length));
  const uint32_t row_bytes = length * item.staged();
  // Each size of pack is a kernel, so those between the least and the most are for tiny rows only.
  const uint32_t dividing = std::min(item.full_pack, 1U << std::countr_zero(length));
  const uint32_t pack = dividing == item.full_pack || length < 2 * item.full_pack ? dividing : 1;
  const uint32_t round_bytes = tuning.row_round_bytes * (is_heavy(problem) ? 2 : 1);
  const uint32_t fitting = std::clamp(std::bit_floor(round_bytes / row_bytes), 1U, kWarpSize);
  const RowShare share = share_row(problem, item, length, pack, kWarpSize / fitting);

  // A warp takes whole rounds of rows, and where it can a number that keeps the next warp aligned.
  const uint32_t round_rows = kWarpSize / share.lanes;
  const uint32_t aligned_rows = std::max(round_rows, kVectorBytes / item.narrowest / pack);
  const uint32_t step = aligned_rows * row_bytes <= kMostWarpBytes ? aligned_rows : round_rows;
  // With fewer blocks on an SM, each must have more in flight.
  const uint32_t least_bytes =
      tuning.short_rows_warp_bytes * (schedule.spec.least_blocks < 8 ? 2 : 1);
  const auto rows_in = [&](uint32_t bytes) { return round_up(divide_up(bytes, row_bytes), step); };
  const bool is_exact = rows_in(least_bytes) * row_bytes == least_bytes;
  const auto rows_per_warp = static_cast<uint32_t>(
      std::min<uint64_t>(rows_in(is_exact ? least_bytes : 2 * tuning.short_rows_warp_bytes),
                         divide_up(arguments.rows, uint64_t{tuning.least_warps} * step) * step));

  schedule.spec.row_class = RowClass::kLanes;
  schedule.spec.pack = static_cast<std::uint8_t>(pack);
  arguments.piece = share.packs * pack;
  arguments.short_rows = {static_cast<uint32_t>(std::countr_zero(share.lanes)), rows_per_warp};
  schedule.blocks = checked_blocks(divide_up(arguments.rows, uint64_t{kWarps} * rows_per_warp));
  arguments.warp_bytes =
      lay_out_areas(schedule, problem, item, rows_per_warp * length, rows_per_warp * length);
  schedule.shared_bytes = kWarps * arguments.warp_bytes;
}

void plan_long_rows(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                    const Tuning& tuning) {
  device::Arguments& arguments = schedule.arguments;
  const uint32_t pack = item.full_pack;
  // Only a compaction comes here with no items, and it needs one tile to write its count.
  const uint64_t length = std::max<uint64_t>(arguments.row_length, 1);
  const uint64_t row_packs = divide_up(length, uint64_t{kThreads} * pack);
  const uint32_t header = device::header_bytes(problem.state_bytes, device::kTileHeaderStates);
  const uint32_t thread_room = item.room(header, kWarps) / kThreads;

  // The tuning counts packs of 16 bytes. This is the odd number of ours in as much room.
  const auto packs_within = [&](uint32_t vectors, uint32_t item_bytes) {
    const uint32_t packs = std::min(vectors * kVectorBytes, thread_room) / (pack * item_bytes);
    return (std::max(packs, 1U) - 1) | 1;
  };
  uint32_t most_packs = packs_within(tuning.tile_packs, item.staged());
  uint32_t most_rounds = 1;
  const bool finds_runs = problem.operation.finds_runs();
  if (finds_runs) {
    // Its lanes take shares of their own, each with a word of marks, so any number will do.
    const uint32_t share = device::kHeadPacks * schedule.spec.pack;
    const uint32_t room = std::min(tuning.tile_packs * kVectorBytes, thread_room) - 4;
    most_packs = std::max(room * share / (pack * (share * item.staged() + 4)), 1U);
  } else if (item.own != 0 && problem.operation.is_scan()) {
    most_packs = packs_within(tuning.round_packs, std::max(item.input, item.own));
    const uint32_t input_room =
        std::min(tuning.rounds_input_bytes / kThreads, thread_room - most_packs * pack * item.own);
    most_rounds = std::max(1U, input_room / (most_packs * pack * item.input));
  } else if (const uint32_t single = packs_within(tuning.single_tile_packs, item.staged());
             row_packs <= single) {
    most_packs = single;
  } else if (const uint32_t few = packs_within(tuning.few_tile_packs, item.staged());
             !problem.rejected.empty() ||
             (row_packs > uint64_t{few} * kWarpSize && row_packs <= uint64_t{few} * kThreads)) {
    most_packs = std::min(most_packs, few);
  }

  // The fewest tiles that hold the row, made as even as can be.
  const uint64_t fewest_tiles = divide_up(row_packs, uint64_t{most_packs} * most_rounds);
  const auto tile_packs = static_cast<uint32_t>(divide_up(row_packs, fewest_tiles));
  const uint32_t rounds = divide_up(tile_packs, most_packs);
  arguments.long_rows = {problem.capacity, rounds, 0, 0, 0};
  arguments.piece = (divide_up(tile_packs, rounds) | (finds_runs ? 0 : 1)) * pack;
  const uint64_t tile_items = uint64_t{kThreads} * arguments.piece * rounds;
  const uint64_t full_rows = arguments.rows - 1;
  const uint64_t last_length = std::max<uint64_t>(arguments.size - full_rows * length, 1);
  const uint32_t tiles = checked_blocks(divide_up(length, tile_items));
  schedule.blocks = checked_blocks(full_rows * tiles + divide_up(last_length, tile_items));

  schedule.spec.row_class = RowClass::kBlock;
  if (tiles > 1) plan_look_back(schedule, problem, arguments.rows, tiles);
  const uint32_t round_items = kWarpSize * arguments.piece;
  arguments.warp_bytes = lay_out_areas(schedule, problem, item, rounds * round_items, round_items);
  schedule.shared_bytes = header + kWarps * arguments.warp_bytes;

  if (tiles == 1 || !has_short_rows(problem.operation)) return;
  if (problem.operation.is_scan()) {
    if (tiles <= kThreads) schedule.spec.row_class = RowClass::kFewTiles;
  } else if (tiles > 2 && tiles <= std::min(tuning.few_reduce_tiles,
                                            kWarps * arguments.warp_bytes / problem.state_bytes)) {
    // Each tile has a slot, with a word for its number. For two that would be too much scratch.
    schedule.spec.row_class = RowClass::kFewTiles;
    const uint64_t words = device::slot_words(problem.state_bytes) + 1;
    schedule.scratch_bytes = scratch_for(problem, 0) + sizeof(uint64_t) * words * schedule.blocks;
  }
}

}  // namespace

void plan_rows(Schedule& schedule, const Problem& problem, const ItemBytes& item,
               const Tuning& tuning) {
  // A launch may not have a block for each row of so few items.
  const bool may_be_many = problem.rows.length <= kMaxItems / INT32_MAX;
  const uint32_t most =
      std::min(tuning.short_row_bytes * (is_heavy(problem) || may_be_many ? 2 : 1), kMostWarpBytes);
  if (has_short_rows(problem.operation) && problem.rows.length * item.staged() <= most) {
    plan_short_rows(schedule, problem, item, tuning);
  } else {
    plan_long_rows(schedule, problem, item, tuning);
  }
}

}  // namespace warpfold::detail
