// Plans templates/kernels/chunks.cuh and chunk_gradients.cuh.
#include "engine/plan/staging.h"

namespace warpfold::detail {

void plan_chunks(Schedule& schedule, const Problem& problem) {
  device::Arguments& arguments = schedule.arguments;
  const Rows& rows = problem.rows;
  const std::uint64_t lanes = problem.columns.inner_extent();
  const std::uint64_t warps_in_line = divide_up(lanes, device::kWarpSize);
  const auto steps = static_cast<std::uint64_t>(problem.chunking.value_or(Chunking{}).steps);
  const std::uint64_t warps = rows.lines / lanes * warps_in_line;
  arguments.rows = rows.lines;
  arguments.row_length = rows.line_length;
  arguments.chunks = {.steps = steps,
                      .count = divide_up(rows.line_length, steps),
                      .lanes = lanes,
                      .warps_in_line = warps_in_line,
                      .warps = warps};
  arguments.segmented = {};
  arguments.segmented.count = arguments.segmented.per_line = rows.segments;
  arguments.segmented.line_length = rows.line_length;
  arguments.segmented.block_size = rows.length;
  const bool is_ordered = problem.operation.pass == device::Pass::kOrderedGradients;
  schedule.blocks =
      checked_blocks(divide_up(warps * (is_ordered ? 1 : arguments.chunks.count), device::kWarps));
  // The compiler then takes as many registers as it needs.
  schedule.spec.least_blocks = 1;
}

}  // namespace warpfold::detail
