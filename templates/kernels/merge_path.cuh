// Shares ragged segments among warps.
//
// Picture the items and the segments' boundaries merged into one sequence, with boundary b just
// before item offsets[b], and so at place b + offsets[b]. Each warp takes an equal span of that
// sequence, whether it holds part of one huge segment or thousands of empty ones.
//
// The offsets are not trusted: each is clamped before it leads to an item, and so is each search's
// result. Unless a search is clamped, which is a fault itself, the spans take every boundary
// between them. So the kernel checks all offsets if each span checks those that it reads.
#pragma once

#include "arithmetic.cuh"
#include "kernels/arguments.cuh"

namespace warpfold::device {

template <class Offset>
class Boundaries {
 public:
  WF_DEVICE explicit Boundaries(const Arguments& arguments)
      : offsets_(static_cast<const Offset*>(arguments.segments.offsets)),
        count_(arguments.rows + 1),
        items_(arguments.size),
        port_(arguments.port) {}

  [[nodiscard]] WF_DEVICE const Offset* offsets() const { return offsets_; }
  [[nodiscard]] WF_DEVICE u64 count() const { return count_; }
  [[nodiscard]] WF_DEVICE u64 places() const { return count_ + items_; }

  // The item that the boundary stands before. A boundary that does not exist stands for the last.
  [[nodiscard]] WF_DEVICE u64 item(u64 boundary) const {
    return clamped<i64>(offsets_[smaller(boundary, count_ - 1)], 0, items_);
  }

  WF_DEVICE void require(bool holds, u64 boundary) const {
    if (!holds) report(port_, Fault::kBadOffset, boundary);
  }

  WF_DEVICE void check_segment(u64 segment) const {
    require(offsets_[segment] <= offsets_[segment + 1], segment + 1);
  }

  WF_DEVICE void check_ends() const {
    const bool starts_inside = offsets_[0] >= 0;
    require(starts_inside && offsets_[count_ - 1] <= static_cast<i64>(items_),
            starts_inside ? count_ - 1 : 0);
  }

  struct Span {
    u64 first_boundary;
    u64 first_item;
    u32 boundaries;
    u32 items;
    bool is_as_found;  // if not, the offsets are bad
  };

  // The segments around a span that has a boundary, numbered from the one that starts at its first.
  // There are many, so all arithmetic here is as narrow as it can be.
  class Nearby {
   public:
    WF_DEVICE Nearby(const Boundaries& all, const Span& span)
        : offsets_(all.offsets_ + span.first_boundary),
          first_(span.first_boundary == 0 ? 0 : -1),
          end_(
              static_cast<i32>(items_before(all.count_ - 1, span.first_boundary, span.boundaries))),
          low_(static_cast<Offset>(smaller<u64>(span.first_item, highest<Offset>()))),
          high_(
              static_cast<Offset>(smaller<u64>(span.first_item + span.items, highest<Offset>()))) {}

    [[nodiscard]] WF_DEVICE bool has(i32 segment) const {
      return segment >= first_ && segment < end_;
    }

    // Where the segment starts. For one that is not there, where some other does.
    [[nodiscard]] WF_DEVICE Offset offset(i32 segment) const {
      return offsets_[clamped(segment, first_, end_)];
    }

    // How many of the span's items come before it.
    [[nodiscard]] WF_DEVICE u32 place(Offset offset) const {
      return static_cast<u32>(clamped(offset, low_, high_) - low_);
    }

   private:
    const Offset* offsets_;
    i32 first_;
    i32 end_;
    Offset low_;
    Offset high_;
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
    const u64 found_low = low;
    const u64 found_high = high;
    low = clamped(low, first - smaller(first, items_), first);
    high = clamped(high, larger(low, end - smaller(end, items_)), low + length);
    const u32 boundaries = static_cast<u32>(high - low);
    return {low, first - low, boundaries, length - boundaries,
            low == found_low && high == found_high};
  }

 private:
  [[nodiscard]] WF_DEVICE bool precedes(u64 boundary, u64 place) const {
    const i64 offset = boundary < count_ ? offsets_[boundary] : 0;
    return boundary < count_ && offset < static_cast<i64>(place - boundary);
  }

  const Offset* offsets_;
  u64 count_;
  u64 items_;
  const FaultPort& port_;
};

}  // namespace warpfold::device
