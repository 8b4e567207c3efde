// Plans templates/kernels/columns.cuh, segmented_columns.cuh and serial.cuh.
#include <bit>
#include <cstdlib>
#include <numeric>

#include "engine/plan/staging.h"

namespace warpfold::detail {
namespace {

using device::kThreads;
using device::kVectorBytes;
using device::kWarpSize;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kColumnBlockBytes = 45184;  // with the header: five fit an H100's SM
constexpr uint32_t kMostWideLines = 4096;      // each has room in the list of cuts
constexpr uint32_t kManyColumnsBytes = 2048;
constexpr uint32_t kLeastLineRunBytes = 64;  // a shorter line is mostly ends
// Rounds save a slot for each column, so with few columns they cost more than they save.
constexpr uint32_t kColumnsForARound = 8;
constexpr uint32_t kLeastWideSteps = 16;

uint32_t at_most(uint64_t value, uint32_t limit) {
  return static_cast<uint32_t>(std::min<uint64_t>(value, limit));
}

bool is_segmented(const Problem& problem) {
  return problem.operation.arrangement == Arrangement::kSegmentedColumns;
}

uint64_t boundaries_of(const Problem& problem) {
  return is_segmented(problem) ? problem.lines_in_column() * problem.rows.segments + 1 : 0;
}

// The tiles of a column share its steps, and the boundaries of its segments too.
uint64_t places_of(const Problem& problem) {
  return problem.column_length() + boundaries_of(problem);
}

// A boundary takes the place of a line. So if a line is as long as a cut, the list of cuts fits in
// what the last area has left.
bool has_room_for_cuts(uint32_t pitch, const Problem& problem, const ItemBytes& item) {
  return problem.stages_all() && pitch * item.narrowest >= device::kCutBytes;
}

// The most of those places that a tile has room for.
uint32_t lines_within(uint32_t capacity, uint32_t pitch, const Problem& problem,
                      const ItemBytes& item) {
  if (problem.operation.is_wide) return std::clamp(capacity / pitch, 1U, kMostWideLines);
  const uint32_t cut_bytes =
      is_segmented(problem) && !has_room_for_cuts(pitch, problem, item) ? device::kCutBytes : 0;
  return std::max(capacity * item.staged() / (pitch * item.staged() + cut_bytes), 1U);
}

// The room for `width` columns in a line. Lanes that copy down a column would all meet in one bank
// if a line were a whole number of bank rows.
uint32_t pitch_for(uint32_t width, const Problem& problem, const ItemBytes& item) {
  const auto along = [&](const Place& array) { return lies_along_axis(problem, array); };
  const bool copies_down = problem.columns.inner_extent() * item.narrowest < kBankRowBytes ||
                           std::ranges::any_of(problem.inputs, along) ||
                           std::ranges::any_of(problem.outputs, along);
  const bool pads = copies_down && width % kWarpSize == 0 && !problem.operation.is_wide;
  return width + (pads ? kVectorBytes / item.narrowest : 0);
}

bool can_copy_vectors(const Problem& problem, const Place& array, const Schedule& schedule) {
  const auto& shape = schedule.arguments.columns;
  return has_lines_of_vectors(problem, array) &&
         ((shape.width | shape.pitch) * array.item_bytes() | array.misalignment) % kVectorBytes ==
             0;
}

// What would be runs, were the arrays' pointers aligned alike. It shapes the tile, so it must not
// look at them.
device::Runs runs_in_layout(const Problem& problem, uint32_t width) {
  const Place& first = problem.inputs[0];
  const auto is_like_first = [&](const Place& array) {
    std::int64_t differences =
        problem.items.inner_stride(array) - problem.items.inner_stride(first);
    for (std::size_t dim = 0; dim < problem.columns.rank; ++dim) {
      differences |= problem.columns.stride(array, dim) - problem.columns.stride(first, dim);
    }
    return array.item_bytes() == first.item_bytes() &&
           (problem.columns.inner_stride(array) == 1 || problem.column_count() == 1) &&
           differences * array.item_bytes() % kVectorBytes == 0;
  };
  const auto has_no_gaps = [&](const Place& array) {
    return problem.items.inner_stride(array) == std::int64_t{width};
  };
  const uint64_t inner = problem.columns.inner_extent();
  const auto is_own = [](const OperandForm& input) { return input.fetch == device::Fetch::kOwn; };
  if (problem.items.rank != 1 || width > inner || !problem.stages_all() ||
      !std::ranges::all_of(problem.operation.inputs, is_own) ||
      !all_arrays(problem, is_like_first)) {
    return device::Runs::kNone;
  }
  if (width == inner && all_arrays(problem, has_no_gaps)) return device::Runs::kWhole;
  // A scan would write the ends of its lines apart, which costs more than the vectors gain.
  return !problem.operation.is_scan() && width * first.item_bytes() >= kLeastLineRunBytes
             ? device::Runs::kLines
             : device::Runs::kNone;
}

// The least room for a line that keeps the next as misaligned as it is in the arrays.
uint32_t pitch_of_runs(uint32_t width, const Problem& problem) {
  const Place& first = problem.inputs[0];
  const auto stride = static_cast<uint32_t>(problem.items.inner_stride(first));
  return width + (stride - width) % (kVectorBytes / first.item_bytes());
}

device::Runs runs_to_copy(const Problem& problem, const Schedule& schedule,
                          device::Runs in_layout) {
  const auto is_aligned_like_first = [&](const Place& array) {
    return array.misalignment == problem.inputs[0].misalignment;
  };
  const auto has_no_ends = [&](const Place& array) {
    return can_copy_vectors(problem, array, schedule);
  };
  if (in_layout == device::Runs::kLines && all_arrays(problem, has_no_ends))
    return device::Runs::kNone;
  return all_arrays(problem, is_aligned_like_first) ? in_layout : device::Runs::kNone;
}

// Neighbouring threads go to neighbouring memory.
device::CopyPattern pattern_for(const Problem& problem, const Place& array,
                                const Schedule& schedule, uint32_t height) {
  const uint32_t width = schedule.arguments.columns.width;
  if (lies_along_axis(problem, array)) {
    const uint32_t down = std::min(height, std::max(kWarpSize, kThreads / width));
    return {1, static_cast<std::uint8_t>(down), 0};
  }
  const bool by_vectors = can_copy_vectors(problem, array, schedule);
  const uint32_t unit = by_vectors ? kVectorBytes / array.item_bytes() : 1;
  const uint32_t run = at_most(problem.columns.inner_extent(), width) / unit;
  const uint32_t across = run >= kWarpSize ? std::min(width / unit, kThreads) : run;
  return {static_cast<std::uint8_t>(across),
          static_cast<std::uint8_t>(std::min(height, kThreads / across)), by_vectors};
}

void finish_tile(Schedule& schedule, const Problem& problem, const ItemBytes& item, uint32_t header,
                 uint32_t height) {
  const uint32_t items = height * schedule.arguments.columns.pitch;
  schedule.shared_bytes = header + lay_out_areas(schedule, problem, item, items, items);
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    schedule.inputs[i].pattern = pattern_for(problem, problem.inputs[i], schedule, height);
  }
  for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
    schedule.outputs[i].pattern = pattern_for(problem, problem.outputs[i], schedule, height);
  }
}

