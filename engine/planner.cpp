#include "engine/planner.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "engine/dtype_traits.h"
#include "runtime/fail.h"
#include "tile/board_layout.cuh"

namespace warpfold::detail {
namespace {

using device::kThreads;
using device::kVectorBytes;
using device::kWarps;
using device::kWarpSize;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kBankRowBytes = 128;  // what shared memory serves in one cycle

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr uint32_t round_up(uint32_t value, uint32_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

// The bytes of shared memory that one item takes.
struct ItemBytes {
  explicit ItemBytes(const Operation& operation)
      : input(traits_of(operation.input).size),
        output(operation.is_scan() && traits_of(operation.output).size != input
                   ? traits_of(operation.output).size
                   : 0) {}

  [[nodiscard]] uint32_t widest() const { return std::max(input, output); }
  [[nodiscard]] uint32_t full_pack() const { return kVectorBytes >> std::countr_zero(widest()); }

  uint32_t input;
  uint32_t output;  // 0 if results replace the input, or are not staged
};

// Each area has the spare vector that staging needs.
void lay_out_shared(Schedule& schedule, uint32_t input_bytes, uint32_t output_bytes) {
  const auto area = [](uint32_t bytes) { return round_up(bytes, kVectorBytes) + kVectorBytes; };
  device::Arguments& arguments = schedule.arguments;
  arguments.warp_input_bytes = area(input_bytes);
  arguments.warp_bytes =
      round_up(area(input_bytes) + (output_bytes != 0 ? area(output_bytes) : 0), kBankRowBytes);
  schedule.shared_bytes = device::kHeaderBytes + kWarps * arguments.warp_bytes;
}

uint32_t checked_blocks(uint64_t blocks) {
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    runtime::fail(ErrorCode::kUnsupported, "{} thread blocks are more than one launch can have",
                  blocks);
  }
  return static_cast<uint32_t>(blocks);
}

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

void plan_short_rows(Schedule& schedule, const ItemBytes& item, const Tuning& tuning) {
  device::Arguments& arguments = schedule.arguments;
  // An empty row is planned as one of a single item.
  const uint32_t length = std::max(1U, static_cast<uint32_t>(arguments.row_length));
  const uint32_t row_bytes = length * (item.input + item.output);
  const uint32_t pack = std::min(item.full_pack(), 1U << std::countr_zero(length));
  const uint32_t fitting =
      std::clamp(std::bit_floor(tuning.row_round_bytes / row_bytes), 1U, kWarpSize);
  const RowShare share = share_row(length / pack, pack * item.widest(), kWarpSize / fitting);

  // A warp takes whole rounds of rows, and where it can a number that keeps the next warp aligned.
  const uint32_t round_rows = kWarpSize / share.lanes;
  const uint32_t aligned_rows = std::max(round_rows, item.full_pack() / pack);
  const uint32_t step =
      aligned_rows * row_bytes <= tuning.short_row_bytes ? aligned_rows : round_rows;
  const uint32_t rows_per_warp = round_up(divide_up(tuning.short_rows_warp_bytes, row_bytes), step);

  schedule.spec.row_class = share.lanes == 1 ? RowClass::kThread : RowClass::kLanes;
  schedule.spec.pack = static_cast<std::uint8_t>(pack);
  arguments.piece = share.packs * pack;
  arguments.lane_bits = static_cast<uint32_t>(std::countr_zero(share.lanes));
  arguments.rows_per_warp = rows_per_warp;
  schedule.blocks = checked_blocks(divide_up(arguments.rows, uint64_t{kWarps} * rows_per_warp));
  lay_out_shared(schedule, rows_per_warp * length * item.input,
                 rows_per_warp * length * item.output);
}

uint32_t slots_in_row(uint32_t tiles) {
  uint32_t slots = 0;
  for (uint32_t nodes = tiles - 1; nodes != 0; nodes >>= device::kRadixBits) slots += nodes;
  return slots;
}

void plan_long_rows(Schedule& schedule, const ItemBytes& item, const Tuning& tuning) {
  device::Arguments& arguments = schedule.arguments;
  const Operation& operation = schedule.spec.operation;
  const uint32_t pack = item.full_pack();
  const uint64_t row_packs = divide_up(arguments.row_length, uint64_t{kThreads} * pack);

  uint32_t most_packs = tuning.tile_packs;
  uint32_t most_rounds = 1;
  if (item.output != 0) {
    most_packs = tuning.round_packs;
    most_rounds =
        std::max(1U, tuning.rounds_input_bytes / (kThreads * most_packs * pack * item.input));
  } else if (row_packs <= tuning.single_tile_packs) {
    most_packs = tuning.single_tile_packs;
  }

  // The fewest tiles that hold the row, made as even as can be.
  const uint64_t fewest_tiles = divide_up(row_packs, uint64_t{most_packs} * most_rounds);
  const auto tile_packs = static_cast<uint32_t>(divide_up(row_packs, fewest_tiles));
  arguments.rounds = divide_up(tile_packs, most_packs);
  arguments.piece = (divide_up(tile_packs, arguments.rounds) | 1) * pack;
  const uint64_t tile_items = uint64_t{kThreads} * arguments.piece * arguments.rounds;
  const uint64_t full_rows = arguments.rows - 1;
  arguments.tiles_per_row = checked_blocks(divide_up(arguments.row_length, tile_items));
  arguments.slots_per_row = slots_in_row(arguments.tiles_per_row);
  schedule.blocks =
      checked_blocks(full_rows * arguments.tiles_per_row +
                     divide_up(arguments.size - full_rows * arguments.row_length, tile_items));

  schedule.spec.row_class = arguments.tiles_per_row == 1 ? RowClass::kBlock : RowClass::kLookBack;
  schedule.spec.pack = static_cast<std::uint8_t>(pack);
  const uint32_t round_items = kWarpSize * arguments.piece;
  lay_out_shared(schedule, arguments.rounds * round_items * item.input, round_items * item.output);
  if (schedule.spec.row_class == RowClass::kLookBack) {
    const uint64_t slot_words = divide_up(traits_of(operation.accumulator).size, 4);
    schedule.scratch_bytes =
        sizeof(uint64_t) *
        (device::kCounterWords + arguments.rows * arguments.slots_per_row * slot_words);
  }
}

uint32_t prefetch_distance(const Problem& problem, const ItemBytes& item,
                           const runtime::DeviceProperties& device, const Tuning& tuning) {
  uint64_t distance = std::min<uint64_t>(tuning.prefetch_bytes, device.l2_bytes / 8);
  // Wider results pass through L2 meanwhile, and would push the input out again.
  if (item.output > item.input) distance = 2 * distance * item.input / (item.input + item.output);
  // All the tiles of a smaller input start at once.
  return problem.rows.size * item.input > 2 * distance ? static_cast<uint32_t>(distance) : 0;
}

int feature_level(int architecture, bool portable) {
  if (portable || architecture < 80) return 75;
  return architecture < 90 ? 80 : 90;
}

}  // namespace

Schedule plan_schedule(const Problem& problem, const runtime::DeviceProperties& device,
                       bool portable, const Tuning& tuning) {
  Schedule schedule;
  schedule.spec.operation = problem.operation;
  schedule.spec.architecture = device.architecture;
  schedule.spec.feature_level = feature_level(device.architecture, portable);
  schedule.arguments.size = problem.rows.size;
  schedule.arguments.rows = problem.rows.count;
  schedule.arguments.row_length = problem.rows.length;
  schedule.arguments.seeded = problem.seed ? 1 : 0;

  const ItemBytes item(problem.operation);
  if (problem.rows.length * (item.input + item.output) <= tuning.short_row_bytes) {
    plan_short_rows(schedule, item, tuning);
  } else {
    plan_long_rows(schedule, item, tuning);
  }
  schedule.arguments.prefetch_distance = prefetch_distance(problem, item, device, tuning);
  return schedule;
}

}  // namespace warpfold::detail
