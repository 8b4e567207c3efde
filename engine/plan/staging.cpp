#include "engine/plan/staging.h"

#include <bit>
#include <limits>
#include <utility>

#include "engine/op/dtype_traits.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using device::kVectorBytes;
using std::uint32_t;

constexpr uint32_t kBarrierBytes = 8;
constexpr uint32_t kPlaceBytes = 2;  // for each item of a warp that lists some

// More than this in a pack of every array would not stay in registers.
constexpr uint32_t kMostPackBytes = 128;

// Of an item that is not staged. It leaves a thread seven, which outweigh its part in the tile's
// scan.
constexpr uint32_t kMostCountedBytes = 48;

// With no larger a state, a thread takes two such items at a time.
constexpr uint32_t kMostPairedStateBytes = 48;

// Whether the items, in their order, are runs of whole and aligned vectors.
bool lies_in_vectors(const Problem& problem, const Place& array) {
  const Walk& walk = problem.items;
  std::uint64_t items = walk.inner_extent();
  for (std::size_t dim = 0; dim + 1 < walk.rank; ++dim) items |= walk.stride(array, dim);
  return walk.inner_stride(array) == 1 &&
         (items * array.item_bytes() | array.misalignment) % kVectorBytes == 0;
}

// A stand-in for an input, beside keys.
bool needs_no_room(const Problem& problem, std::size_t input) {
  return problem.operation.finds_runs() &&
         problem.operation.inputs[input].fetch == device::Fetch::kNothing;
}

}  // namespace

std::array<std::uint8_t, kMaxArrays> pair_outputs(const Operation& operation) {
  std::array<std::uint8_t, kMaxArrays> pairs{};
  std::uint64_t taken = 0;
  std::size_t count = 0;
  for (std::uint8_t number = 0; number < kMaxArrays; ++number) {
    const OperandForm& output = operation.outputs[number];
    if (output.form == Form::kAbsent) continue;
    std::uint8_t& pair = pairs[count++] = output.unit != 0 ? device::kNoArea : device::kOwnArea;
    if (!operation.is_scan()) {
      if (operation.inputs[number].form != Form::kAbsent) pair = number;
      continue;
    }
    for (std::uint8_t input = 0; input < kMaxArrays && pair == device::kOwnArea; ++input) {
      const OperandForm& candidate = operation.inputs[input];
      if (candidate.form == Form::kAbsent) break;
      if ((taken >> input & 1) != 0 || candidate.unit != 0) continue;
      if (traits_of(candidate.type).size != traits_of(output.type).size) continue;
      taken |= std::uint64_t{1} << input;
      pair = input;
    }
  }
  return pairs;
}

bool lists_places(const Operation& operation) {
  const auto is_present = [](const OperandForm& array) { return array.form != Form::kAbsent; };
  return operation.finds_runs() || std::ranges::any_of(operation.rejected, is_present) ||
         (operation.compacts() &&
          std::ranges::count(pair_outputs(operation), device::kOwnArea) != 0);
}

ItemBytes::ItemBytes(const Problem& problem) : pairs(pair_outputs(problem.operation)) {
  if (problem.operation.stands_by) shared_bytes -= device::kCacheLineBytes;
  const auto add = [&](const Place& array, uint32_t* area) {
    const uint32_t bytes = array.item_bytes();
    narrowest = std::min(narrowest, bytes);
    widest = std::max(widest, bytes);
    moved += bytes;
    if (area == nullptr) return;
    *area += bytes;
    ++areas;
  };
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    add(problem.inputs[i], problem.operation.inputs[i].unit == 0 ? &input : nullptr);
    if (needs_no_room(problem, i)) input -= problem.inputs[i].item_bytes();
  }
  for (std::size_t i = 0; problem.operation.is_scan() && i < problem.outputs.size(); ++i) {
    add(problem.outputs[i], pairs[i] == device::kOwnArea ? &own : nullptr);
  }
  if (lists_places(problem.operation)) {
    own = problem.operation.finds_runs() ? 0 : kPlaceBytes;
    ++areas;
  }
  if (!problem.stages_all()) {
    moved = static_cast<uint32_t>(bytes_of_an_item(problem));
    // A thread's loads wait for each other from pack to pack, and two small items share a sector.
    if (problem.operation.arrangement == Arrangement::kRows && problem.operation.is_scan() &&
        problem.state_bytes <= kMostPairedStateBytes && 2 * widest <= kVectorBytes) {
      full_pack = 2;
    }
    input = std::max({input, narrowest, std::min(full_pack * moved, kMostCountedBytes)});
    return;
  }
  // A kernel that seldom runs had better be quick to compile.
  if (problem.operation.stands_by) return;
  full_pack = kVectorBytes >> std::countr_zero(widest);
  // A large state is combined in long code, which a pack would repeat.
  while (full_pack > 1 && (full_pack * moved > kMostPackBytes || problem.state_bytes > 32)) {
    full_pack /= 2;
  }
}