// Returns false if the columns are too long or too few for a thread each.
bool plan_short_columns(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                        const Tuning& tuning, uint32_t capacity) {
  const uint64_t columns = problem.rows.count;
  if (problem.rows.length * pitch_for(kThreads, problem, item) > capacity) return false;
  const auto length = static_cast<uint32_t>(problem.rows.length);
  if (columns < kThreads && length > 16) return false;
  const uint32_t padding = pitch_for(kThreads, problem, item) - kThreads;
  const uint32_t most = (capacity / length - padding) / kThreads * kThreads;
  const uint32_t wanted = divide_up(tile_bytes(problem, item, tuning, tuning.short_columns_bytes),
                                    length * item.staged());
  const uint32_t width = std::min(most, round_up(at_most(columns, wanted), kThreads));
  schedule.spec.row_class = RowClass::kThread;
  schedule.arguments.columns = {width, width + padding, 1, 0, 0, 1, 1, 1, {}};
  schedule.blocks = checked_blocks(divide_up(columns, width));
  finish_tile(schedule, problem, item, 0, length);
  return true;
}

// Narrow enough that a tile is tall, since each of its columns costs a slot in the look-back.
uint32_t choose_width(const Problem& problem, const ItemBytes& item, const Tuning& tuning,
                      uint32_t capacity) {
  const uint64_t inner = problem.columns.inner_extent();
  const uint64_t inner_bytes = inner * item.narrowest;
  const bool seldom_waits = inner_bytes >= kManyColumnsBytes || !problem.operation.is_scan();
  uint32_t line_bytes =
      seldom_waits ? tuning.wide_line_bytes : tuning.column_line_bytes / (problem.nests() ? 2 : 1);
  if (inner_bytes % kSectorBytes != 0) line_bytes = tuning.odd_line_bytes;
  uint32_t usual = std::clamp(line_bytes / item.narrowest, 1U, kThreads);
  while (usual * item.narrowest > kSectorBytes && capacity / usual < 64) usual /= 2;
  uint32_t width = static_cast<uint32_t>(inner);
  if (inner >= 2 * usual || inner > kThreads) {
    const auto even = static_cast<uint32_t>(divide_up(inner, divide_up(inner, usual)));
    width = std::min(usual, round_up(even, kSectorBytes / item.narrowest));
  }
  // Columns that leave the tile part empty make room for more.
  const uint32_t times = at_most(capacity / (width * places_of(problem)), kThreads / width);
  return at_most(problem.column_count(), width * std::max(1U, times));
}

