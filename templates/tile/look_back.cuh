// Decoupled look-back over a tree.
//
// A tile publishes its total, the last tile of each group publishes the group's, and so on up. What
// precedes a tile is then a few nodes a level, one for each unit of that digit of its position. The
// grouping depends on the position alone, never on timing.
#pragma once

#include "tile/prefix.cuh"
#include "tile/slot.cuh"

namespace warpfold::device {

// A reader totals the nodes [first, end) of one group. The total is right where it `leads`.

// A whole warp, a node for each lane.
struct WarpReader {
  static WF_CONSTANT u32 kBits = kRadixBits;
  static WF_CONSTANT u32 kTopLevel = kMaxLevels - 1;
  static WF_CONSTANT bool kOneSlotEach = false;

  [[nodiscard]] WF_DEVICE static bool leads() { return lane_index() == 0; }

  template <class Op, class State>
  WF_DEVICE static State total(const Op& op, const Slot<State>* slots, u64 /*pitch*/, u32 first,
                               u32 end, u32 tag, const Arguments& arguments) {
    State total = op.identity();
    WF_UNROLL(1)
    for (; first < end; first += kWarpSize) {
      const State node = node_of_lane(op, slots, first, end, tag, arguments);
      if constexpr (Op::kNests) {
        total = fold_lanes<true>(op, total, node, {0, smaller(end - first, kWarpSize)});
      } else {
        total = op.combine(total, warp_reduce(op, node));
      }
    }
    return total;
  }

  template <class Op, class State>
  WF_DEVICE static State node_of_lane(const Op& op, const Slot<State>* slots, u32 first, u32 end,
                                      u32 tag, const Arguments& arguments) {
    State value = op.identity();
    if (first + lane_index() < end) value = slots[first + lane_index()].await(tag, arguments);
    // Lanes stop polling at different times.
    sync_warp();
    return value;
  }
};

// One thread, for one of `pitch` columns whose slots lie side by side.
struct ColumnReader {
  static WF_CONSTANT u32 kBits = kColumnRadixBits;
  static WF_CONSTANT u32 kTopLevel = ~0U;
  // A group's last node is read only as part of the group, so the group takes over its slot.
  static WF_CONSTANT bool kOneSlotEach = true;

  [[nodiscard]] WF_DEVICE static bool leads() { return true; }

  template <class Op, class State>
  WF_DEVICE static State total(const Op& op, const Slot<State>* slots, u64 pitch, u32 first,
                               u32 end, u32 tag, const Arguments& arguments) {
    State value = op.identity();
    await_each(slots, pitch, first, end, tag, arguments,
               [&](const State& node) { value = op.combine(value, node); });
    return value;
  }
};

// One tile's view of its row's slots.
template <class Op, class Reader = WarpReader>
class LookBack {
 public:
  using State = typename Op::State;

  // The tile is the `position`th of `tiles` in the order of the scan.
  WF_DEVICE LookBack(const Op& op, const Arguments& arguments, u64 first_slot, u32 tag,
                     u32 position, u32 tiles, u32 pitch = 1)
      : op_(op),
        arguments_(arguments),
        slots_(first_slot_of<State>(arguments) + first_slot),
        pitch_(pitch),
        tag_(tag),
        position_(position),
        tiles_(tiles) {}

  [[nodiscard]] WF_DEVICE u32 position() const { return position_; }
  [[nodiscard]] WF_DEVICE bool is_last() const { return position_ == tiles_ - 1; }
  [[nodiscard]] WF_DEVICE bool is_alone() const { return tiles_ == 1; }

  // Gives the tile that far before this one, if there is one, time to publish its total.
  WF_DEVICE void pace_behind(u32 distance) const {
    if (position_ >= distance) slots_[(position_ - distance) * pitch_].linger(tag_);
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
    Level at = lowest_level();
    WF_UNROLL(1)
    for (u32 level = 0; completes || at.node > since; ++level) {
      const bool is_top = level == Reader::kTopLevel;
      const bool ends_group = !is_top && (at.node & kLastDigit) == kLastDigit;
      if (completes && Reader::leads() && !(Reader::kOneSlotEach && ends_group)) {
        at.slots[at.node * at.pitch].post(total, tag_);
      }
      completes = completes && ends_group;
      if (completes || wants(level)) {
        const State before = total_from(is_top ? since : larger(at.node & ~kLastDigit, since), at);
        if (Reader::leads() && completes) total = op_.combine(before, total);
        if (Reader::leads() && wants(level)) use(level, before);
      }
      if (is_top) break;
      at.rise();
      since >>= Reader::kBits;
    }
  }

  WF_DEVICE void publish(const State& total, u32 since = 0) const {
    climb(
        true, total, [](u32 /*level*/) { return false; }, [](u32 /*level*/, const State&) {},
        since);
  }

  // For a row that leaves its upper levels unused: one thread posts the tile's total, and a warp
  // totals the earlier tiles of the group that starts at `first`.
  WF_DEVICE void publish_own(const State& total) const {
    if (!is_last()) slots_[position_ * pitch_].post(total, tag_);
  }
  [[nodiscard]] WF_DEVICE State total_of_tiles(u32 first) const {
    if (first >= position_) return op_.identity();
    const State node = WarpReader::node_of_lane(op_, slots_, first, position_, tag_, arguments_);
    if constexpr (Op::kNests) {
      return fold_lanes<true>(op_, op_.identity(), node,
                              {0, smaller(position_ - first, kWarpSize)});
    } else {
      return warp_reduce(op_, node);
    }
  }

  // For a reduce that does the same. Every tile posts, and `sharers` threads of one block each
  // total a share of them.
  WF_DEVICE void post(const State& total) const { slots_[position_ * pitch_].post(total, tag_); }
  [[nodiscard]] WF_DEVICE State share_of_tiles(u32 rank, u32 sharers) const {
    const u32 most = (tiles_ + sharers - 1) / sharers;
    return ColumnReader::total(op_, slots_, pitch_, rank * most, smaller((rank + 1) * most, tiles_),
                               tag_, arguments_);
  }

  // What climb gives at one level. Lanes that ask for different levels wait side by side.
  [[nodiscard]] WF_DEVICE State total_at(u32 level, u32 since = 0) const {
    Level at = lowest_level();
    WF_UNROLL(1)
    for (; level != 0; --level, since >>= Reader::kBits) at.rise();
    return total_from(larger(at.node & ~kLastDigit, since), at);
  }

 private:
  static WF_CONSTANT u32 kLastDigit = (1 << Reader::kBits) - 1;

  struct Level {
    WF_DEVICE void rise() {
      slots += (Reader::kOneSlotEach ? kLastDigit : nodes) * pitch;
      if constexpr (Reader::kOneSlotEach) pitch <<= Reader::kBits;
      node >>= Reader::kBits;
      nodes >>= Reader::kBits;
    }

    Slot<State>* slots;
    u64 pitch;
    u32 node;   // that this tile is in
    u32 nodes;  // that have slots
  };

  [[nodiscard]] WF_DEVICE Level lowest_level() const {
    return {slots_, pitch_, position_, tiles_ - 1};
  }

  [[nodiscard]] WF_DEVICE State total_from(u32 first, const Level& at) const {
    return Reader::total(op_, at.slots, at.pitch, first, at.node, tag_, arguments_);
  }

  const Op& op_;
  const Arguments& arguments_;
  Slot<State>* slots_;
  u64 pitch_;
  u32 tag_;
  u32 position_;
  u32 tiles_;
};

}  // namespace warpfold::device
