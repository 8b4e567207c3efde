/* Part of <warpfold/c_api.h>: operators, predicates, kernels and loops, made from source text.

   The name that a handle gives is valid while the handle lives. A null handle gives "". */
#ifndef WARPFOLD_C_SOURCES_H
#define WARPFOLD_C_SOURCES_H

#include <warpfold/c/values.h>

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#ifdef __cplusplus
extern "C" {
#endif

/* A field, an array, a parameter, a constant or a type. A parameter or a constant may have a
   fallback, and a type's is its `dtype`. */
typedef struct wf_field {
  const char* name;
  wf_dtype dtype;
  wf_value fallback;
} wf_field;

typedef struct wf_fields {
  const wf_field* items;
  size_t count;
} wf_fields;

/* More about one wf_field, wf_step or wf_reduction of a source. Those never change, so what later
   releases add to them is added here. All details of a list have the same `size`. */
typedef struct wf_detail {
  size_t size;
  const void* of; /* the item's address in the source's own list */
  /* Makes an operator's field, input, output or seed a small array. */
  const int64_t* shape;
  size_t rank;
} wf_detail;

/* ---- Operators ---- */

typedef struct wf_op wf_op;

enum { WF_DOMAIN_ANY = 0, WF_DOMAIN_REAL = 1, WF_DOMAIN_INTEGER = 2, WF_DOMAIN_FLOAT = 3 };

typedef struct wf_op_source {
  size_t size;
  const char* name;
  wf_fields state;
  const char* identity;
  const char* combine;
  wf_fields inputs;
  const char* load;
  wf_fields outputs;
  const char* store;
  const char* store_total;
  const char* empty;
  wf_fields seeds;
  const char* seed;
  wf_fields parameters;
  const char* helpers;
  int32_t domain;
  int16_t commutative;
  int16_t exact;
  const wf_detail* details;
  size_t detail_count;
  wf_fields tables;
  /* The members of VjpSource, in <warpfold/op.h>. */
  const char* combine_vjp;
  const char* load_vjp;
  const char* store_vjp;
  const char* store_total_vjp;
  const char* const* vjp_ignores;
  size_t vjp_ignore_count;
  const char* const* dl_ignores;
  size_t dl_ignore_count;
  int16_t takes_rounded_outputs;
  int16_t vjp_in_order;
  int32_t limit_doublings;
  const char* vjp_add;
} wf_op_source;

WARPFOLD_API wf_status wf_op_create(const wf_op_source* source, wf_op** op);
/* A built-in one, such as "sum". Destroy it like any other. */
WARPFOLD_API wf_status wf_op_create_named(const char* name, wf_op** op);
WARPFOLD_API void wf_op_destroy(wf_op* op);
WARPFOLD_API const char* wf_op_name(const wf_op* op);

/* The usual type of each output, for inputs and then tables of these types. `*output_count` is
   first the room in `outputs`, and then the number of outputs. With `outputs` null, only that
   number is written. */
WARPFOLD_API wf_status wf_op_output_types(const wf_op* op, const wf_dtype* inputs,
                                          size_t input_count, wf_dtype* outputs,
                                          size_t* output_count);

/* ---- Predicates ---- */

typedef struct wf_predicate wf_predicate;

typedef struct wf_predicate_source {
  size_t size;
  const char* name;
  wf_fields inputs;
  const char* keep;
  wf_fields parameters;
  const char* helpers;
  const wf_detail* details;
  size_t detail_count;
  wf_fields tables;
} wf_predicate_source;

WARPFOLD_API wf_status wf_predicate_create(const wf_predicate_source* source,
                                           wf_predicate** predicate);
/* A built-in one: "nonzero" or "masked". Destroy it like any other. */
WARPFOLD_API wf_status wf_predicate_create_named(const char* name, wf_predicate** predicate);
WARPFOLD_API void wf_predicate_destroy(wf_predicate* predicate);
WARPFOLD_API const char* wf_predicate_name(const wf_predicate* predicate);

/* ---- Kernels ---- */

typedef struct wf_kernel wf_kernel;

typedef struct wf_kernel_source {
  size_t size;
  const char* name;
  wf_fields inputs;
  wf_fields outputs;
  wf_fields parameters;
  wf_fields types;
  wf_fields constants;
  const char* body;
  const char* helpers;
  const wf_detail* details;
  size_t detail_count;
} wf_kernel_source;

WARPFOLD_API wf_status wf_kernel_create(const wf_kernel_source* source, wf_kernel** kernel);
WARPFOLD_API void wf_kernel_destroy(wf_kernel* kernel);
WARPFOLD_API const char* wf_kernel_name(const wf_kernel* kernel);

/* ---- Loops ---- */

typedef struct wf_loop wf_loop;

typedef struct wf_step {
  const char* name;
  const char* body;
} wf_step;

typedef struct wf_reduction {
  const char* name;
  const wf_op* op; /* null for sum */
  wf_dtype accumulator;
} wf_reduction;

typedef struct wf_loop_source {
  size_t size;
  const char* name;
  wf_fields inputs;
  wf_fields outputs;
  wf_fields parameters;
  wf_fields types;
  wf_fields constants;
  wf_fields state;
  wf_fields votes;
  const wf_reduction* reductions;
  size_t reduction_count;
  const char* before;
  const wf_step* steps;
  size_t step_count;
  const char* condition;
  const char* after;
  const char* helpers;
  const wf_detail* details;
  size_t detail_count;
} wf_loop_source;

WARPFOLD_API wf_status wf_loop_create(const wf_loop_source* source, wf_loop** loop);
WARPFOLD_API void wf_loop_destroy(wf_loop* loop);
WARPFOLD_API const char* wf_loop_name(const wf_loop* loop);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
