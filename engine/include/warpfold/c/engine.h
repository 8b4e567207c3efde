/* Part of <warpfold/c_api.h>: engines, their devices and their memory. */
#ifndef WARPFOLD_C_ENGINE_H
#define WARPFOLD_C_ENGINE_H

#include <warpfold/c/values.h>

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#ifdef __cplusplus
extern "C" {
#endif

/* ---- Engines ---- */

typedef struct wf_engine wf_engine;

enum { WF_LOG_DEBUG = 0, WF_LOG_INFO = 1, WF_LOG_WARNING = 2 };
enum { WF_LIFETIME_CALL = 0, WF_LIFETIME_STREAM = 1, WF_LIFETIME_STREAM_OR_GRAPH = 2 };
enum { WF_ORDER_SHUFFLED = 0, WF_ORDER_FORWARD = 1, WF_ORDER_REVERSED = 2 };

/* Of the memory that `allocate` returns, and of a call's `scratch`. */
enum { WF_SCRATCH_ALIGNMENT = 16 };

typedef struct wf_engine_options {
  size_t size;
  const char* device; /* "cuda", which is the default, "cuda:N" or "emulator" */
  const char* cache_directory;
  int32_t portable_kernels;
  int32_t skip_pointer_checks;
  void* context; /* is passed to these four, which must return normally */
  void (*log)(void* context, int32_t level, const char* message);
  void* (*allocate)(void* context, size_t bytes, void* stream);
  void (*deallocate)(void* context, void* data, size_t bytes, void* stream);
  /* Runs once, as soon as the other three can no longer run, unless the create fails. Plans,
     buffers and graphs can delay that until after wf_engine_destroy. */
  void (*release)(void* context);
  int16_t scratch_lifetime; /* of what `allocate` returns */

  int16_t emulator_block_order;
  int32_t emulator_resident_blocks;
  uint64_t emulator_seed;

  /* These are pointers because 0 and "" are values too. Null leaves one to the environment. */
  const int32_t* cache_on_disk;
  const uint64_t* cache_max_bytes;
  const uint64_t* cache_max_entries;
  const char* const* cache_layers;
  size_t cache_layer_count;
  const int32_t* cache_no_compile;
  const char* cache_manifest;
  const int64_t* cache_max_wait_milliseconds;
} wf_engine_options;

WARPFOLD_API wf_status wf_engine_create(const wf_engine_options* options, wf_engine** engine);
WARPFOLD_API void wf_engine_destroy(wf_engine* engine);

WARPFOLD_API wf_status wf_synchronize(const wf_engine* engine, void* stream);

typedef struct wf_stats {
  size_t size;
  uint64_t launches;
  uint64_t memory_hits;
  uint64_t disk_hits;
  uint64_t misses;
  uint64_t compiles;
  double compile_seconds;
  uint64_t bad_entries;
  uint64_t failed_stores;
  uint64_t scratch_allocations;
  uint64_t scratch_bytes;
} wf_stats;

/* Set `stats->size` first. */
WARPFOLD_API wf_status wf_engine_stats(const wf_engine* engine, wf_stats* stats);

/* ---- Devices ---- */

/* These three write text and its terminator. Text is cut to fit `capacity`, which is at least 8. */

/* "cuda", "cuda:N" or "emulator". */
WARPFOLD_API wf_status wf_engine_device(const wf_engine* engine, char* text, size_t capacity);
/* Such as "NVIDIA H100 80GB HBM3 (sm_90)". */
WARPFOLD_API wf_status wf_engine_device_name(const wf_engine* engine, char* text, size_t capacity);
/* Why an engine on `device` could not compile and run a kernel here, or "" if it could. */
WARPFOLD_API wf_status wf_why_unusable(const char* device, char* text, size_t capacity);

WARPFOLD_API wf_status wf_add_nvrtc_directory(const char* directory);

/* ---- Memory ---- */

typedef struct wf_buffer wf_buffer;

WARPFOLD_API wf_status wf_buffer_create(const wf_engine* engine, size_t bytes, wf_buffer** buffer);
/* Waits for the work that is queued on the device. */
WARPFOLD_API void wf_buffer_destroy(wf_buffer* buffer);

/* Null and 0 for a buffer that is empty or null. */
WARPFOLD_API void* wf_buffer_data(wf_buffer* buffer);
WARPFOLD_API size_t wf_buffer_size(const wf_buffer* buffer);

/* These copy the first `bytes` bytes in order on the stream, and wait until they have. */
WARPFOLD_API wf_status wf_buffer_upload(wf_buffer* buffer, const void* host, size_t bytes,
                                        void* stream);
WARPFOLD_API wf_status wf_buffer_download(const wf_buffer* buffer, void* host, size_t bytes,
                                          void* stream);

/* `tensor` is a DLTensor, or for the second a DLManagedTensorVersioned, whose read-only flag the
   view keeps. The view borrows the tensor's items, shape and strides. */
WARPFOLD_API wf_status wf_from_dlpack(const wf_engine* engine, const void* tensor, wf_view* view);
WARPFOLD_API wf_status wf_from_dlpack_versioned(const wf_engine* engine, const void* tensor,
                                                wf_view* view);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
