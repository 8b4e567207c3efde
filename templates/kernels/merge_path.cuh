// Shares ragged segments among warps or tiles.
//
// Picture the items and the segments' boundaries merged into one sequence, with boundary b just
// before item offsets[b], and so at place b + offsets[b]. Each warp or tile takes an equal span of
// that sequence, whether it holds part of one huge segment or thousands of empty ones.
//
// The offsets are not trusted, so each search's result is clamped. Unless that changes it, which is
// a fault itself, the spans take every boundary between them. So a kernel checks all offsets if
// each span checks those that it reads.
#pragma once

#include "kernels/arguments.cuh"
#include "thread/thread.cuh"

namespace warpfold::device {

struct MergeSpan {
  u64 first_boundary;
  u64 first_item;
  u32 boundaries;
  u32 items;
  bool is_as_found;  // if not, the offsets are bad
};

// What the places [first, first + length) hold. The whole warp searches, for both ends at once.
// The probes lie on a fixed grid, so that those of the early rounds stay in the caches.
//
// `all` has the `count()` of boundaries and of `items()`, and says if a boundary `precedes` a
// place.
template <class Boundaries>
WF_DEVICE MergeSpan find_span(const Boundaries& all, u64 first, u32 length, u32 top_shift) {
  const u64 items = all.items();
  const u64 places = all.count() + items;
  first = smaller(first, places);
  length = items_before(places, first, length);
  const u64 end = first + length;
  u64 low = 0;
  u64 high = 0;
  WF_UNROLL(1)
  for (i32 shift = static_cast<i32>(top_shift); shift >= 0; shift -= kRadixBits) {
    const u64 reach = (static_cast<u64>(lane_index() + 1) << shift) - 1;
    const bool low_is_before = all.precedes(low + reach, first);
    const bool high_is_before = all.precedes(high + reach, end);
    low += static_cast<u64>(count_ones(ballot(low_is_before))) << shift;
    high += static_cast<u64>(count_ones(ballot(high_is_before))) << shift;
  }
  const u64 found_low = low;
  const u64 found_high = high;
  low = clamped(low, first - smaller(first, items), first);
  high = clamped(high, larger(low, end - smaller(end, items)), low + length);
  const u32 boundaries = static_cast<u32>(high - low);
  return {low, first - low, boundaries, length - boundaries,
          low == found_low && high == found_high};
}

}  // namespace warpfold::device
