// The structs that C calls take beside their arrays.
#include <climits>

#include "engine/c_api/convert.h"

namespace warpfold::c_api {
namespace {

Partition to_partition(const wf_options& options) {
  switch (options.over) {
    case WF_OVER_ALL:
      if (options.axis_count == 0 && options.block_size == 0 && options.boundaries.dtype == 0) {
        return {};
      }
      refuse("options has axes, a block size or boundaries, but no `over`");
    case WF_OVER_AXES: return axes(list_of(options.axes, options.axis_count, "axes", kMaxRank));
    case WF_OVER_BLOCKS: return blocks(options.block_size);
    case WF_OVER_SEGMENTS:
    case WF_OVER_FLAGS: {
      const View boundaries = to_view(options.boundaries, "boundaries");
      if (boundaries.is_unused()) refuse("boundaries has no type");
      if (options.over == WF_OVER_FLAGS) return head_flags(boundaries);
      return segments(boundaries, {.check = options.check_offsets != 0});
    }
    default: refuse("over is {}, which is none of its constants", options.over);
  }
}

template <class Options>
std::optional<Scratch> scratch_of(const Options& given) {
  if (given.scratch == nullptr && given.scratch_bytes == 0) return std::nullopt;
  return Scratch{given.scratch, given.scratch_bytes};
}

}  // namespace

ScanOptions to_scan_options(const wf_options* options) {
  const wf_options given = read_options(options);
  return {.over = to_partition(given),
          .exclusive = given.exclusive != 0,
          .reverse = given.reverse != 0,
          .init = to_seed(given.init, given.init_count),
          .accumulator = to_type(given.accumulator, "accumulator"),
          .total = to_views(given.totals, given.total_count, "totals"),
          .parameters = to_parameter_values(given.parameters, given.parameter_count),
          .stream = to_stream(given.stream),
          .scratch = scratch_of(given)};
}

ReduceOptions to_reduce_options(const wf_options* options) {
  const ScanOptions scan = to_scan_options(options);
  if (scan.exclusive || scan.reverse || !scan.total.empty()) {
    refuse("reduce: `exclusive`, `reverse` and `totals` are a scan's");
  }
  return {.over = scan.over,
          .init = scan.init,
          .accumulator = scan.accumulator,
          .parameters = scan.parameters,
          .stream = scan.stream,
          .scratch = scan.scratch};
}

SelectOptions to_options(const wf_select_options* options) {
  const wf_select_options given = read_options(options);
  return {.indices = to_view(given.indices, "indices"),
          .parameters = to_parameter_values(given.parameters, given.parameter_count),
          .stream = to_stream(given.stream),
          .scratch = scratch_of(given)};
}

KernelOptions to_options(const wf_kernel_options* options) {
  const wf_kernel_options given = read_options(options);
  if (given.threads != nullptr && given.block_rank == 0) {
    refuse("options has `threads`, but no `block_rank`");
  }
  KernelOptions made{.blocks = list_of(given.blocks, given.grid_rank, "blocks", 3),
                     .fill_device = given.fill_device != 0,
                     .shared_bytes = given.shared_bytes,
                     .cooperative = given.cooperative != 0,
                     .stream = to_stream(given.stream),
                     .scratch = scratch_of(given)};
  if (given.block_rank != 0) made.threads = list_of(given.threads, given.block_rank, "threads", 3);
  if (given.cluster_blocks != 0) made.cluster_blocks = given.cluster_blocks;
  return made;
}

LoopOptions to_options(const wf_loop_options* options) {
  const wf_loop_options given = read_options(options);
  LoopOptions made{.shared_bytes = given.shared_bytes,
                   .sync = enumerator(given.sync, GridSync::kEnrolment, "sync"),
                   .stream = to_stream(given.stream),
                   .scratch = scratch_of(given)};
  if (given.blocks != 0) made.blocks = given.blocks;
  if (given.threads != 0) made.threads = given.threads;
  return made;
}

LaunchOptions to_options(const wf_launch_options* options) {
  const wf_launch_options given = read_options(options);
  LaunchOptions made{.boundaries = to_view(given.boundaries, "boundaries"),
                     .init = to_seed(given.init, given.init_count),
                     .total = to_views(given.totals, given.total_count, "totals"),
                     .count = to_view(given.count, "count"),
                     .indices = to_view(given.indices, "indices"),
                     .parameters = to_parameter_values(given.parameters, given.parameter_count),
                     .scratch = scratch_of(given)};
  if (given.stream != nullptr) made.stream = to_stream(given.stream);
  return made;
}

PrepareOptions to_options(const wf_prepare_options* options) {
  const std::int64_t threads = read_options(options).threads;
  if (threads < 0 || threads > INT_MAX) refuse("threads is {}, which is out of range", threads);
  return {.threads = static_cast<int>(threads)};
}

GradientArrays to_arrays(const wf_gradient_arrays* arrays) {
  const wf_gradient_arrays given = read_sized(arrays, "arrays");
  return {.inputs = to_views(given.inputs, given.input_count, "inputs"),
          .outputs = to_views(given.outputs, given.output_count, "outputs"),
          .output_gradients =
              to_views(given.output_gradients, given.output_gradient_count, "output_gradients"),
          .input_gradients =
              to_views(given.input_gradients, given.input_gradient_count, "input_gradients"),
          .init_gradients =
              to_views(given.init_gradients, given.init_gradient_count, "init_gradients")};
}

Shards to_shards(const wf_shards* shards) {
  const wf_shards given = read_sized(shards, "shards");
  const auto lengths = list_of(given.lengths, given.length_count, "lengths", kMaxRanks);
  Shards made{.communicator = {.rank = given.rank, .on_host = given.on_host != 0},
              .lengths = {lengths.begin(), lengths.end()}};
  if (given.rank_count != 0) made.communicator.size = given.rank_count;
  if (given.all_gather == nullptr) return made;
  made.communicator.all_gather = [given](const void* mine, void* all, std::size_t bytes,
                                         Stream stream) {
    const std::int32_t result = given.all_gather(given.context, mine, all, bytes, stream);
    if (result != 0) runtime::fail(ErrorCode::kTransport, "all_gather returned {}", result);
  };
  return made;
}

}  // namespace warpfold::c_api
