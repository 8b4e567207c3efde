// The block as a group, and what any group of several warps is built from.
#pragma once

#include "groups/block_barriers.cuh"
#include "groups/lanes.cuh"
#include "thread/atomics.cuh"

namespace warpfold::device {

inline constexpr u32 kBlockWarps = (kBlockThreads + kWarpSize - 1) / kWarpSize;

// A barrier in shared memory for the block's first `threads` threads, which may be any number and
// may change between uses. It starts as zero.
//
// The warps' arrivals add up to the top bit, so it flips when the last has come, and the rest is
// zero again. It cannot flip back before each warp has seen that and arrived once more.
class SharedBarrier {
 public:
  WF_DEVICE Arrival arrive(u32 threads) {
    const WarpTile warp = tile_among(threads, kWarpSize);
    u32 old = 0;
    warp.sync();
    if (warp.is_first()) {
      fence_block();
      old = atomic_add(&word_, warp_index() == 0 ? kPhase - (threads - 1) / kWarpSize : 1);
    }
    return {warp.shuffle(old, 0)};
  }

  WF_DEVICE void wait(Arrival arrival) const {
    atomic_wait(&word_, [&](u32 word) { return ((word ^ arrival.mark) & kPhase) != 0; });
    fence_block();
  }

  WF_DEVICE void clear() { word_ = 0; }

 private:
  static constexpr u32 kPhase = 1U << 31;

  u32 word_;
};

WF_DEVICE SharedBarrier& block_barrier() { return shared_object<SharedBarrier>(0); }

template <class T>
struct WarpTotals {
  T total[kBlockWarps];
  T through[kBlockWarps];
};

// For a group of the block's first threads. The next call may follow at once: each array is written
// only after a sync that comes after all its reads.
template <bool WantsBefore, class Warps, class Op, class T>
WF_DEVICE Scanned<T> scan_warps(const Warps& group, const Op& op, const T& value) {
  const WarpTile warp = tile_among(group.size(), kWarpSize);
  Scanned<T> own{value, value};
  if constexpr (WantsBefore) {
    own = warp.scan_all(op, value);
  } else {
    own.total = warp.reduce_all(op, value);
  }
  const u32 warps = (group.size() + kWarpSize - 1) / kWarpSize;
  if (warps == 1) return own;

  auto& board = shared_object<WarpTotals<T>>(0);
  if (warp.is_first()) board.total[warp_index()] = own.total;
  group.sync();
  if (thread_index() < warps) {
    const u32 rank = thread_index();
    board.through[rank] = WarpTile({0, warps}).scan_through(op, board.total[rank]);
  }
  group.sync();
  if (WantsBefore && warp_index() != 0) {
    const T earlier = board.through[warp_index() - 1];
    own.before = warp.is_first() ? earlier : op.combine(earlier, own.before);
  }
  return {own.before, board.through[warps - 1]};
}

namespace exposed {

class Block : public Group<Block> {
 public:
  [[nodiscard]] WF_DEVICE u32 rank() const { return thread_index(); }
  [[nodiscard]] WF_DEVICE u32 size() const { return kBlockThreads; }

  WF_DEVICE void sync() const { for_users::sync_block(); }

  [[nodiscard]] WF_DEVICE Arrival arrive() const {
    return is_block_whole() ? block_barrier().arrive(kBlockThreads) : Arrival{kNoArrival};
  }

  WF_DEVICE void wait(Arrival arrival) const {
    if (arrival.mark != kNoArrival) block_barrier().wait(arrival);
  }

