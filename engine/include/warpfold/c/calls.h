/* Part of <warpfold/c_api.h>: the calls that queue work on a stream. */
#ifndef WARPFOLD_C_CALLS_H
#define WARPFOLD_C_CALLS_H

#include <warpfold/c/engine.h>
#include <warpfold/c/sources.h>

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#ifdef __cplusplus
extern "C" {
#endif

/* ---- Scans and reduces ---- */

enum {
  WF_OVER_ALL = 0,
  WF_OVER_AXES = 1,     /* `axes` */
  WF_OVER_BLOCKS = 2,   /* `block_size` */
  WF_OVER_SEGMENTS = 3, /* offsets in `boundaries`, or begins there and `ends` */
  WF_OVER_FLAGS = 4,    /* head flags in `boundaries` */
  WF_OVER_KEYS = 5      /* keys in `boundaries` */
};

/* A reduce refuses `exclusive`, `reverse`, `totals` and `zero_gaps`, and a scan `unique_keys` and
   `count`. */
typedef struct wf_options {
  size_t size;
  int32_t over;
  int32_t check_offsets;
  const int64_t* axes;
  size_t axis_count;
  int64_t block_size;
  wf_view boundaries;
  int32_t exclusive;
  int32_t reverse;
  const wf_value* init;
  size_t init_count;
  wf_dtype accumulator;
  const wf_view* totals;
  size_t total_count;
  const wf_argument* parameters;
  size_t parameter_count;
  void* stream;
  void* scratch; /* with no bytes too, the engine's is used */
  size_t scratch_bytes;
  const int64_t* along; /* the axis that blocks, segments, flags or keys cut; null for none */
  wf_view ends;
  const wf_view* tables;
  size_t table_count;
  const int64_t* shape; /* null unless it is given */
  size_t rank;
  wf_view length;
  wf_view unique_keys;
  wf_view count;
  int64_t zero_gaps;
} wf_options;

WARPFOLD_API wf_status wf_scan(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                               const wf_view* outputs, size_t output_count, const wf_op* op,
                               const wf_options* options);
WARPFOLD_API wf_status wf_reduce(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                                 const wf_view* outputs, size_t output_count, const wf_op* op,
                                 const wf_options* options);

/* The shape of a reduce's result. `reduced` has room for `rank` extents, and for at least one. */
WARPFOLD_API wf_status wf_reduced_shape(const int64_t* shape, int32_t rank,
                                        const wf_options* options, int64_t* reduced,
                                        int32_t* reduced_rank);

/* `unique_keys`, `lengths` and `count` may be null. The options may name an axis in `along`. */
WARPFOLD_API wf_status wf_reduce_by_key(const wf_engine* engine, const wf_view* keys,
                                        const wf_view* inputs, size_t input_count,
                                        const wf_view* unique_keys, const wf_view* outputs,
                                        size_t output_count, const wf_view* count, const wf_op* op,
                                        const wf_options* options);
WARPFOLD_API wf_status wf_unique_consecutive(const wf_engine* engine, const wf_view* keys,
                                             const wf_view* unique_keys, const wf_view* lengths,
                                             const wf_view* count, const wf_options* options);

/* With `check` set it waits for the stream, and refuses bad ids before it writes. */
WARPFOLD_API wf_status wf_offsets_from_ids(const wf_engine* engine, const wf_view* ids,
                                           const wf_view* offsets, int32_t check, void* stream);

/* ---- Select ---- */

typedef struct wf_select_options {
  size_t size;
  wf_view indices;
  const wf_argument* parameters;
  size_t parameter_count;
  void* stream;
  void* scratch;
  size_t scratch_bytes;
  const wf_view* tables;
  size_t table_count;
  const int64_t* shape;
  size_t rank;
  wf_view length;
  const wf_view* rejected;
  size_t rejected_count;
} wf_select_options;

/* `count` is one integer on the device, or null. */
WARPFOLD_API wf_status wf_select(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                                 const wf_view* outputs, size_t output_count, const wf_view* count,
                                 const wf_predicate* keep, const wf_select_options* options);

/* `kept` and `rejected` each have `output_count` views. */
WARPFOLD_API wf_status wf_partition(const wf_engine* engine, const wf_view* inputs,
                                    size_t input_count, const wf_view* kept,
                                    const wf_view* rejected, size_t output_count,
                                    const wf_view* count, const wf_predicate* keep,
                                    const wf_select_options* options);

/* ---- Gradients ---- */

typedef struct wf_gradient_arrays {
  size_t size;
  const wf_view* inputs;
  size_t input_count;
  const wf_view* outputs;
  size_t output_count;
  const wf_view* output_gradients;
  size_t output_gradient_count;
  const wf_view* input_gradients;
  size_t input_gradient_count;
  const wf_view* init_gradients;
  size_t init_gradient_count;
  const wf_view* total_gradients;
  size_t total_gradient_count;
} wf_gradient_arrays;

/* `op` and `options` are the forward call's, less any `totals`. */
WARPFOLD_API wf_status wf_scan_vjp(const wf_engine* engine, const wf_gradient_arrays* arrays,
                                   const wf_op* op, const wf_options* options);
WARPFOLD_API wf_status wf_reduce_vjp(const wf_engine* engine, const wf_gradient_arrays* arrays,
                                     const wf_op* op, const wf_options* options);

/* ---- Sharded arrays ---- */

typedef struct wf_shards {
  size_t size;
  int32_t rank;
  int32_t rank_count; /* by default 1 */
  void* context;      /* is passed to `all_gather` */
  /* Leaves every rank's `bytes` bytes in `all`, in rank order, and returns 0. Any other result ends
     the call with WF_TRANSPORT_ERROR. */
  int32_t (*all_gather)(void* context, const void* mine, void* all, size_t bytes, void* stream);
  /* If set, `all_gather` is given host memory, and has finished when it returns. Otherwise it is
     given device memory, and queues its work on the stream. */
  int64_t on_host;
  const int64_t* lengths; /* one for each rank; with none, the ranks tell each other */
  size_t length_count;
} wf_shards;

WARPFOLD_API wf_status wf_scan_sharded(const wf_engine* engine, const wf_shards* shards,
                                       const wf_view* inputs, size_t input_count,
                                       const wf_view* outputs, size_t output_count, const wf_op* op,
                                       const wf_options* options);
WARPFOLD_API wf_status wf_reduce_sharded(const wf_engine* engine, const wf_shards* shards,
                                         const wf_view* inputs, size_t input_count,
                                         const wf_view* outputs, size_t output_count,
                                         const wf_op* op, const wf_options* options);

/* ---- Kernels ---- */

typedef struct wf_kernel_options {
  size_t size;
  const int64_t* blocks; /* the grid's shape: x, then y and z if it has them */
  size_t grid_rank;
  const int64_t* threads; /* a block's shape; by default 256 threads */
  size_t block_rank;
  int16_t fill_device; /* in place of `blocks`: as many as can be resident */
  int16_t cooperative;
  int32_t cluster_blocks;
  size_t shared_bytes;
  void* stream;
  void* scratch;
  size_t scratch_bytes;
} wf_kernel_options;

WARPFOLD_API wf_status wf_launch_kernel(const wf_engine* engine, const wf_kernel* kernel,
                                        const wf_argument* arguments, size_t argument_count,
                                        const wf_kernel_options* options);

/* ---- Loops ---- */

enum { WF_SYNC_AUTOMATIC = 0, WF_SYNC_COOPERATIVE = 1, WF_SYNC_ENROLMENT = 2 };

typedef struct wf_loop_options {
  size_t size;
  int64_t blocks;
  int32_t threads;
  int32_t sync;
  size_t shared_bytes;
  void* stream;
  void* scratch;
  size_t scratch_bytes;
} wf_loop_options;

/* `max_rounds` has no default: with 0 the loop runs no round. `status` is two i64 on the device, or
   null. */
WARPFOLD_API wf_status wf_iterate_until(const wf_engine* engine, const wf_loop* loop,
                                        const wf_argument* arguments, size_t argument_count,
                                        int64_t max_rounds, const wf_view* status,
                                        const wf_loop_options* options);

/* Waits for the stream. Either result may be null. */
WARPFOLD_API wf_status wf_fetch_status(const wf_engine* engine, const wf_view* status, void* stream,
                                       int64_t* rounds, int32_t* converged);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
