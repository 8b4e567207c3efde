/* The C API: scans, reduces, operators and loops, for other languages to bind. Each name means what
   its C++ namesake does. docs/c-api.md is the guide.

   Start every struct as zeros, which are its defaults. Set `size`, where there is one, to the
   struct's sizeof: later releases add fields to the end of those, and never change the others. A
   call only borrows what it is given. Text is UTF-8, and null stands for empty text. */
#ifndef WARPFOLD_C_API_H
#define WARPFOLD_C_API_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>
#include <warpfold/export.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add codes. */
typedef int32_t wf_status;
enum {
  WF_OK = 0,
  WF_INVALID_ARGUMENT = 1,
  WF_UNSUPPORTED = 2,
  WF_NO_DEVICE = 3,
  WF_NO_COMPILER = 4,
  WF_COMPILE_FAILED = 5,
  WF_OUT_OF_MEMORY = 6,
  WF_DEVICE_ERROR = 7,
  WF_IO_ERROR = 8,
  WF_NOT_CACHED = 9,
  WF_TRANSPORT_ERROR = 10,
  WF_INTERNAL_ERROR = -1
};

/* The message of this thread's last call that failed. It is valid until the next one does. */
WARPFOLD_API const char* wf_last_error(void);

/* Such as "0.1.0". */
WARPFOLD_API const char* wf_version(void);

/* ---- Arrays and values ---- */

typedef int32_t wf_dtype;
enum {
  WF_NO_TYPE = 0,
  WF_BOOL = 1,
  WF_I8 = 2,
  WF_I16 = 3,
  WF_I32 = 4,
  WF_I64 = 5,
  WF_U8 = 6,
  WF_U16 = 7,
  WF_U32 = 8,
  WF_U64 = 9,
  WF_F16 = 10,
  WF_BF16 = 11,
  WF_F32 = 12,
  WF_F64 = 13,
  WF_COMPLEX64 = 14,
  WF_COMPLEX128 = 15
};

/* All zeros stand for an output that is not wanted. `data` is written only if the view is passed as
   an output, so an input's const may be cast away. */
typedef struct wf_view {
  void* data;
  wf_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides; /* in items; null for row-major */
} wf_view;

enum {
  WF_VALUE_NONE = 0,
  WF_VALUE_INT = 1,   /* `integer` */
  WF_VALUE_UINT = 2,  /* the bits of `integer` */
  WF_VALUE_FLOAT = 3, /* `real`, and for a complex number `imaginary` */
  WF_VALUE_VIEW = 4,  /* `view` */
  WF_VALUE_DTYPE = 5  /* a wf_dtype in `integer` */
};

typedef struct wf_value {
  int32_t kind;
  int64_t integer;
  double real;
  double imaginary;
  wf_view view;
} wf_value;

typedef struct wf_argument {
  const char* name;
  wf_value value;
} wf_argument;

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

/* ---- Engines ---- */

typedef struct wf_engine wf_engine;

enum { WF_LOG_DEBUG = 0, WF_LOG_INFO = 1, WF_LOG_WARNING = 2 };

typedef struct wf_engine_options {
  size_t size;
  const char* device; /* "cuda", which is the default, "cuda:N" or "emulator" */
  const char* cache_directory;
  int32_t portable_kernels;
  int32_t skip_pointer_checks;
  void* context; /* is passed to these three, which must return normally */
  void (*log)(void* context, int32_t level, const char* message);
  void* (*allocate)(void* context, size_t bytes, void* stream);
  void (*deallocate)(void* context, void* data, size_t bytes, void* stream);
} wf_engine_options;

/* Options may be null, here and below. A create that fails leaves null, and a destroy takes it. */
WARPFOLD_API wf_status wf_engine_create(const wf_engine_options* options, wf_engine** engine);
WARPFOLD_API void wf_engine_destroy(wf_engine* engine);

/* A stream is a CUstream. */
WARPFOLD_API wf_status wf_synchronize(const wf_engine* engine, void* stream);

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
} wf_op_source;

WARPFOLD_API wf_status wf_op_create(const wf_op_source* source, wf_op** op);
/* A built-in one, such as "sum". Destroy it like any other. */
WARPFOLD_API wf_status wf_op_create_named(const char* name, wf_op** op);
WARPFOLD_API void wf_op_destroy(wf_op* op);

/* ---- Scans and reduces ---- */

enum {
  WF_OVER_ALL = 0,
  WF_OVER_AXES = 1,     /* `axes` */
  WF_OVER_BLOCKS = 2,   /* `block_size` */
  WF_OVER_SEGMENTS = 3, /* offsets in `boundaries`, and `check_offsets` */
  WF_OVER_FLAGS = 4     /* head flags in `boundaries` */
};

/* A reduce refuses `exclusive`, `reverse` and `totals`. */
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
} wf_options;

WARPFOLD_API wf_status wf_scan(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                               const wf_view* outputs, size_t output_count, const wf_op* op,
                               const wf_options* options);
WARPFOLD_API wf_status wf_reduce(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                                 const wf_view* outputs, size_t output_count, const wf_op* op,
                                 const wf_options* options);

/* These compile and load the kernel of such a call, and follow no pointer to device memory. With
   `scratch_bytes` null they reserve the engine's scratch for it. Otherwise they reserve none, and
   give the size that the caller is to bring. So does wf_prepare_loop. */
WARPFOLD_API wf_status wf_prepare_scan(const wf_engine* engine, const wf_view* inputs,
                                       size_t input_count, const wf_view* outputs,
                                       size_t output_count, const wf_op* op,
                                       const wf_options* options, size_t* scratch_bytes);
WARPFOLD_API wf_status wf_prepare_reduce(const wf_engine* engine, const wf_view* inputs,
                                         size_t input_count, const wf_view* outputs,
                                         size_t output_count, const wf_op* op,
                                         const wf_options* options, size_t* scratch_bytes);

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
} wf_loop_source;

WARPFOLD_API wf_status wf_loop_create(const wf_loop_source* source, wf_loop** loop);
WARPFOLD_API void wf_loop_destroy(wf_loop* loop);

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

/* `status` is two i64 on the device, or null. */
WARPFOLD_API wf_status wf_iterate_until(const wf_engine* engine, const wf_loop* loop,
                                        const wf_argument* arguments, size_t argument_count,
                                        int64_t max_rounds, const wf_view* status,
                                        const wf_loop_options* options);
WARPFOLD_API wf_status wf_prepare_loop(const wf_engine* engine, const wf_loop* loop,
                                       const wf_argument* arguments, size_t argument_count,
                                       const wf_loop_options* options, size_t* scratch_bytes);

/* Waits for the stream. Either result may be null. */
WARPFOLD_API wf_status wf_fetch_status(const wf_engine* engine, const wf_view* status, void* stream,
                                       int64_t* rounds, int32_t* converged);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
