// Which items of an array are combined with each other.
#pragma once

#include <warpfold/export.h>
#include <warpfold/view.h>

#include <optional>

namespace warpfold {

namespace detail {

// Which axes a row runs along, and how that line is cut.
struct PartitionParts {
  enum class Marks : std::uint8_t { kOffsets, kFlags, kKeys };

  std::optional<Dims> axes = {};
  std::optional<std::int64_t> block_size = {};
  std::optional<View> boundaries = {};
  std::optional<View> ends = {};  // with them, the boundaries are the segments' begins
  Marks marks = Marks::kOffsets;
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

  // Cuts each line along that axis, and not the flattened array. Offsets, flags and keys lie along
  // their own last axis. Any others broadcast to the axes before this one. Flags and keys may also
  // have the inputs' shape.
  template <Integer Index>
  [[nodiscard]] Partition along(Index axis) const {
    Partition cut = *this;
    cut.parts_.axes = Dims{axis};
    return cut;
  }

  // For the library's own use.
  [[nodiscard]] detail::PartitionParts& parts() noexcept { return parts_; }
  [[nodiscard]] const detail::PartitionParts& parts() const noexcept { return parts_; }

 private:
  detail::PartitionParts parts_;
};

// Several axes at once, whose items are combined in row-major order. Negative indices
// count from the end. With none, as in NumPy, each item stands alone.
inline Partition axes(const Dims& indices) {
  Partition made;
  made.parts().axes = indices;
  return made;
}

template <Integer Index>
Partition axis(Index index) {
  return axes({index});
}

// Consecutive runs of `size` items, in row-major order. The last may be short.
template <Integer Size>
Partition blocks(Size size) {
  Partition made;
  made.parts().block_size = static_cast<std::int64_t>(size);
  return made;
}

// Segment s is the items from offsets[s] up to offsets[s + 1], in row-major order. The offsets are
// n + 1 integers in device memory. Items outside every segment are ignored, and a scan
// writes nothing for them. The kernel checks the offsets as it reads them. If they decrease or are
// out of range, the first call on that stream after the kernel has finished throws.
inline Partition segments(const View& offsets, const SegmentOptions& options = {}) {
  Partition made;
  made.parts().boundaries = offsets;
  made.parts().checks_offsets = options.check;
  return made;
}

// Segment s is the items from begins[s] up to ends[s]. It must not begin before the last one's end.
inline Partition segments(const View& begins, const View& ends,
                          const SegmentOptions& options = {}) {
  Partition made = segments(begins, options);
  made.parts().ends = ends;
  return made;
}

// For a scan: a segment starts at the first item, and at each whose flag is not zero. The flags are
// bool, i8 or u8, in device memory, in the shape of the inputs.
inline Partition head_flags(const View& flags) {
  Partition made = segments(flags);
  made.parts().marks = detail::PartitionParts::Marks::kFlags;
  return made;
}

// Each run of equal keys is a segment. The keys are of any type, in device memory, in the shape of
// the inputs. A NaN equals no key. For a reduce, see Engine::reduce_by_key.
inline Partition by_key(const View& keys) {
  Partition made = segments(keys);
  made.parts().marks = detail::PartitionParts::Marks::kKeys;
  return made;
}

// The shape of the result of reducing an array of `shape`: no dimensions if flat, the other axes
// for axes(), and the number of blocks or segments, which along an axis replaces that axis's
// extent. A reduce also takes an output that keeps the
// reduced axes with an extent of 1.
[[nodiscard]] WARPFOLD_API Dims reduced_shape(const Dims& shape, const Partition& over);

}  // namespace warpfold
