// Which items of an array are combined with each other.
#pragma once

#include <warpfold/export.h>
#include <warpfold/view.h>

#include <optional>

namespace warpfold {

namespace detail {

// Which axes a row runs along, and how that line is cut.
struct PartitionParts {
  std::optional<Dims> axes = {};
  std::optional<std::int64_t> block_size = {};
  std::optional<View> boundaries = {};
  bool has_flags = false;  // or else those are offsets
  bool checks_offsets = false;
};

}  // namespace detail

// Set the fields by name, in order: later releases will add more.
struct SegmentOptions {
  // Throw before anything is written, unless the offsets are in range and never decrease. To see
  // them the call waits for the stream, so it cannot be captured in a graph.
  bool check = false;
};

// By default all items are combined, in row-major order.
class Partition {
 public:
  Partition() = default;

  // For the library's own use.
  explicit Partition(const detail::PartitionParts& parts) : parts_(parts) {}
  [[nodiscard]] const detail::PartitionParts& parts() const noexcept { return parts_; }

 private:
  detail::PartitionParts parts_;
};

// Several axes at once, whose items are combined in row-major order. Negative indices
// count from the end. With none, as in NumPy, each item stands alone.
inline Partition axes(const Dims& indices) { return Partition({.axes = indices}); }

template <Integer Index>
Partition axis(Index index) {
  return axes({index});
}

// Consecutive runs of `size` items, in row-major order. The last may be short.
template <Integer Size>
Partition blocks(Size size) {
  return Partition({.block_size = static_cast<std::int64_t>(size)});
}

// Segment s is the items from offsets[s] up to offsets[s + 1], in row-major order. The offsets are
// n + 1 contiguous i32 or i64 in device memory. Items outside every segment are ignored, and a scan
// writes nothing for them. The kernel checks the offsets as it reads them. If they decrease or are
// out of range, the first call on that stream after the kernel has finished throws.
inline Partition segments(const View& offsets, const SegmentOptions& options = {}) {
  return Partition({.boundaries = offsets, .checks_offsets = options.check});
}

// For a scan: a segment starts at the first item, and at each whose flag is not zero. The flags are
// bool, i8 or u8, in device memory, in the shape of the inputs.
inline Partition head_flags(const View& flags) {
  return Partition({.boundaries = flags, .has_flags = true});
}

// The shape of the result of reducing an array of `shape`: no dimensions if flat, the other axes
// for axes(), and the number of blocks or segments. A reduce also takes an output that keeps the
// reduced axes with an extent of 1.
[[nodiscard]] WARPFOLD_API Dims reduced_shape(const Dims& shape, const Partition& over);

}  // namespace warpfold
