// Device memory, and the guards that keep driver calls from disturbing the host's thread.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "runtime/cuda/driver.h"

namespace warpfold::runtime {

// Makes a context current, and leaves the thread as it was found.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  const Driver& cuda_;
  bool pushed_ = false;
};

// Allocating, freeing or waiting would otherwise invalidate any stream capture in the process, even
// another thread's.
class RelaxedCaptureScope {
 public:
  RelaxedCaptureScope() : cuda_(driver()) { cuda_.exchange_capture_mode(&mode_); }
  RelaxedCaptureScope(const RelaxedCaptureScope&) = delete;
  RelaxedCaptureScope& operator=(const RelaxedCaptureScope&) = delete;
  ~RelaxedCaptureScope() { cuda_.exchange_capture_mode(&mode_); }

 private:
  const Driver& cuda_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// The GPU that `data` was allocated or pinned for. None for memory that the driver does not know.
std::optional<int> gpu_holding(const void* data);

// Whether it is managed memory, or pinned host memory.
bool is_shared_by_gpus(const void* data);

bool is_readable_by_host(const void* data);

void zero_memory(void* data, std::size_t bytes, CUstream stream);

// In the current context. Freeing it waits for the work queued there. It may outlive the context,
// the driver and a fork, and then frees nothing.
std::shared_ptr<void> allocate_on_device(std::size_t bytes);

}  // namespace warpfold::runtime
