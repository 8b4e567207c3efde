// The scoreboard's rows.
#pragma once

#include <warpfold/dtype.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace warpfold::bench {

enum class Method {
  kBandwidth,   // one call, timed on the device, against a copy
  kBackToBack,  // many calls in a row, against CUB
  kInGraph,     // the same in a graph, over arrays that outgrow L2, against CUB and the floor
  kCompile,     // a first call with an empty cache, against CUB's kernel through NVRTC
  kCacheHit,    // a new process's first call with the kernel on disk, against one with none
  kHostTime,    // the host's time for a warm call, against an empty launch
};

enum class Task {
  kSum,
  kUserSum,  // the same, as a user's operator
  kMax,
  kArgmax,
  kVar,
  kLogSumExp,
  kMaxWithIndex,
  kRecurrence,
  kSelect,  // of the items below one half
};

// How the lengths of ragged segments are drawn.
enum class Ragged { kNo, kTiny, kMid, kSkew, kSparse };

// The layout of the input. The output is always row-major.
enum class Strides { kRowMajor, kSliced, kReversed, kTransposed };

// An array of shape (rows, length, columns), taken along its middle axis.
struct Workload {
  std::string id;
  bool is_scan = true;
  std::int64_t rows = 1;
  std::int64_t length = 0;
  std::int64_t columns = 1;
  DType input = f32;
  DType output = input;
  bool reverse = false;
  Task task = Task::kSum;
  Ragged ragged = Ragged::kNo;
  bool by_flags = false;  // ragged segments are given by head flags, not offsets
  Strides strides = Strides::kRowMajor;
  Method method = Method::kBandwidth;
  int offset = 0;  // both pointers are this many items past a 256-byte boundary
  bool portable = false;
  std::uint32_t blocks_per_sm = 0;  // if not 0, no more fit, as on a card with less shared memory

  [[nodiscard]] std::int64_t size() const { return rows * length * columns; }

  // Of the input's rows, of the steps along them, and of the place of its first item.
  struct Spacing {
    std::int64_t row;
    std::int64_t step;
    std::int64_t first = 0;
  };
  [[nodiscard]] Spacing spacing() const {
    if (strides == Strides::kSliced) return {length + kSliceGap, 1};
    if (strides == Strides::kReversed) return {length, -1, length - 1};
    return strides == Strides::kTransposed ? Spacing{1, rows} : Spacing{length * columns, columns};
  }
  static constexpr std::int64_t kSliceGap = 24;
};

std::string_view name_of(Task task);
using warpfold::name_of;

// Those whose id starts with "also-" have no target. They show the cost of awkward input.
std::vector<Workload> workloads();

// Jobs of the sizes that models use, drawn at random. Each is named for its job and shape.
std::vector<Workload> everyday_workloads(std::uint64_t seed);

// Two-dimensional shapes of about 2^26 items, as (height, width).
std::vector<std::pair<std::int64_t, std::int64_t>> sweep_shapes();

// What differs from a row with a target in one way: "size", "pointer", or a type. Each is named for
// that. Other rows have none.
std::vector<Workload> neighbours_of(const Workload& row);

// From 0 to the workload's size. The same on every run.
std::vector<std::int32_t> ragged_offsets(const Workload& workload);

}  // namespace warpfold::bench