uint32_t levels_of(uint64_t tiles) {
  return divide_up(static_cast<uint32_t>(std::bit_width(tiles - 1)), device::kColumnRadixBits);
}

// Whether the slots of tiles this wide would take too much scratch, or their levels too much of the
// header. A tile that holds whole columns has neither.
bool is_too_wide(uint32_t width, const Problem& problem, const ItemBytes& item,
                 const Tuning& tuning, uint32_t capacity) {
  const uint32_t room =
      lines_within(capacity, std::max(pitch_for(width, problem, item), 1U), problem, item);
  if (places_of(problem) <= room || width == 1) return false;
  // Rounding a tile's height to whole pieces loses a few lines.
  const uint32_t lines = std::max(room, 4 * kThreads / width) - 2 * kThreads / width;
  uint32_t input_bytes = item.input / 2;
  for (const Place& array : problem.inputs) input_bytes = std::max(input_bytes, array.item_bytes());
  if (width * input_bytes > kSectorBytes &&
      problem.slot_bytes() * tuning.input_per_scratch > lines * input_bytes) {
    return true;
  }
  // Tiles are at least a quarter as tall as they could be.
  const uint64_t most_tiles = divide_up(places_of(problem), std::max(room / 4, 1U));
  return problem.nests() && levels_of(most_tiles) * width > device::kColumnLevelStates;
}