  [[nodiscard]] WF_DEVICE u32 count(bool vote) const { return for_users::sync_block_count(vote); }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE Scanned<T> scan_all(const Op& op, const T& value) const {
    return is_block_whole() ? scan_warps<true>(*this, op, value) : Scanned<T>{value, value};
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE T reduce_all(const Op& op, const T& value) const {
    return is_block_whole() ? scan_warps<false>(*this, op, value).total : value;
  }

 private:
  static constexpr u64 kNoArrival = ~u64{0};
};

}  // namespace exposed

WF_DEVICE Block this_block() { return Block(); }

// The first warp, all of which shuffles, though only its first `count` lanes hold a value. A mask
// that is a constant spares each shuffle a test for divergence.
struct FirstLanes {
  static constexpr u32 kLanes = kBlockThreads < kWarpSize ? kBlockThreads : kWarpSize;

  [[nodiscard]] WF_DEVICE u32 mask() const { return low_bits(kLanes); }
  [[nodiscard]] WF_DEVICE u32 size() const { return count; }
  [[nodiscard]] WF_DEVICE u32 rank() const { return thread_index(); }
  [[nodiscard]] WF_DEVICE u32 lane_of(u32 rank) const { return rank; }

  u32 count;
};

// The block's total, in its first thread only, with one sync. Another must come before the next
// call.
template <class Op, class T>
WF_DEVICE T reduce_into_first_thread(const Op& op, const T& value) {
  T total = this_warp().reduce_into_first(op, value);
  if constexpr (kBlockWarps > 1) {
    auto& totals = shared_object<T[kBlockWarps]>(FirstLanes{});
    if (lane_index() == 0) totals[warp_index()] = total;
    sync_block();
    if (warp_index() == 0) {
      total = LaneGroup(FirstLanes{kBlockWarps})
                  .reduce_into_first(op, totals[smaller(thread_index(), kBlockWarps - 1)]);
    }
  }
  return total;
}

// The total of `total_of(0)` to `total_of(count - 1)`, which are at least one, in the first thread.
// The block's first warp calls it. How they are grouped depends on `count` and the block's size.
template <class Op, class TotalOf>
WF_DEVICE auto fold_in_first_warp(const Op& op, u32 count, TotalOf total_of) {
  const u32 each = (count + FirstLanes::kLanes - 1) / FirstLanes::kLanes;
  const u32 first = thread_index() * each;
  const u32 end = smaller(first + each, count);

  // A batch's loads are in flight together, so up to 160 blocks cost one trip to L2.
  using Total = decltype(total_of(0));
  constexpr u32 kBatch = sizeof(Total) <= 16 ? 5 : 1;
  Total total{};
  u32 next = first;
  WF_UNROLL(1)
  do {
    Total batch[kBatch];
    WF_UNROLL(kBatch)
    for (u32 i = 0; i < kBatch; ++i) batch[i] = total_of(smaller(next + i, end - 1));
    WF_UNROLL(kBatch)
    for (u32 i = 0; i < kBatch; ++i) {
      if (next + i < end) total = next + i == first ? batch[i] : op.combine(total, batch[i]);
    }
    next += kBatch;
  } while (next < end);
  const u32 lanes = count_ones(ballot_among(first < count, FirstLanes{}.mask()));
  return LaneGroup(FirstLanes{lanes}).reduce_into_first(op, total);
}

// Extends `own`, a scan of this block, over `blocks` blocks of which this is number `block`.
template <class Op, class T, class TotalOf>
WF_DEVICE Scanned<T> scan_blocks(const Op& op, const Scanned<T>& own, bool wants_before, u32 block,
                                 u32 blocks, TotalOf total_of) {
  Scanned<T>& shared = shared_object<Scanned<T>>(0);
  const bool has_earlier = wants_before && block != 0;
  if (warp_index() == 0) {
    const T total = fold_in_first_warp(op, blocks, total_of);
    const T before = has_earlier ? fold_in_first_warp(op, block, total_of) : total;
    if (thread_index() == 0) shared = {before, total};
  }
  sync_block();
  if (!has_earlier) return {own.before, shared.total};
  return {thread_index() == 0 ? shared.before : op.combine(shared.before, own.before),
          shared.total};
}

}  // namespace warpfold::device
