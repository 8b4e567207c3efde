// Plans templates/kernels/short_rows.cuh, long_rows.cuh and select.cuh.
#include <bit>

#include "engine/plan/staging.h"

namespace warpfold::detail {
namespace {

using device::kThreads;
using device::kVectorBytes;
using device::kWarps;
using device::kWarpSize;
using std::uint32_t;
using std::uint64_t;

struct RowShare {
  uint32_t lanes;
  uint32_t packs;  // for each lane
};

// Lane j of row r starts at pack r * row_packs + j * packs. This picks the fewest lanes, from
// `min_lanes` up, that put the starts which are served together in different banks.
RowShare share_row(uint32_t row_packs, uint32_t pack_bytes, uint32_t min_lanes) {
  const uint32_t together = std::min(kWarpSize, kBankRowBytes / pack_bytes);
  if (row_packs % 2 == 1) {
    if (min_lanes == 1) return {1, row_packs};
    // The rows take each remainder modulo their number, and the lanes each multiple of it.
    const uint32_t rows = std::max(1U, together / min_lanes);
    return {min_lanes, (divide_up(row_packs, min_lanes * rows) | 1) * rows};
  }
  // The rows take each multiple of the largest power of two in their length, and the lanes each
  // remainder. If there must be more lanes than that, one row has all the banks to itself.
  const uint32_t power = std::min(together, 1U << std::countr_zero(row_packs));
  const uint32_t lanes = power >= min_lanes ? power : std::max(together, min_lanes);
  return {lanes, divide_up(row_packs, lanes) | 1};
}

void plan_short_rows(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                     const Tuning& tuning) {
  device::Arguments& arguments = schedule.arguments;
  // An empty row is planned as one of a single item.
  const uint32_t length = std::max(1U, static_cast<uint32_t>(arguments.row_length));
  const uint32_t row_bytes = length * item.staged();
  const uint32_t pack = std::min(item.full_pack, 1U << std::countr_zero(length));
  const uint32_t fitting =
      std::clamp(std::bit_floor(tuning.row_round_bytes / row_bytes), 1U, kWarpSize);
  const RowShare share = share_row(length / pack, pack * item.widest, kWarpSize / fitting);

  // A warp takes whole rounds of rows, and where it can a number that keeps the next warp aligned.
  const uint32_t round_rows = kWarpSize / share.lanes;
  const uint32_t aligned_rows = std::max(round_rows, kVectorBytes / item.narrowest / pack);
  const uint32_t step =
      aligned_rows * row_bytes <= tuning.short_row_bytes ? aligned_rows : round_rows;
  // With fewer blocks on an SM, each must have more in flight.
  const uint32_t least_bytes =
      tuning.short_rows_warp_bytes * (schedule.spec.least_blocks < 8 ? 2 : 1);
  const auto rows_in = [&](uint32_t bytes) { return round_up(divide_up(bytes, row_bytes), step); };
  const bool is_exact = rows_in(least_bytes) * row_bytes == least_bytes;
  const uint32_t rows_per_warp = rows_in(is_exact ? least_bytes : 2 * tuning.short_rows_warp_bytes);

  schedule.spec.row_class = share.lanes == 1 ? RowClass::kThread : RowClass::kLanes;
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
  // Only a select comes here with no items, and it needs one tile to write its count.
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
  if (item.own != 0 && problem.operation.is_scan()) {
    most_packs = packs_within(tuning.round_packs, std::max(item.input, item.own));
    const uint32_t input_room =
        std::min(tuning.rounds_input_bytes / kThreads, thread_room - most_packs * pack * item.own);
    most_rounds = std::max(1U, input_room / (most_packs * pack * item.input));
  } else if (const uint32_t single = packs_within(tuning.single_tile_packs, item.staged());
             row_packs <= single) {
    most_packs = single;
  }

  // The fewest tiles that hold the row, made as even as can be.
  const uint64_t fewest_tiles = divide_up(row_packs, uint64_t{most_packs} * most_rounds);
  const auto tile_packs = static_cast<uint32_t>(divide_up(row_packs, fewest_tiles));
  const uint32_t rounds = divide_up(tile_packs, most_packs);
  arguments.long_rows = {problem.capacity, rounds, 0, 0};
  arguments.piece = (divide_up(tile_packs, rounds) | 1) * pack;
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
}

}  // namespace

void plan_rows(Schedule& schedule, const Problem& problem, const ItemBytes& item,
               const Tuning& tuning) {
  if (has_short_rows(problem.operation) &&
      problem.rows.length * item.staged() <= tuning.short_row_bytes) {
    plan_short_rows(schedule, problem, item, tuning);
  } else {
    plan_long_rows(schedule, problem, item, tuning);
  }
}

}  // namespace warpfold::detail
