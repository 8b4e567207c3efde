// Plans templates/kernels/segments.cuh.
#include "engine/plan/staging.h"

namespace warpfold::detail {

void plan_segments(Schedule& schedule, const Problem& problem, const ItemBytes& item,
                   const Tuning& tuning) {
  using device::kSpanAlignment;
  using device::kWarps;
  device::Arguments& arguments = schedule.arguments;
  const std::uint32_t header = device::header_bytes(problem.state_bytes, device::kTileHeaderStates);
  const std::uint32_t bytes = std::min(tile_bytes(problem, item, tuning, tuning.segment_tile_bytes),
                                       item.room(header, kWarps));
  const std::uint32_t most =
      std::max(bytes / (kWarps * item.staged()), 2 * kSpanAlignment) - kSpanAlignment;

  // Tiles are made as even as can be.
  const std::uint64_t boundaries = problem.rows.count + 1;
  const std::uint64_t places = problem.rows.size + boundaries;
  schedule.blocks = checked_blocks(divide_up(places, std::uint64_t{kWarps} * most));
  const auto span =
      static_cast<std::uint32_t>(divide_up(places, std::uint64_t{kWarps} * schedule.blocks));
  arguments.segments = {nullptr, span, search_shift(boundaries), 0, 0};
  const std::uint32_t staged = span + kSpanAlignment;
  arguments.warp_bytes = lay_out_areas(schedule, problem, item, staged, staged);
  schedule.shared_bytes = header + kWarps * arguments.warp_bytes;
  plan_look_back(schedule, problem, 1, schedule.blocks);
}

}  // namespace warpfold::detail
