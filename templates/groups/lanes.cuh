// Groups within one warp: tiles, and the lanes that run together.
#pragma once

#include "groups/group.cuh"
#include "groups/leavers.cuh"
#include "warp.cuh"

namespace warpfold::device {

WF_DEVICE u32 low_bits(u32 count) { return count >= kWarpSize ? kAllLanes : (1U << count) - 1; }

WF_DEVICE u32 votes_among(bool vote, u32 lanes) {
  return are_lanes_whole(lanes) ? ballot_among(vote, lanes) & lanes : u32{vote} << lane_index();
}

namespace exposed {

// Neighbouring lanes.
struct LaneRun {
  [[nodiscard]] WF_DEVICE u32 mask() const { return low_bits(count) << first; }
  [[nodiscard]] WF_DEVICE u32 size() const { return count; }
  [[nodiscard]] WF_DEVICE u32 rank() const { return lane_index() - first; }
  [[nodiscard]] WF_DEVICE u32 lane_of(u32 rank) const { return first + rank; }
  [[nodiscard]] WF_DEVICE u32 by_rank(u32 by_lane) const { return (by_lane & mask()) >> first; }

  u32 first;
  u32 count;
};

// Any lanes.
struct LaneSet {
  [[nodiscard]] WF_DEVICE u32 mask() const { return lanes; }
  [[nodiscard]] WF_DEVICE u32 size() const { return count_ones(lanes); }
  [[nodiscard]] WF_DEVICE u32 rank() const { return count_ones(lanes & low_bits(lane_index())); }

  // The last lane that has no more than `rank` members below it.
  [[nodiscard]] WF_DEVICE u32 lane_of(u32 rank) const {
    u32 lane = 0;
    WF_UNROLL(5)
    for (u32 step = kWarpSize / 2; step != 0; step /= 2) {
      if (count_ones(lanes & low_bits(lane + step)) <= rank) lane += step;
    }
    return lane;
  }

  [[nodiscard]] WF_DEVICE u32 by_rank(u32 by_lane) const {
    u32 bits = 0;
    for (by_lane &= lanes; by_lane != 0; by_lane &= by_lane - 1) {
      bits |= 1U << count_ones(lanes & low_bits(lowest_one(by_lane)));
    }
    return bits;
  }

  u32 lanes;
};

template <class Members>
class LaneGroup : public Group<LaneGroup<Members>> {
 public:
  WF_DEVICE explicit LaneGroup(Members members) : members_(members) {}

  [[nodiscard]] WF_DEVICE u32 rank() const { return members_.rank(); }
  [[nodiscard]] WF_DEVICE u32 size() const { return members_.size(); }
  [[nodiscard]] WF_DEVICE u32 mask() const { return members_.mask(); }

  WF_DEVICE void sync() const {
    if (is_whole()) sync_lanes(mask());
  }

  // Lanes have no way to arrive without waiting.
  [[nodiscard]] WF_DEVICE Arrival arrive() const { return sync(), Arrival{}; }
  WF_DEVICE void wait(Arrival /*arrival*/) const {}

  // A thread whose source is outside the group keeps its own value.
  template <class T>
  [[nodiscard]] WF_DEVICE T shuffle(const T& value, u32 source) const {
    return is_whole() ? fetch(value, source) : value;
  }
  template <class T>
  [[nodiscard]] WF_DEVICE T shuffle_up(const T& value, u32 by) const {
    return shuffle(value, rank() - smaller(by, kWarpSize));
  }
  template <class T>
  [[nodiscard]] WF_DEVICE T shuffle_down(const T& value, u32 by) const {
    return shuffle(value, rank() + smaller(by, kWarpSize));
  }

  // Bit n is the vote of rank n.
  [[nodiscard]] WF_DEVICE u32 ballot(bool vote) const {
    return members_.by_rank(votes_among(vote, mask()));
  }
  [[nodiscard]] WF_DEVICE u32 count(bool vote) const {
    return count_ones(votes_among(vote, mask()));
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE T scan_through(const Op& op, const T& value) const {
    return is_whole() ? warp_inclusive_scan(op, value, Lanes{*this}) : value;
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE Scanned<T> scan_all(const Op& op, const T& value) const {
    if (!is_whole()) return {value, value};
    const T through = warp_inclusive_scan(op, value, Lanes{*this});
    return {fetch(through, rank() - 1), fetch(through, size() - 1)};
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE T reduce_into_first(const Op& op, const T& value) const {
    return is_whole() ? warp_reduce(op, value, Lanes{*this}) : value;
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE T reduce_all(const Op& op, const T& value) const {
    return is_whole() ? fetch(warp_reduce(op, value, Lanes{*this}), 0) : value;
  }

 private:
  [[nodiscard]] WF_DEVICE bool is_whole() const { return are_lanes_whole(mask()); }

  template <class T>
  [[nodiscard]] WF_DEVICE T fetch(const T& value, u32 source) const {
    const u32 lane = source < size() ? members_.lane_of(source) : lane_index();
    return shuffle_each_word<shuffle_word_among>(value, lane, mask());
  }

  // The group as warp.cuh sees it.
  struct Lanes {
    WF_DEVICE operator u32() const { return group.size(); }
    WF_DEVICE friend u32 rank_in(Lanes lanes) { return lanes.group.rank(); }
    template <class T>
    WF_DEVICE friend T shuffle_up(const T& value, u32 by, Lanes lanes) {
      return lanes.fetch(value, lanes.group.rank() - by);
    }
    template <class T>
    WF_DEVICE friend T shuffle_down(const T& value, u32 by, Lanes lanes) {
      return lanes.fetch(value, lanes.group.rank() + by);
    }

    template <class T>
    [[nodiscard]] WF_DEVICE T fetch(const T& value, u32 source) const {
      return group.fetch(value, source);
    }

    const LaneGroup& group;
  };

  Members members_;
};

}  // namespace exposed

using WarpTile = LaneGroup<LaneRun>;
using CoalescedGroup = LaneGroup<LaneSet>;

// Of the block's first `threads` threads, cut into runs of `width`, this thread's run.
WF_DEVICE WarpTile tile_among(u32 threads, u32 width) {
  const u32 first = thread_index() / width * width;
  return WarpTile(
      {first % kWarpSize, threads % width == 0 ? width : smaller(threads - first, width)});
}

// The block's last tile may be short.
template <u32 Width>
WF_DEVICE WarpTile this_tile() {
  static_assert(Width != 0 && kWarpSize % Width == 0, "a tile has 1, 2, 4, 8, 16 or 32 lanes");
  return tile_among(kBlockThreads, Width);
}

WF_DEVICE WarpTile this_warp() { return this_tile<kWarpSize>(); }

// The lanes that happen to make this call together.
WF_ALWAYS_INLINE CoalescedGroup coalesced_lanes() { return CoalescedGroup({active_lanes()}); }

// The lanes of `group` whose `side` is this thread's. Unlike a branch, it depends on no timing.
template <class Members>
WF_DEVICE CoalescedGroup split(const LaneGroup<Members>& group, bool side) {
  const u32 chosen = votes_among(side, group.mask());
  return CoalescedGroup({(side ? chosen : ~chosen) & group.mask()});
}

}  // namespace warpfold::device
