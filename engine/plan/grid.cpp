#include "engine/plan/grid.h"

#include <algorithm>

#include "groups/grid_layout.cuh"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using device::Dim3;
using runtime::fail;
using std::uint32_t;

// A barrier takes longer with each block that joins it, and this many threads keep an SM's memory
// busy.
constexpr uint32_t kLoopThreadsPerMultiprocessor = 1024;

Dim3 given_blocks(const Dims& shape) {
  const auto extent = [&](std::size_t axis) {
    return static_cast<uint32_t>(axis < shape.size() ? shape[axis] : 1);
  };
  return {extent(0), extent(1), extent(2)};
}

bool asks_for_room(const GridOptions& options) {
  return options.fill_device || options.cooperative || options.shared_bytes != 0;
}

void check_fits(std::string_view call, std::size_t shared_bytes,
                const runtime::Residency& residency) {
  if (shared_bytes > residency.max_shared_bytes) {
    fail(ErrorCode::kInvalidArgument, "{}: shared_bytes is {}, but a block can have at most {}",
         call, shared_bytes, residency.max_shared_bytes);
  }
  if (residency.blocks_per_multiprocessor != 0) return;
  fail(ErrorCode::kUnsupported, "{}: not one block fits an SM; use fewer threads or shared bytes",
       call);
}

Grid kernel_grid(const ProgramSpec& spec, const GridOptions& options,
                 const runtime::Residency& residency) {
  if (asks_for_room(options)) check_fits("launch", options.shared_bytes, residency);
  const uint32_t cluster = spec.cluster_blocks;
  uint32_t resident = residency.multiprocessors * residency.blocks_per_multiprocessor;
  const uint32_t together = std::min(residency.cooperative_blocks, device::kMaxGridBlocks);
  if (options.cooperative) {
    if (together == 0) fail(ErrorCode::kUnsupported, "launch: this GPU has no cooperative launch");
    resident = std::min(resident, together);
  }
  const uint32_t clusters = std::min(resident / cluster, residency.most_clusters);
  if (asks_for_room(options) && clusters == 0) {
    fail(ErrorCode::kUnsupported,
         "launch: not one cluster of {} blocks fits; use fewer blocks, threads or shared bytes",
         cluster);
  }
  const Dim3 blocks = options.fill_device ? Dim3{clusters * cluster} : given_blocks(options.blocks);
  const uint32_t count = device::volume(blocks);
  if (options.cooperative && count > together) {
    fail(ErrorCode::kInvalidArgument,
         "launch: a cooperative grid of {} blocks is more than the {} that can be resident; "
         "`fill_device` gives those",
         count, together);
  }
  const std::size_t scratch_bytes =
      device::kGridHeaderBytes + device::totals_bytes(count, device::kMaxValueBytes);
  return {{.blocks = blocks,
           .threads = spec.threads,
           .shared_bytes = static_cast<uint32_t>(options.shared_bytes),
           .cluster_blocks = cluster,
           .cooperative = options.cooperative,
           .scratch_kind = runtime::ScratchKind::kGrid,
           .scratch_bytes = options.cooperative ? scratch_bytes : 0},
          count};
}

Grid loop_grid(const LoopBytes& bytes, const GridOptions& options,
               const runtime::Residency& residency) {
  check_fits("iterate_until", options.shared_bytes, residency);
  if (options.sync == GridSync::kCooperative && residency.cooperative_blocks == 0) {
    fail(ErrorCode::kUnsupported,
         "iterate_until: this GPU has no cooperative launch; leave `sync` automatic");
  }
  const bool cooperative =
      options.sync != GridSync::kEnrolment && residency.cooperative_blocks != 0;
  const auto threads = static_cast<uint32_t>(options.threads[0]);
  const uint32_t each =
      std::min(residency.blocks_per_multiprocessor, kLoopThreadsPerMultiprocessor / threads);
  const uint32_t blocks =
      options.blocks.empty() ? residency.multiprocessors * each : given_blocks(options.blocks).x;
  const uint32_t launched = std::min(
      blocks, cooperative ? residency.cooperative_blocks
                          : residency.multiprocessors * residency.blocks_per_multiprocessor);

  std::size_t scratch_bytes = device::kGridHeaderBytes + device::totals_bytes(blocks, bytes.totals);
  if (!cooperative || launched < blocks)
    scratch_bytes += std::size_t{blocks} * threads * bytes.kept;
  return {{.blocks = {launched},
           .threads = {threads},
           .shared_bytes = static_cast<uint32_t>(options.shared_bytes),
           .cooperative = cooperative,
           .scratch_kind = runtime::ScratchKind::kGrid,
           .scratch_bytes = scratch_bytes},
          blocks};
}

}  // namespace

bool needs_residency(const Program& program, const GridOptions& options) {
  return program.is_loop || asks_for_room(options);
}

Grid plan_grid(const Program& program, const ProgramSpec& spec, const GridOptions& options,
               const runtime::Residency& residency) {
  return program.is_loop ? loop_grid(LoopBytes(program, spec), options, residency)
                         : kernel_grid(spec, options, residency);
}

}  // namespace warpfold::detail
