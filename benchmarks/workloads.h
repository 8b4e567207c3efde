// The scoreboard's rows.
#pragma once

#include <warpfold/dtype.h>

#include <cstdint>
#include <string>
#include <vector>

namespace warpfold::bench {

enum class Method {
  kBandwidth,   // one call, timed on the device, against a copy
  kBackToBack,  // many calls in a row, against CUB
  kCompile,     // a first call with an empty cache, against CUB's kernel through NVRTC
  kHostTime,    // the host's time for a warm call, against an empty launch
};

// A sum of `rows` rows of `length` items each.
struct Workload {
  std::string id;
  bool is_scan = true;
  std::int64_t rows = 1;
  std::int64_t length = 0;
  DType input = f32;
  DType output = input;
  bool reverse = false;
  Method method = Method::kBandwidth;
  int offset = 0;  // both pointers are this many items past a 256-byte boundary
  bool portable = false;

  [[nodiscard]] std::int64_t size() const { return rows * length; }
  [[nodiscard]] std::int64_t results() const { return is_scan ? size() : rows; }
};

// Those whose id starts with "also-" have no target. They show the cost of awkward input.
std::vector<Workload> workloads();

}  // namespace warpfold::bench
