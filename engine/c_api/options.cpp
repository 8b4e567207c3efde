// The structs that C calls take beside their arrays.
#include <climits>

#include "engine/c_api/convert.h"

namespace warpfold::c_api {
namespace {

Partition to_cut(const wf_options& options) {
  const View ends = to_view(options.ends, "ends");
  if (!ends.is_unused() && options.over != WF_OVER_SEGMENTS) refuse("ends is for WF_OVER_SEGMENTS");
  switch (options.over) {
    case WF_OVER_ALL:
      if (options.axis_count == 0 && options.block_size == 0 && options.boundaries.dtype == 0) {
        return {};
      }
      refuse("options has axes, a block size or boundaries, but no `over`");
    case WF_OVER_AXES: return axes(list_of(options.axes, options.axis_count, "axes", kMaxRank));
    case WF_OVER_BLOCKS: return blocks(options.block_size);
    case WF_OVER_SEGMENTS:
    case WF_OVER_FLAGS:
    case WF_OVER_KEYS: {
      const View boundaries = to_view(options.boundaries, "boundaries");
      if (boundaries.is_unused()) refuse("boundaries has no type");
      if (options.over == WF_OVER_FLAGS) return head_flags(boundaries);
      if (options.over == WF_OVER_KEYS) return by_key(boundaries);
      const SegmentOptions checks{.check = options.check_offsets != 0};
      return ends.is_unused() ? segments(boundaries, checks) : segments(boundaries, ends, checks);
    }
    default: refuse("over is {}, which is none of its constants", options.over);
  }
}

Partition to_partition(const wf_options& options) {
  if (options.along == nullptr) return to_cut(options);
  if (options.over == WF_OVER_AXES) refuse("give only one of `along` and WF_OVER_AXES");
  return to_cut(options).along(*options.along);
}

template <class Options>
std::optional<Dims> shape_of(const Options& given) {
  if (given.shape == nullptr && given.rank == 0) return std::nullopt;
  return list_of(given.shape, given.rank, "shape", kMaxRank);
}

template <class Options>
std::optional<Scratch> scratch_of(const Options& given) {
  if (given.scratch == nullptr && given.scratch_bytes == 0) return std::nullopt;
  return Scratch{given.scratch, given.scratch_bytes};
}

// With the members that a scan and a reduce share.
template <class Options>
Options from_shared(const wf_options& given) {
  return {.over = to_partition(given),
          .init = to_seed(given.init, given.init_count),
          .accumulator = to_type(given.accumulator, "accumulator"),
          .parameters = to_parameter_values(given.parameters, given.parameter_count),
          .tables = to_views(given.tables, given.table_count, "tables"),
          .shape = shape_of(given),
          .length = to_view(given.length, "length"),
          .stream = to_stream(given.stream),
          .scratch = scratch_of(given)};
}

}  // namespace

ScanOptions to_scan_options(const wf_options* options) {
  const wf_options given = read_options(options);
  if (given.unique_keys.dtype != 0 || given.count.dtype != 0) {
    refuse("scan: `unique_keys` and `count` are a reduce's");
  }
  auto made = from_shared<ScanOptions>(given);
  made.exclusive = given.exclusive != 0;
  made.reverse = given.reverse != 0;
  made.total = to_views(given.totals, given.total_count, "totals");
  made.zero_gaps = given.zero_gaps != 0;
  return made;
}

ReduceOptions to_reduce_options(const wf_options* options) {
  const wf_options given = read_options(options);
  if (given.exclusive != 0 || given.reverse != 0 || given.total_count != 0 ||
      given.zero_gaps != 0) {
    refuse("reduce: `exclusive`, `reverse`, `totals` and `zero_gaps` are a scan's");
  }
  auto made = from_shared<ReduceOptions>(given);
  made.unique_keys = to_view(given.unique_keys, "unique_keys");
  made.count = to_view(given.count, "count");
  return made;
}

SelectOptions to_options(const wf_select_options* options) {
  const wf_select_options given = read_options(options);
  return {.indices = to_view(given.indices, "indices"),
          .parameters = to_parameter_values(given.parameters, given.parameter_count),
          .tables = to_views(given.tables, given.table_count, "tables"),
          .shape = shape_of(given),
          .length = to_view(given.length, "length"),
          .rejected = to_views(given.rejected, given.rejected_count, "rejected"),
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
                     .ends = to_view(given.ends, "ends"),
                     .init = to_seed(given.init, given.init_count),
                     .total = to_views(given.totals, given.total_count, "totals"),
                     .count = to_view(given.count, "count"),
                     .indices = to_view(given.indices, "indices"),
                     .parameters = to_parameter_values(given.parameters, given.parameter_count),
                     .tables = to_views(given.tables, given.table_count, "tables"),
                     .length = to_view(given.length, "length"),
                     .unique_keys = to_view(given.unique_keys, "unique_keys"),
                     .rejected = to_views(given.rejected, given.rejected_count, "rejected"),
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
  return {
      .inputs = to_views(given.inputs, given.input_count, "inputs"),
      .outputs = to_views(given.outputs, given.output_count, "outputs"),
      .output_gradients =
          to_views(given.output_gradients, given.output_gradient_count, "output_gradients"),
      .input_gradients =
          to_views(given.input_gradients, given.input_gradient_count, "input_gradients"),
      .init_gradients = to_views(given.init_gradients, given.init_gradient_count, "init_gradients"),
      .total_gradients =
          to_views(given.total_gradients, given.total_gradient_count, "total_gradients")};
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