uint32_t ItemBytes::room(uint32_t header, uint32_t parts) const {
  return shared_bytes - header -
         parts * (areas * (device::skew_room(areas) + 2 * kVectorBytes + kBarrierBytes) +
                  kBankRowBytes);
}

// Each area has room for its skew, and the spare vector that staging needs. The inputs' barriers
// come last.
uint32_t lay_out_areas(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                       uint32_t input_items, uint32_t own_items) {
  uint32_t bytes = 0;
  const auto place = [&](uint32_t item_bytes, uint32_t items) {
    return std::exchange(bytes, bytes + round_up(items * item_bytes, kVectorBytes) +
                                    device::skew_room(item.areas) + kVectorBytes);
  };
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    if (problem.operation.inputs[i].unit != 0) continue;
    schedule.inputs[i] = {
        place(problem.inputs[i].item_bytes(), needs_no_room(problem, i) ? 0 : input_items),
        {.by_vectors = lies_in_vectors(problem, problem.inputs[i])}};
  }
  if (lists_places(problem.operation)) {
    const uint32_t round_items = device::kHeadPacks * schedule.spec.pack * device::kWarpSize;
    schedule.arguments.long_rows.places_offset =
        problem.operation.finds_runs()
            ? place(sizeof(uint32_t), divide_up(own_items, round_items) * device::kWarpSize)
            : place(kPlaceBytes, own_items);
  }
  for (std::size_t i = 0; problem.operation.is_scan() && i < problem.outputs.size(); ++i) {
    if (item.pairs[i] == device::kNoArea) continue;
    schedule.outputs[i].pattern.by_vectors = lies_in_vectors(problem, problem.outputs[i]);
    schedule.outputs[i].offset = item.pairs[i] == device::kOwnArea
                                     ? place(problem.outputs[i].item_bytes(), own_items)
                                     : schedule.inputs[item.pairs[i]].offset;
  }
  return round_up(bytes + kBarrierBytes * static_cast<uint32_t>(problem.inputs.size()),
                  kBankRowBytes);
}

bool has_lines_of_vectors(const Problem& problem, const Place& array) {
  std::uint64_t items = problem.columns.inner_extent();
  for (std::size_t dim = 0; dim < problem.items.rank; ++dim)
    items |= problem.items.stride(array, dim);
  for (std::size_t dim = 0; dim + 1 < problem.columns.rank; ++dim) {
    items |= problem.columns.stride(array, dim);
  }
  return problem.columns.inner_stride(array) == 1 && items * array.item_bytes() % kVectorBytes == 0;
}

uint32_t tile_bytes(const Problem& problem, const ItemBytes& item, const Tuning& tuning,
                    uint32_t most) {
  const bool has_boundaries = problem.operation.arrangement == Arrangement::kSegmentedColumns;
  const std::uint64_t places = problem.rows.size + (has_boundaries ? problem.rows.count : 0);
  const std::uint64_t even = places * item.staged() / tuning.least_tiles;
  const std::uint64_t least =
      std::max(tuning.least_tile_bytes, device::kThreads * 4 * item.staged());
  return static_cast<uint32_t>(std::min<std::uint64_t>(most, std::max(even, least)));
}

uint32_t checked_blocks(std::uint64_t blocks) {
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    runtime::fail(ErrorCode::kUnsupported, "{} thread blocks are more than one launch can have",
                  blocks);
  }
  return static_cast<uint32_t>(blocks);
}

uint32_t search_shift(std::uint64_t boundaries) {
  uint32_t shift = 0;
  while (std::uint64_t{device::kWarpSize} << shift < boundaries) shift += device::kRadixBits;
  return shift;
}

void plan_look_back(Schedule& schedule, const Problem& problem, std::uint64_t rows,
                    uint32_t tiles) {
  device::Arguments& arguments = schedule.arguments;
  arguments.tiles_per_row = tiles;
  arguments.slots_per_row = tiles - 1;
  if (!problem.operation.has_columns()) {
    for (uint32_t level = 1; level < device::kMaxLevels; ++level) {
      arguments.slots_per_row += (tiles - 1) >> (device::kRadixBits * level);
    }
  }
  schedule.spec.row_class = RowClass::kLookBack;
  schedule.scratch_bytes = scratch_for(problem, rows * arguments.slots_per_row);
}

}  // namespace warpfold::detail
