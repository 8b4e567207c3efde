// Plans templates/kernels/direct_columns.cuh.
#include <bit>
#include <functional>

#include "engine/plan/staging.h"

namespace warpfold::detail {
namespace {

using device::kMostDirectThreads;
using device::kThreads;
using device::kWarpSize;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kItemRegisters = 24;  // for the inputs that a thread holds
constexpr uint32_t kShortestPack = 4;
constexpr uint32_t kMostStateBytes = 32;
constexpr uint32_t kLongRunBytes = 8192;
constexpr uint32_t kShortLineBytes = 512;
constexpr uint32_t kMostTilesForARank = 32;

uint32_t registers_for_item(const Problem& problem) {
  uint32_t registers = 0;
  for (const Place& array : problem.inputs) registers += divide_up(array.item_bytes(), 4);
  return registers;
}

// Whether staging moves these columns faster, or they are beyond the kernel's 32-bit steps.
bool is_better_staged(const Problem& problem, const ItemBytes& item, const Tuning& tuning) {
  const auto any_array = [&](auto holds) { return !all_arrays(problem, std::not_fn(holds)); };
  const uint64_t length = problem.rows.length;
  const uint64_t most_stride = INT32_MAX / std::min<uint64_t>(length, kMostDirectThreads);
  if (length > INT32_MAX || tuning.direct_rounds == 0 ||
      any_array([&](const Place& array) { return step_bytes(problem, array) >= most_stride; })) {
    return true;
  }
  const uint64_t bytes = problem.rows.size * item.input;
  if (bytes <= tuning.thin_line_input_bytes) return false;
  // Each lane would read or write a line of its own.
  if (any_array([&](const Place& array) { return lies_along_axis(problem, array); })) return true;
  // Short lines are best moved as the one long run that they make. A scan would write parts of
  // sectors.
  const uint64_t line_bytes = problem.columns.inner_extent() * item.narrowest;
  const bool is_long_run = line_bytes <= kShortLineBytes && length * line_bytes >= kLongRunBytes;
  const uint64_t most_bytes = uint64_t{tuning.direct_mebibytes} << 20;
  const bool is_large = bytes > most_bytes / 8;
  if (problem.operation.is_scan() && line_bytes < kSectorBytes) {
    return is_long_run || (is_large && item.narrowest >= 4);
  }
  // Vectors gain most where items are narrow.
  const bool has_vectors = !any_array(
      [&](const Place& array) { return step_bytes(problem, array) % device::kVectorBytes != 0; });
  return is_large && (is_long_run || (has_vectors && (item.narrowest < 4 || bytes > most_bytes)));
}

// Of the team that shares a column, and of the neighbours that read a line with it.
struct Team {
  uint32_t size;
  uint32_t width;
};

// The smallest that makes `threads` in all. Its line is cut down to `line_bytes` before the team is
// cut to fit a block.
Team choose_team(const Problem& problem, const ItemBytes& item, const Tuning& tuning,
                 uint32_t pieces, uint64_t threads, uint32_t line_bytes) {
  const uint64_t columns = problem.rows.count;
  auto width = static_cast<uint32_t>(
      std::bit_ceil(std::min<uint64_t>(problem.columns.inner_extent(), kWarpSize)));
  auto size = static_cast<uint32_t>(std::bit_ceil(divide_up(threads, columns)));
  size = std::min(std::max(size, kWarpSize / width), std::bit_ceil(pieces));
  while (width * item.narrowest > line_bytes && width > 1 && width * size > kThreads &&
         (width * size > kMostDirectThreads || columns / width < tuning.direct_blocks)) {
    width /= 2;
  }
  return {std::min(size, kMostDirectThreads / width), width};
}

// Returns false, and changes nothing, if its threads would take too many pieces.
bool plan_teams(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                const Tuning& tuning, KernelSpec spec) {
  const uint64_t length = problem.rows.length;
  const uint64_t columns = problem.rows.count;
  const auto pieces = static_cast<uint32_t>(divide_up(length, spec.pack));
  const uint64_t threads =
      std::clamp<uint64_t>(problem.rows.size / tuning.direct_thread_items,
                           tuning.least_direct_threads, tuning.most_direct_threads);
  const bool is_small = problem.rows.size * item.input <= tuning.thin_line_input_bytes;
  Team team =
      choose_team(problem, item, tuning, pieces, threads, kSectorBytes / (is_small ? 4 : 1));
  uint32_t rounds = divide_up(pieces, team.size);
  uint32_t tiles = 1;
  const bool are_few = 2 * columns * team.size <= threads;
  if (problem.operation.is_reduce() && are_few && rounds > tuning.unsplit_rounds) {
    team = choose_team(problem, item, tuning, pieces, threads, kBankRowBytes);
    const uint32_t all_rounds = divide_up(pieces, team.size);
    const auto wanted = static_cast<uint32_t>(divide_up(threads, columns * team.size));
    rounds = std::min(divide_up(all_rounds, wanted), tuning.direct_rounds);
    tiles = divide_up(all_rounds, rounds);
    const uint64_t slot_bytes = uint64_t{tiles} * problem.slot_bytes();
    if (tiles > kMostTilesForARank * team.size ||
        slot_bytes * tuning.input_per_scratch > length * item.input) {
      return false;
    }
  } else if (rounds > (are_few ? tuning.unsplit_rounds : tuning.direct_rounds)) {
    return false;
  }
  schedule.threads = std::max(kThreads, team.size * team.width);
  schedule.shared_bytes = device::kDirectHeaderBytes +
                          2 * schedule.threads / kWarpSize * team.width * problem.state_bytes;
  const uint32_t block_columns = schedule.threads / team.size;
  const uint32_t strips = checked_blocks(divide_up(columns, block_columns));
  schedule.blocks = checked_blocks(uint64_t{strips} * tiles);
  device::Arguments& arguments = schedule.arguments;
  arguments.piece = static_cast<uint32_t>(divide_up(length, uint64_t{team.size} * rounds * tiles));
  arguments.direct = {block_columns, strips, static_cast<uint32_t>(std::countr_zero(team.width)),
                      static_cast<uint32_t>(std::countr_zero(team.size)), rounds};
  if (tiles > 1) {
    spec.row_class = RowClass::kOwnTeams;
    arguments.tiles_per_row = tiles;
    schedule.scratch_bytes = scratch_for(problem, columns * tiles);
  }
  schedule.spec = spec;
  return true;
}

}  // namespace

std::vector<KernelSpec> direct_kernels(const Problem& problem) {
  const Operation& operation = problem.operation;
  const uint32_t pack = std::bit_floor(kItemRegisters / registers_for_item(problem));
  if (operation.arrangement != Arrangement::kColumns || operation.item_dims != 1 ||
      problem.op->traits.is_serial || !problem.stages_all() ||
      problem.state_bytes > kMostStateBytes || pack < kShortestPack) {
    return {};
  }
  const bool is_light = problem.inputs.size() == 1 && problem.state_bytes <= 16 &&
                        (operation.is_reduce() || problem.op->algebra <= Algebra::kSum);
  const auto byte = [](uint32_t number) { return static_cast<std::uint8_t>(number); };
  std::vector<KernelSpec> all;
  for (uint32_t length = kShortestPack; length <= pack; length *= 2) {
    all.push_back({operation, RowClass::kOwnThread, byte(length), byte(is_light ? 8 : 4),
                   byte(pack / length)});
  }
  all.push_back({operation, RowClass::kOwnTeam, byte(pack), byte(is_light ? 2 : 1)});
  if (operation.is_reduce())
    all.emplace_back(KernelSpec(all.back())).row_class = RowClass::kOwnTeams;
  return all;
}

bool plan_direct_columns(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                         const Tuning& tuning) {
  const std::vector<KernelSpec> kernels = direct_kernels(problem);
  if (kernels.empty() || is_better_staged(problem, item, tuning)) return false;
  const KernelSpec& spec = *std::ranges::find_if(kernels, [&](const KernelSpec& each) {
    return problem.rows.length <= each.pack || each.row_class == RowClass::kOwnTeam;
  });
  if (spec.row_class == RowClass::kOwnTeam)
    return plan_teams(schedule, problem, item, tuning, spec);
  schedule.spec = spec;
  schedule.blocks = checked_blocks(divide_up(problem.rows.count, uint64_t{kThreads} * spec.turns));
  return true;
}

}  // namespace warpfold::detail
