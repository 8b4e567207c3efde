// The C functions that queue work on a stream.
#include "engine/c_api/convert.h"

using namespace warpfold;
using namespace warpfold::c_api;

wf_status wf_scan(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                  const wf_view* outputs, size_t output_count, const wf_op* op,
                  const wf_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return guarded([&] { operands.pass(&Engine::scan, engine, op, to_scan_options(options)); });
}

wf_status wf_reduce(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                    const wf_view* outputs, size_t output_count, const wf_op* op,
                    const wf_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return guarded([&] { operands.pass(&Engine::reduce, engine, op, to_reduce_options(options)); });
}

wf_status wf_reduced_shape(const int64_t* shape, int32_t rank, const wf_options* options,
                           int64_t* reduced, int32_t* reduced_rank) {
  return guarded([&] {
    const Dims result =
        reduced_shape(to_shape(shape, rank, "the array"), to_scan_options(options).over);
    required(reduced_rank, "reduced_rank") = static_cast<std::int32_t>(result.size());
    std::ranges::copy(result, &required(reduced, "reduced"));
  });
}

wf_status wf_reduce_by_key(const wf_engine* engine, const wf_view* keys, const wf_view* inputs,
                           size_t input_count, const wf_view* unique_keys, const wf_view* outputs,
                           size_t output_count, const wf_view* count, const wf_op* op,
                           const wf_options* options) {
  return guarded([&] {
    held(engine).reduce_by_key(
        to_view(required(keys, "keys"), "keys"), to_views(inputs, input_count, "inputs"),
        to_optional_view(unique_keys, "unique_keys"), to_views(outputs, output_count, "outputs"),
        to_optional_view(count, "count"), held(op), to_reduce_options(options));
  });
}

wf_status wf_unique_consecutive(const wf_engine* engine, const wf_view* keys,
                                const wf_view* unique_keys, const wf_view* lengths,
                                const wf_view* count, const wf_options* options) {
  return guarded([&] {
    held(engine).unique_consecutive(to_view(required(keys, "keys"), "keys"),
                                    to_optional_view(unique_keys, "unique_keys"),
                                    to_optional_view(lengths, "lengths"),
                                    to_optional_view(count, "count"), to_reduce_options(options));
  });
}

wf_status wf_offsets_from_ids(const wf_engine* engine, const wf_view* ids, const wf_view* offsets,
                              int32_t check, void* stream) {
  return guarded([&] {
    held(engine).offsets_from_ids(to_view(required(ids, "ids"), "ids"),
                                  to_view(required(offsets, "offsets"), "offsets"),
                                  to_stream(stream), {.check = check != 0});
  });
}

wf_status wf_partition(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                       const wf_view* kept, const wf_view* rejected, size_t output_count,
                       const wf_view* count, const wf_predicate* keep,
                       const wf_select_options* options) {
  return guarded([&] {
    held(engine).partition(to_views(inputs, input_count, "inputs"),
                           to_views(kept, output_count, "kept"),
                           to_views(rejected, output_count, "rejected"),
                           to_optional_view(count, "count"), held(keep), to_options(options));
  });
}

wf_status wf_select(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                    const wf_view* outputs, size_t output_count, const wf_view* count,
                    const wf_predicate* keep, const wf_select_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return guarded([&] { operands.pass(&Engine::select, engine, count, keep, to_options(options)); });
}

wf_status wf_scan_vjp(const wf_engine* engine, const wf_gradient_arrays* arrays, const wf_op* op,
                      const wf_options* options) {
  return guarded(
      [&] { held(engine).scan_vjp(to_arrays(arrays), held(op), to_scan_options(options)); });
}

wf_status wf_reduce_vjp(const wf_engine* engine, const wf_gradient_arrays* arrays, const wf_op* op,
                        const wf_options* options) {
  return guarded(
      [&] { held(engine).reduce_vjp(to_arrays(arrays), held(op), to_reduce_options(options)); });
}

wf_status wf_scan_sharded(const wf_engine* engine, const wf_shards* shards, const wf_view* inputs,
                          size_t input_count, const wf_view* outputs, size_t output_count,
                          const wf_op* op, const wf_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return guarded([&] {
    operands.pass(&Engine::scan_sharded, engine, op, to_scan_options(options), to_shards(shards));
  });
}

wf_status wf_reduce_sharded(const wf_engine* engine, const wf_shards* shards, const wf_view* inputs,
                            size_t input_count, const wf_view* outputs, size_t output_count,
                            const wf_op* op, const wf_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count};
  return guarded([&] {
    operands.pass(&Engine::reduce_sharded, engine, op, to_reduce_options(options),
                  to_shards(shards));
  });
}

wf_status wf_launch_kernel(const wf_engine* engine, const wf_kernel* kernel,
                           const wf_argument* arguments, size_t argument_count,
                           const wf_kernel_options* options) {
  return guarded([&] {
    held(engine).launch(held(kernel), to_arguments(arguments, argument_count), to_options(options));
  });
}

wf_status wf_iterate_until(const wf_engine* engine, const wf_loop* loop,
                           const wf_argument* arguments, size_t argument_count, int64_t max_rounds,
                           const wf_view* status, const wf_loop_options* options) {
  return guarded([&] {
    LoopOptions capped = to_options(options);
    capped.max_rounds = max_rounds;
    held(engine).iterate_until(held(loop), to_arguments(arguments, argument_count),
                               to_optional_view(status, "status"), capped);
  });
}

wf_status wf_fetch_status(const wf_engine* engine, const wf_view* status, void* stream,
                          int64_t* rounds, int32_t* converged) {
  return guarded([&] {
    const LoopStatus fetched =
        held(engine).fetch_status(to_view(required(status, "status"), "status"), to_stream(stream));
    give(rounds, fetched.rounds);
    give(converged, fetched.converged ? 1 : 0);
  });
}
