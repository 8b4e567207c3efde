// Decoupled look-back over a tree.
//
// A tile publishes its total, the last tile of each group publishes the group's, and so on up. What
// precedes a tile is then a few nodes a level, one for each unit of that digit of its position. The
// grouping depends on the position alone, never on timing.
#pragma once

#include "tile/slot.cuh"
#include "warp.cuh"

namespace warpfold::device {

// A reader totals the nodes [first, end) of one group. The total is right where it `leads`.

// A whole warp, a node for each lane.
struct WarpReader {
  static WF_CONSTANT u32 kBits = kRadixBits;

  [[nodiscard]] WF_DEVICE static bool leads() { return lane_index() == 0; }

  template <class Op, class State>
  WF_DEVICE static State total(const Op& op, const Slot<State>* slots, u64 /*pitch*/, u32 first,
                               u32 end, u32 tag) {
    const u32 node = first + lane_index();
    State value = op.identity();
    if (node < end) value = slots[node].await(tag);
    return warp_reduce(op, value);
  }
};

// One thread, for one of `pitch` columns whose slots lie side by side.
struct ColumnReader {
  static WF_CONSTANT u32 kBits = kColumnRadixBits;

  [[nodiscard]] WF_DEVICE static bool leads() { return true; }

  template <class Op, class State>
  WF_DEVICE static State total(const Op& op, const Slot<State>* slots, u64 pitch, u32 first,
                               u32 end, u32 tag) {
    // As many at once as there are registers for.
    constexpr u32 kBatch = sizeof(State) <= 8 ? (1 << kBits) - 1 : sizeof(State) <= 16 ? 4 : 1;
    State value = op.identity();
    WF_UNROLL(1)
    for (; first < end; first += kBatch) {
      Slot<State> seen[kBatch] = {};
      WF_UNROLL(kBatch)
      for (u32 i = 0; i < kBatch; ++i) {
        if (first + i < end) seen[i] = slots[(first + i) * pitch].peek();
      }
      WF_UNROLL(kBatch)
      for (u32 i = 0; i < kBatch; ++i) {
        if (first + i >= end) continue;
        const Slot<State>& slot = slots[(first + i) * pitch];
        State node;
        if (!slot.take(seen[i], tag, node)) node = slot.await(tag);
        value = op.combine(value, node);
      }
    }
    return value;
  }
};

// One tile's view of its row's slots.
template <class Op, class Reader = WarpReader>
class LookBack {
 public:
  using State = typename Op::State;

  // The tile is the `position`th of `tiles` in the order of the scan.
  WF_DEVICE LookBack(const Op& op, void* scratch, u64 first_slot, u32 tag, u32 position, u32 tiles,
                     u32 pitch = 1)
      : op_(op),
        slots_(reinterpret_cast<Slot<State>*>(static_cast<u64*>(scratch) + kCounterWords) +
               first_slot),
        pitch_(pitch),
        tag_(tag),
        position_(position),
        tiles_(tiles) {}

  [[nodiscard]] WF_DEVICE u32 position() const { return position_; }
  [[nodiscard]] WF_DEVICE bool is_last() const { return position_ == tiles_ - 1; }

  // Waits until the tile that far before this one, if there is one, has published its total.
  WF_DEVICE void await_tile_before(u32 distance) const {
    if (position_ >= distance)
      static_cast<void>(slots_[(position_ - distance) * pitch_].await(tag_));
  }

  // Goes up the levels. At each that `wants(level)` picks, it waits for the nodes before this tile
  // in its group, and calls `use(level, their total)`.
  //
  // One reader of the tile `publishes`: the `total` that it holds, and then the total of each group
  // that the tile completes. It does so before any wait for a tile outside those groups, so there
  // is no chain from one group to the next.
  //
  // Nodes that end before the tile at `since` are left out, which is how a segment starts afresh.
  template <class Wants, class Use>
  WF_DEVICE void climb(bool publishes, State total, Wants wants, Use use, u32 since = 0) const {
    bool completes = publishes && !is_last();
    Slot<State>* slots = slots_;
    u32 node = position_;
    u32 nodes = tiles_ - 1;
    WF_UNROLL(1)
    for (u32 level = 0; completes || node > since; ++level) {
      if (completes && Reader::leads()) slots[node * pitch_].post(total, tag_);
      completes = completes && (node & kLastDigit) == kLastDigit;
      if (completes || wants(level)) {
        const State before =
            Reader::total(op_, slots, pitch_, larger(node & ~kLastDigit, since), node, tag_);
        if (Reader::leads() && completes) total = op_.combine(before, total);
        if (Reader::leads() && wants(level)) use(level, before);
      }
      slots += nodes * pitch_;
      node >>= Reader::kBits;
      nodes >>= Reader::kBits;
      since >>= Reader::kBits;
    }
  }

  WF_DEVICE void publish(const State& total, u32 since = 0) const {
    climb(
        true, total, [](u32 /*level*/) { return false; }, [](u32 /*level*/, const State&) {},
        since);
  }

  // For a row that leaves its upper levels unused: one thread posts the tile's total, and a reader
  // totals the earlier tiles of the group that starts at `first`.
  WF_DEVICE void publish_own(const State& total) const {
    if (!is_last()) slots_[position_ * pitch_].post(total, tag_);
  }
  [[nodiscard]] WF_DEVICE State total_of_tiles(u32 first) const {
    return Reader::total(op_, slots_, pitch_, first, smaller(first + kLastDigit + 1, position_),
                         tag_);
  }

  // What climb gives at one level. Lanes that ask for different levels wait side by side.
  [[nodiscard]] WF_DEVICE State total_at(u32 level) const {
    u32 slots_below = 0;
    u32 node = position_;
    WF_UNROLL(1)
    for (u32 nodes = tiles_ - 1; level != 0; --level) {
      slots_below += nodes;
      node >>= Reader::kBits;
      nodes >>= Reader::kBits;
    }
    return Reader::total(op_, slots_ + slots_below * pitch_, pitch_, node & ~kLastDigit, node,
                         tag_);
  }

 private:
  static WF_CONSTANT u32 kLastDigit = (1 << Reader::kBits) - 1;

  const Op& op_;
  Slot<State>* slots_;
  u64 pitch_;
  u32 tag_;
  u32 position_;
  u32 tiles_;
};

}  // namespace warpfold::device
