#include "engine/planner/grid.h"

#include <algorithm>

#include "engine/problem/shape.h"
#include "groups/grid_layout.cuh"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using device::Dim3;
using runtime::fail;
using std::uint32_t;

constexpr std::int64_t kMaxThreads = 1024;
constexpr std::int64_t kMaxBlocks = 0x7fffffff;
constexpr int kMaxClusterBlocks = 8;
constexpr std::size_t kMaxSharedBytes = 1 << 20;  // beyond any GPU's

// A barrier takes longer with each block that joins it, and this many threads keep an SM's memory
// busy.
constexpr uint32_t kLoopThreadsPerMultiprocessor = 1024;

struct ShapeLimits {
  std::int64_t least;
  std::array<std::int64_t, 3> most;  // the first is also that of the product
};

Dim3 checked_shape(std::string_view name, const Dims& shape, const ShapeLimits& limits) {
  std::array<uint32_t, 3> extents{1, 1, 1};
  bool is_valid = !shape.empty() && shape.size() <= extents.size();
  std::int64_t product = 1;
  for (std::size_t axis = 0; is_valid && axis < shape.size(); ++axis) {
    is_valid = shape[axis] >= limits.least && shape[axis] <= limits.most.at(axis) &&
               product * shape[axis] <= limits.most[0];
    if (is_valid) product *= shape[axis];
    extents.at(axis) = static_cast<uint32_t>(shape[axis]);
  }
  if (!is_valid) {
    fail(ErrorCode::kInvalidArgument,
         "launch: {} is {}, but must be 1 to 3 extents from {} up to {}, and at most {} in all",
         name, shape_text(shape), limits.least, shape_text(limits.most), limits.most[0]);
  }
  return {extents[0], extents[1], extents[2]};
}

Dim3 given_blocks(const KernelOptions& options) {
  return checked_shape("blocks", options.blocks, {0, {kMaxBlocks, 0xffff, 0xffff}});
}

void check_range(std::string_view call, std::string_view name, std::int64_t value,
                 std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return;
  fail(ErrorCode::kInvalidArgument, "{}: {} is {}, but must be from {} to {}", call, name, value,
       least, most);
}

void check_shared_bytes(std::string_view call, std::size_t bytes, std::size_t most) {
  if (bytes <= most) return;
  fail(ErrorCode::kInvalidArgument, "{}: shared_bytes is {}, but a block can have at most {}", call,
       bytes, most);
}

void check_fits(std::string_view call, std::size_t shared_bytes,
                const runtime::Residency& residency) {
  check_shared_bytes(call, shared_bytes, residency.max_shared_bytes);
  if (residency.blocks_per_multiprocessor != 0) return;
  fail(ErrorCode::kUnsupported, "{}: not one block fits an SM; use fewer threads or shared bytes",
       call);
}

}  // namespace

void apply_options(Variant& variant, const KernelOptions& options) {
  const Dim3 threads =
      checked_shape("threads", options.threads, {1, {kMaxThreads, kMaxThreads, 64}});
  variant.threads = {static_cast<std::uint16_t>(threads.x), static_cast<std::uint16_t>(threads.y),
                     static_cast<std::uint16_t>(threads.z)};
  check_shared_bytes("launch", options.shared_bytes, kMaxSharedBytes);
  check_range("launch", "cluster_blocks", options.cluster_blocks, 1, kMaxClusterBlocks);
  variant.cluster_blocks = static_cast<std::uint16_t>(options.cluster_blocks);
  variant.is_cooperative = options.cooperative ? 1 : 0;
  if (options.fill_device != options.blocks.empty()) {
    fail(ErrorCode::kInvalidArgument, "launch: give either `blocks` or `fill_device`");
  }
  if (!options.fill_device && given_blocks(options).x % variant.cluster_blocks != 0) {
    fail(ErrorCode::kInvalidArgument, "launch: {} blocks along x are not whole clusters of {}",
         options.blocks[0], options.cluster_blocks);
  }
  if (options.cluster_blocks == 1) return;
  if (options.cooperative) {
    fail(ErrorCode::kUnsupported, "launch: a cooperative launch cannot have clusters");
  }
  if (variant.feature_level < 90) {
    fail(ErrorCode::kUnsupported, "launch: clusters need sm_90, but the kernel is for sm_{}",
         variant.feature_level);
  }
}

void apply_options(Variant& variant, const LoopOptions& options) {
  constexpr std::string_view kCall = "iterate_until";
  check_range(kCall, "max_rounds", options.max_rounds, 0, INT64_MAX);
  check_range(kCall, "blocks", options.blocks.value_or(1), 1, device::kMaxGridBlocks);
  check_range(kCall, "threads", options.threads, device::kWarpSize, kMaxThreads);
  if (options.threads % device::kWarpSize != 0) {
    fail(ErrorCode::kInvalidArgument, "{}: threads is {}, but must be a multiple of 32", kCall,
         options.threads);
  }
  check_range(kCall, "sync", static_cast<int>(options.sync), 0,
              static_cast<int>(GridSync::kEnrolment));
  check_shared_bytes(kCall, options.shared_bytes, kMaxSharedBytes);
  variant.threads = {static_cast<std::uint16_t>(options.threads), 1, 1};
}

bool needs_residency(const KernelOptions& options) {
  return options.fill_device || options.cooperative || options.shared_bytes != 0;
}

Grid plan_grid(const Variant& variant, const KernelOptions& options,
               const runtime::Residency& residency) {
  if (needs_residency(options)) check_fits("launch", options.shared_bytes, residency);
  const uint32_t cluster = variant.cluster_blocks;
  uint32_t resident = residency.multiprocessors * residency.blocks_per_multiprocessor;
  const uint32_t together = std::min(residency.cooperative_blocks, device::kMaxGridBlocks);
  if (options.cooperative) {
    if (together == 0) fail(ErrorCode::kUnsupported, "launch: this GPU has no cooperative launch");
    resident = std::min(resident, together);
  }
  const uint32_t clusters = std::min(resident / cluster, residency.most_clusters);
  if (needs_residency(options) && clusters == 0) {
    fail(ErrorCode::kUnsupported,
         "launch: not one cluster of {} blocks fits; use fewer blocks, threads or shared bytes",
         cluster);
  }
  const Dim3 blocks = options.fill_device ? Dim3{clusters * cluster} : given_blocks(options);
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
           .threads = variant.block_shape(),
           .shared_bytes = static_cast<uint32_t>(options.shared_bytes),
           .cluster_blocks = cluster,
           .cooperative = options.cooperative,
           .scratch_kind = runtime::ScratchKind::kGrid,
           .scratch_bytes = options.cooperative ? scratch_bytes : 0},
          count};
}

Grid plan_grid(const LoopBytes& bytes, const LoopOptions& options,
               const runtime::Residency& residency) {
  check_fits("iterate_until", options.shared_bytes, residency);
  if (options.sync == GridSync::kCooperative && residency.cooperative_blocks == 0) {
    fail(ErrorCode::kUnsupported,
         "iterate_until: this GPU has no cooperative launch; leave `sync` automatic");
  }
  const bool cooperative =
      options.sync != GridSync::kEnrolment && residency.cooperative_blocks != 0;
  const auto threads = static_cast<uint32_t>(options.threads);
  const uint32_t each =
      std::min(residency.blocks_per_multiprocessor, kLoopThreadsPerMultiprocessor / threads);
  const auto blocks =
      static_cast<uint32_t>(options.blocks.value_or(residency.multiprocessors * each));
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

}  // namespace warpfold::detail
