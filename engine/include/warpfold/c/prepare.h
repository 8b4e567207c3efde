/* Part of <warpfold/c_api.h>: compiling ahead of a call. Each function takes the arguments of the
   call that it is named for. Only wf_launch_plan follows a pointer to device memory. */
#ifndef WARPFOLD_C_PREPARE_H
#define WARPFOLD_C_PREPARE_H

#include <warpfold/c/calls.h>

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#ifdef __cplusplus
extern "C" {
#endif

/* ---- One call ---- */

/* These compile and load the kernels of such a call. With `scratch_bytes` null they reserve the
   engine's scratch for it, except for a gradient's temporary arrays. Otherwise they reserve none,
   and give the size that the caller is to bring. */
WARPFOLD_API wf_status wf_prepare_scan(const wf_engine* engine, const wf_view* inputs,
                                       size_t input_count, const wf_view* outputs,
                                       size_t output_count, const wf_op* op,
                                       const wf_options* options, size_t* scratch_bytes);
WARPFOLD_API wf_status wf_prepare_reduce(const wf_engine* engine, const wf_view* inputs,
                                         size_t input_count, const wf_view* outputs,
                                         size_t output_count, const wf_op* op,
                                         const wf_options* options, size_t* scratch_bytes);
WARPFOLD_API wf_status wf_prepare_select(const wf_engine* engine, const wf_view* inputs,
                                         size_t input_count, const wf_view* outputs,
                                         size_t output_count, const wf_view* count,
                                         const wf_predicate* keep, const wf_select_options* options,
                                         size_t* scratch_bytes);
WARPFOLD_API wf_status wf_prepare_scan_vjp(const wf_engine* engine,
                                           const wf_gradient_arrays* arrays, const wf_op* op,
                                           const wf_options* options, size_t* scratch_bytes);
WARPFOLD_API wf_status wf_prepare_reduce_vjp(const wf_engine* engine,
                                             const wf_gradient_arrays* arrays, const wf_op* op,
                                             const wf_options* options, size_t* scratch_bytes);
WARPFOLD_API wf_status wf_prepare_kernel(const wf_engine* engine, const wf_kernel* kernel,
                                         const wf_argument* arguments, size_t argument_count,
                                         const wf_kernel_options* options, size_t* scratch_bytes);
WARPFOLD_API wf_status wf_prepare_loop(const wf_engine* engine, const wf_loop* loop,
                                       const wf_argument* arguments, size_t argument_count,
                                       const wf_loop_options* options, size_t* scratch_bytes);

/* ---- Plans ---- */

/* Plans and call lists reserve the engine's scratch, unless the options have a `scratch` or any
   `scratch_bytes`. Then each launch must bring its own. */
typedef struct wf_plan wf_plan;

WARPFOLD_API wf_status wf_plan_scan(const wf_engine* engine, const wf_view* inputs,
                                    size_t input_count, const wf_view* outputs, size_t output_count,
                                    const wf_op* op, const wf_options* options, wf_plan** plan);
WARPFOLD_API wf_status wf_plan_reduce(const wf_engine* engine, const wf_view* inputs,
                                      size_t input_count, const wf_view* outputs,
                                      size_t output_count, const wf_op* op,
                                      const wf_options* options, wf_plan** plan);
WARPFOLD_API wf_status wf_plan_select(const wf_engine* engine, const wf_view* inputs,
                                      size_t input_count, const wf_view* outputs,
                                      size_t output_count, const wf_view* count,
                                      const wf_predicate* keep, const wf_select_options* options,
                                      wf_plan** plan);
WARPFOLD_API void wf_plan_destroy(wf_plan* plan);

/* 0 for a null plan. */
WARPFOLD_API size_t wf_plan_scratch_bytes(const wf_plan* plan);

/* A plan keeps no pointer, so give each array that was planned. Numbers that are left out stay as
   planned. */
typedef struct wf_launch_options {
  size_t size;
  wf_view boundaries;
  const wf_value* init;
  size_t init_count;
  const wf_view* totals;
  size_t total_count;
  wf_view count;
  wf_view indices;
  const wf_argument* parameters;
  size_t parameter_count;
  void* stream; /* null for the planned one; CU_STREAM_LEGACY for the default stream */
  void* scratch;
  size_t scratch_bytes;
  wf_view ends;
  const wf_view* tables;
  size_t table_count;
  wf_view length;
  wf_view unique_keys;
  const wf_view* rejected;
  size_t rejected_count;
} wf_launch_options;

WARPFOLD_API wf_status wf_launch_plan(const wf_plan* plan, const wf_view* inputs,
                                      size_t input_count, const wf_view* outputs,
                                      size_t output_count, const wf_launch_options* options);

typedef struct wf_grid_plan {
  size_t size;
  int64_t blocks;
  int64_t launched_blocks;
  int64_t cooperative;
  size_t scratch_bytes;
} wf_grid_plan;

/* These prepare a kernel or a loop, and give the grid of its launch. Set `grid->size` first. */
WARPFOLD_API wf_status wf_plan_kernel(const wf_engine* engine, const wf_kernel* kernel,
                                      const wf_argument* arguments, size_t argument_count,
                                      const wf_kernel_options* options, wf_grid_plan* grid);
WARPFOLD_API wf_status wf_plan_loop(const wf_engine* engine, const wf_loop* loop,
                                    const wf_argument* arguments, size_t argument_count,
                                    const wf_loop_options* options, wf_grid_plan* grid);

/* ---- Many calls ---- */

/* A list copies what it is given. While one thread adds to it, no other may use it. */
typedef struct wf_call_list wf_call_list;

WARPFOLD_API wf_status wf_call_list_create(wf_call_list** list);
WARPFOLD_API void wf_call_list_destroy(wf_call_list* list);

/* 0 for a null list. */
WARPFOLD_API size_t wf_call_list_size(const wf_call_list* list);

/* If the call is wrong, the list stays as it was. */
WARPFOLD_API wf_status wf_call_list_add_scan(wf_call_list* list, const wf_view* inputs,
                                             size_t input_count, const wf_view* outputs,
                                             size_t output_count, const wf_op* op,
                                             const wf_options* options);
WARPFOLD_API wf_status wf_call_list_add_reduce(wf_call_list* list, const wf_view* inputs,
                                               size_t input_count, const wf_view* outputs,
                                               size_t output_count, const wf_op* op,
                                               const wf_options* options);
WARPFOLD_API wf_status wf_call_list_add_select(wf_call_list* list, const wf_view* inputs,
                                               size_t input_count, const wf_view* outputs,
                                               size_t output_count, const wf_view* count,
                                               const wf_predicate* keep,
                                               const wf_select_options* options);
WARPFOLD_API wf_status wf_call_list_add_kernel(wf_call_list* list, const wf_kernel* kernel,
                                               const wf_argument* arguments, size_t argument_count,
                                               const wf_kernel_options* options);
WARPFOLD_API wf_status wf_call_list_add_loop(wf_call_list* list, const wf_loop* loop,
                                             const wf_argument* arguments, size_t argument_count,
                                             const wf_loop_options* options);

typedef struct wf_prepare_options {
  size_t size;
  int64_t threads; /* how many kernels compile at a time; by default one for each core */
} wf_prepare_options;

/* Prepares every call of the list, and compiles their kernels side by side. */
WARPFOLD_API wf_status wf_prepare_calls(const wf_engine* engine, const wf_call_list* list,
                                        const wf_prepare_options* options);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
