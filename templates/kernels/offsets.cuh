// The boundaries of one line, from a contiguous array of offsets. Each is clamped before it leads
// to an item.
#pragma once

#include "arithmetic.cuh"
#include "kernels/merge_path.cuh"

namespace warpfold::device {

template <class Offset>
class Offsets {
 public:
  WF_DEVICE explicit Offsets(const Arguments& arguments)
      : offsets_(static_cast<const Offset*>(arguments.segments.offsets)),
        count_(arguments.rows + 1),
        items_(arguments.size),
        port_(arguments.port) {}

  [[nodiscard]] WF_DEVICE const Offset* offsets() const { return offsets_; }
  [[nodiscard]] WF_DEVICE u64 count() const { return count_; }
  [[nodiscard]] WF_DEVICE u64 items() const { return items_; }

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
    const bool starts_inside = static_cast<i64>(offsets_[0]) >= 0;
    require(starts_inside && offsets_[count_ - 1] <= static_cast<i64>(items_),
            starts_inside ? count_ - 1 : 0);
  }

  // The segments around a span that has a boundary, numbered from the one that starts at its first.
  // There are many, so all arithmetic here is as narrow as it can be.
  class Nearby {
   public:
    WF_DEVICE Nearby(const Offsets& all, const MergeSpan& span)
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

  [[nodiscard]] WF_DEVICE bool precedes(u64 boundary, u64 place) const {
    const i64 offset = boundary < count_ ? offsets_[boundary] : 0;
    return boundary < count_ && offset < static_cast<i64>(place - boundary);
  }

 private:
  const Offset* offsets_;
  u64 count_;
  u64 items_;
  const FaultPort& port_;
};

}  // namespace warpfold::device
