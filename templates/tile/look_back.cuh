// Radix-32 decoupled look-back.
//
// A tile publishes its total, the last tile of each 32 publishes theirs, and so on up. What
// precedes a tile is then at most 31 nodes a level, one for each unit of that digit of its
// position. The grouping depends on the position alone, never on timing.
//
// Each 64-bit word of a slot holds 32 bits of the state and the launch's tag. A word thus proves
// its own freshness: relaxed accesses are enough, and nothing is cleared between launches.
#pragma once

#include "tile/board_layout.cuh"
#include "warp.cuh"

namespace warpfold::device {

struct Ticket {
  u32 tile;
  u32 tag;
};

// Tiles are numbered by ticket because CUDA may start blocks in any order: a tile must never wait
// for one that has not started.
//
// The counter is (launches so far) << 32 | (tickets drawn). Whoever draws the last ticket opens the
// next launch, so a graph replays with no help from the host. Scratch starts as zeros, and the
// first tag is 1. runtime/cuda/scratch.h says why a tag that wraps never meets a stale slot.
WF_DEVICE Ticket draw_ticket(u64* scratch) {
  const u64 counter = atomic_add(scratch, 1);
  const Ticket ticket{static_cast<u32>(counter), static_cast<u32>(counter >> 32) + 1};
  if (ticket.tile == block_count() - 1) atomic_store(scratch, static_cast<u64>(ticket.tag) << 32);
  return ticket;
}

// One tile's view of its row's slots.
template <class Op>
class LookBack {
 public:
  using State = typename Op::State;

  // The tile is the `position`th of `tiles` in the order of the scan.
  WF_DEVICE LookBack(u64* scratch, u64 first_slot, u32 tag, u32 position, u32 tiles)
      : slots_(reinterpret_cast<Slot*>(scratch + kCounterWords) + first_slot),
        tag_(tag),
        position_(position),
        tiles_(tiles) {}

  [[nodiscard]] WF_DEVICE bool is_last() const { return position_ == tiles_ - 1; }

  // Goes up the levels with a whole warp. At each level that `wants(level)` picks, it waits for the
  // nodes before this tile in its group, and lane 0 calls `use(level, their total)`.
  //
  // One warp of the tile `publishes`: the `total` that its lane 0 holds, and then the total of each
  // group that the tile completes. It does so before any wait for a tile outside those groups, so
  // there is no chain from one group to the next.
  template <class Wants, class Use>
  WF_DEVICE void climb(bool publishes, State total, Wants wants, Use use) const {
    const u32 lane = lane_index();
    bool completes = publishes && !is_last();
    Slot* slots = slots_;
    u32 node = position_;
    u32 nodes = tiles_ - 1;
    WF_UNROLL(1)
    for (u32 level = 0; completes || node != 0; ++level) {
      if (completes && lane == 0) post(slots + node, total);
      const u32 digit = node % kWarpSize;
      completes = completes && digit == kWarpSize - 1;
      if (completes || wants(level)) {
        State before = Op::identity();
        if (lane < digit) before = await(slots + (node - digit + lane));
        before = warp_reduce<Op>(before);
        if (lane == 0 && completes) total = Op::combine(before, total);
        if (lane == 0 && wants(level)) use(level, before);
      }
      slots += nodes;
      node >>= kRadixBits;
      nodes >>= kRadixBits;
    }
  }

 private:
  static constexpr u32 kWords = Words<State>::kCount;
  // One access for the whole slot. Polling its words in turn cost a 64-bit scan a tenth of its
  // speed.
  using Slot = Pack<u64, kWords>;

  WF_DEVICE void post(Slot* slot, const State& value) const {
    const Words<State> bits = to_words(value);
    Slot words;
    WF_UNROLL(kWords)
    for (u32 i = 0; i < kWords; ++i) words.item[i] = static_cast<u64>(tag_) << 32 | bits.word[i];
    atomic_store(slot, words);
  }

  [[nodiscard]] WF_DEVICE State await(const Slot* slot) const {
    Words<State> bits;
    bool is_fresh;
    do {
      const Slot words = atomic_load(slot);
      is_fresh = true;
      WF_UNROLL(kWords)
      for (u32 i = 0; i < kWords; ++i) {
        bits.word[i] = static_cast<u32>(words.item[i]);
        if (static_cast<u32>(words.item[i] >> 32) == tag_) continue;
        is_fresh = false;
        expect_change(slot->item + i, words.item[i]);
      }
    } while (!is_fresh);
    return from_words(bits);
  }

  Slot* slots_;
  u32 tag_;
  u32 position_;
  u32 tiles_;
};

}  // namespace warpfold::device
