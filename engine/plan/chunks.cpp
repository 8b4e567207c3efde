// Plans templates/kernels/chunks.cuh and chunk_gradients.cuh.
#include "engine/plan/staging.h"

namespace warpfold::detail {

// Three blocks of threads with such a state fit an SM's registers.
constexpr std::uint32_t kMiddlingStateBytes = 144;

void plan_chunks(Schedule& schedule, const Problem& problem,
                 const runtime::DeviceProperties& device) {
  device::Arguments& arguments = schedule.arguments;
  const Rows& rows = problem.rows;
  const std::uint64_t lanes = problem.columns.inner_extent();
  const std::uint64_t warps_in_line = divide_up(lanes, device::kWarpSize);
  const auto steps = static_cast<std::uint64_t>(problem.chunking.value_or(Chunking{}).steps);
  const std::uint64_t warps = rows.lines / lanes * warps_in_line;
  const std::uint64_t count = divide_up(rows.line_length, steps);
  const bool is_ordered = problem.operation.pass == device::Pass::kOrderedGradients;
  const std::uint64_t all_warps = warps * (is_ordered ? 1 : count);
  // A few warps, as in a model's step, are spread over all the SMs.
  const std::uint32_t warps_in_block =
      all_warps < std::uint64_t{device::kWarps} * device.multiprocessors ? 1 : device::kWarps;
  arguments.rows = rows.lines;
  arguments.row_length = rows.line_length;
  arguments.chunks = {.steps = steps,
                      .count = count,
                      .lanes = lanes,
                      .warps_in_line = warps_in_line,
                      .warps = warps,
                      .warps_in_block = warps_in_block};
  arguments.segmented = {};
  arguments.segmented.count = arguments.segmented.per_line = rows.segments;
  arguments.segmented.line_length = rows.line_length;
  arguments.segmented.block_size = rows.length;
  schedule.blocks = checked_blocks(divide_up(all_warps, warps_in_block));
  schedule.threads = warps_in_block * device::kWarpSize;
  schedule.shared_bytes = warps_in_block * problem.window_bytes;

  // The items of a pack are worked on side by side, and each takes a copy of the code. With one
  // block to an SM, the compiler takes as many registers as it needs.
  const device::Pass pass = problem.operation.pass;
  const bool gives_gradients = pass >= device::Pass::kGradients;
  if (problem.state_bytes <= kLightStateBytes) {
    schedule.spec.pack = gives_gradients ? 4 : 8;
    schedule.spec.least_blocks = gives_gradients ? 4 : 3;
  } else if (problem.state_bytes <= kMiddlingStateBytes) {
    schedule.spec.pack = pass >= device::Pass::kSpans ? 2 : 4;
    schedule.spec.least_blocks = gives_gradients ? 1 : 3;
  } else {
    schedule.spec.pack = schedule.spec.least_blocks = 1;
  }
}

}  // namespace warpfold::detail