void plan_long_columns(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                       const Tuning& tuning, uint32_t header, uint32_t capacity) {
  const uint64_t length = places_of(problem);
  const uint32_t threads = device::column_threads(problem.state_bytes);
  uint32_t width = std::min(choose_width(problem, item, tuning, capacity), threads);
  while (pitch_for(width, problem, item) > capacity) width /= 2;
  while (is_too_wide(width, problem, item, tuning, capacity)) width = std::bit_floor(width - 1);
  const device::Runs runs = pitch_of_runs(width, problem) <= capacity
                                ? runs_in_layout(problem, width)
                                : device::Runs::kNone;
  const uint32_t pitch =
      runs == device::Runs::kNone ? pitch_for(width, problem, item) : pitch_of_runs(width, problem);
  const uint32_t lines = lines_within(capacity, pitch, problem, item);
  const uint32_t pieces = at_most(divide_up(length, 4), std::min(threads / width, lines));

  // Thread t starts at column t % width of piece t / width. A piece of 1 modulo this puts it in the
  // bank of word t, and for a power of two any odd piece does as well.
  uint32_t modulus = pieces == 1 ? 1 : kWarpSize / std::gcd(width, kWarpSize);
  if (std::has_single_bit(width) || lines / pieces <= modulus) modulus = std::min(modulus, 2U);
  const uint32_t most = (lines / pieces - 1) / modulus * modulus + 1;
  const auto even =
      static_cast<uint32_t>(divide_up(length, divide_up(length, uint64_t{pieces} * most) * pieces));
  const uint32_t piece = round_up(even - 1, modulus) + 1;
  const uint32_t stages = checked_blocks(divide_up(length, uint64_t{pieces} * piece));
  const uint32_t strips = checked_blocks(divide_up(problem.column_count(), width));
  const uint32_t most_rounds =
      problem.operation.is_scan() || is_segmented(problem)
          ? 1
          : at_most(uint64_t{stages} * strips / tuning.least_column_tiles,
                    std::min(tuning.column_rounds, width / kColumnsForARound));
  const uint32_t tiles = divide_up(stages, std::max(most_rounds, 1U));
  const uint32_t rounds = divide_up(stages, tiles);
  // Where order is free the tiles take turns, so that those which run together read together.
  // Tiles side by side do so anyway, and turns would cost them 1%.
  const bool takes_turns = problem.op->source.commutative && strips == 1;

  const bool looks_back = tiles > 1 || is_segmented(problem);
  const uint32_t levels = std::max(levels_of(tiles), looks_back ? 1U : 0U);
  schedule.arguments.piece = piece;
  schedule.arguments.tiles_per_row = tiles;
  schedule.arguments.columns = {width,
                                pitch,
                                pieces,
                                strips,
                                levels,
                                rounds,
                                takes_turns ? 1 : rounds,
                                takes_turns ? tiles : 1,
                                {}};
  schedule.arguments.columns.runs = runs_to_copy(problem, schedule, runs);
  schedule.blocks = checked_blocks(uint64_t{tiles} * strips);
  schedule.spec.row_class = RowClass::kBlock;
  if (looks_back) plan_look_back(schedule, problem, problem.column_count(), tiles);
  finish_tile(schedule, problem, item, header, pieces * piece);
}

uint32_t wide_steps(const Problem& problem, const Tuning& tuning) {
  const uint64_t all =
      divide_up(places_of(problem) * problem.column_count(), tuning.wide_wave_threads);
  const auto steps = static_cast<uint32_t>(divide_up(all, divide_up(all, tuning.wide_steps)));
  // A piece is rounded down to an odd length.
  return std::max(steps | 1, kLeastWideSteps);
}

// The list of a tile's segments ends its shared memory.
void plan_cuts(Schedule& schedule, const Problem& problem, const ItemBytes& item) {
  device::Arguments& arguments = schedule.arguments;
  const uint32_t more_cuts = has_room_for_cuts(arguments.columns.pitch, problem, item)
                                 ? 0
                                 : arguments.columns.pieces * arguments.piece;
  schedule.shared_bytes += (more_cuts + 1) * device::kCutBytes;
  const Rows& rows = problem.rows;
  arguments.rows = problem.column_count();
  arguments.row_length = problem.column_length();
  arguments.segmented = {.search_shift = search_shift(boundaries_of(problem)),
                         .count = boundaries_of(problem) - 1,
                         .per_line = rows.segments,
                         .line_length = rows.line_length,
                         .block_size = rows.length,
                         .cuts_end = schedule.shared_bytes,
                         .indexes_lines = problem.indexes_lines ? 1U : 0U};
}

}  // namespace

void plan_columns(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                  const Tuning& tuning) {
  if (problem.op->traits.is_serial) {
    schedule.blocks = checked_blocks(divide_up(problem.rows.count, kThreads));
    return;
  }
  if (plan_walked_columns(schedule, problem, item, tuning) ||
      plan_direct_columns(schedule, problem, item, tuning)) {
    return;
  }
  const uint32_t header = device::header_bytes(
      problem.state_bytes, device::column_header_states(problem.state_bytes, problem.nests()));
  const uint32_t bytes = std::min({tile_bytes(problem, item, tuning, tuning.column_tile_bytes),
                                   kColumnBlockBytes - header, item.room(header, 1)});
  const uint32_t capacity = problem.operation.is_wide
                                ? kThreads * wide_steps(problem, tuning)
                                : std::clamp(bytes / item.staged(), 1U, device::kMaxDistance);
  if (!is_segmented(problem) && plan_short_columns(schedule, problem, item, tuning, capacity))
    return;
  plan_long_columns(schedule, problem, item, tuning, header, capacity);
  if (is_segmented(problem)) plan_cuts(schedule, problem, item);
}

}  // namespace warpfold::detail
