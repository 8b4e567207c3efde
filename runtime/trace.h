// NVTX ranges, in the domain "warpfold". With no profiler attached they cost a few nanoseconds.
#pragma once

#include <string_view>

namespace warpfold::runtime {

class TraceRange {
 public:
  // A name is cut at 31 bytes.
  explicit TraceRange(std::string_view name) noexcept;
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

}  // namespace warpfold::runtime
