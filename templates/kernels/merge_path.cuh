// Shares ragged segments among warps.
//
// Picture the items and the segments' boundaries merged into one sequence, with boundary b just
// before item offsets[b], and so at place b + offsets[b]. Each warp takes an equal span of that
// sequence, whether it holds part of one huge segment or thousands of empty ones.
//
// The offsets are not trusted: each is clamped before it is used, and so is each search's result.
#pragma once

#include "kernels/arguments.cuh"
#include "thread/thread.cuh"

namespace warpfold::device {

template <class Offset>
class Boundaries {
 public:
  WF_DEVICE explicit Boundaries(const Arguments& arguments)
      : offsets_(static_cast<const Offset*>(arguments.segments.offsets)),
        count_(arguments.rows + 1),
        items_(arguments.size) {}

  [[nodiscard]] WF_DEVICE const Offset* offsets() const { return offsets_; }
  [[nodiscard]] WF_DEVICE u64 count() const { return count_; }
  [[nodiscard]] WF_DEVICE u64 places() const { return count_ + items_; }

  // The item that the boundary stands before. A boundary that does not exist stands for the last.
  [[nodiscard]] WF_DEVICE u64 item(u64 boundary) const {
    return clamped<i64>(offsets_[smaller(boundary, count_ - 1)], 0, items_);
  }

  struct Span {
    u64 first_boundary;
    u64 first_item;
    u32 boundaries;
    u32 items;
  };

  // What the places [first, first + length) hold. The whole warp searches, for both ends at once.
  // The probes lie on a fixed grid, so that those of the early rounds stay in the caches.
  [[nodiscard]] WF_DEVICE Span span(u64 first, u32 length, u32 top_shift) const {
    first = smaller(first, places());
    length = items_before(places(), first, length);
    const u64 end = first + length;
    u64 low = 0;
    u64 high = 0;
    WF_UNROLL(1)
    for (i32 shift = static_cast<i32>(top_shift); shift >= 0; shift -= kRadixBits) {
      const u64 reach = (static_cast<u64>(lane_index() + 1) << shift) - 1;
      const bool low_is_before = precedes(low + reach, first);
      const bool high_is_before = precedes(high + reach, end);
      low += static_cast<u64>(count_ones(ballot(low_is_before))) << shift;
      high += static_cast<u64>(count_ones(ballot(high_is_before))) << shift;
    }
    low = clamped(low, first - smaller(first, items_), first);
    high = clamped(high, larger(low, end - smaller(end, items_)), low + length);
    const u32 boundaries = static_cast<u32>(high - low);
    return {low, first - low, boundaries, length - boundaries};
  }

 private:
  [[nodiscard]] WF_DEVICE bool precedes(u64 boundary, u64 place) const {
    const u64 own_place = boundary + item(boundary);
    return boundary < count_ && own_place < place;
  }

  const Offset* offsets_;
  u64 count_;
  u64 items_;
};

}  // namespace warpfold::device
