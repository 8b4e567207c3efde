// NVTX ranges, in the domain "warpfold". With no profiler attached they cost a few nanoseconds.
#pragma once

namespace warpfold::runtime {

class TraceRange {
 public:
  explicit TraceRange(const char* name) noexcept;
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

}  // namespace warpfold::runtime
