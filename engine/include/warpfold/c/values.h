/* Part of <warpfold/c_api.h>: errors, element types, arrays and numbers. */
#ifndef WARPFOLD_C_VALUES_H
#define WARPFOLD_C_VALUES_H

#include <stddef.h>
#include <stdint.h>
#include <warpfold/export.h>

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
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
  WF_COMPLEX128 = 15,

  /* A flag, only for a view's `dtype`: `WF_F32 | WF_READ_ONLY` is refused as an output. Later
     releases may add types and flags. */
  WF_READ_ONLY = 0x10000
};

/* Takes "f32" and the like, and NumPy's names. */
WARPFOLD_API wf_status wf_parse_dtype(const char* name, wf_dtype* dtype);
/* The name is never freed. */
WARPFOLD_API wf_status wf_dtype_name(wf_dtype dtype, const char** name);
WARPFOLD_API wf_status wf_dtype_size(wf_dtype dtype, size_t* bytes);

/* All zeros stand for an output that is not wanted. `data` is written only if the view is passed as
   an output, so an input's const may be cast away. */
typedef struct wf_view {
  void* data;
  wf_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides; /* in items; null for row-major */
} wf_view;

/* Later releases may add kinds. */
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

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
