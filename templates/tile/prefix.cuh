// What precedes a piece in its row.
//
// For most operators that is one state. One that `kNests`, a sum or a product of floats, keeps a
// state for each level of the grouping: the lanes before this one, the warps, each level of the
// look-back, and the seed. A result is lifted through them innermost first, and each level is
// totalled strictly from the left. A group's total is then its own last result, and since rounding
// is monotone, the whole scan is as orderly as a serial one.
#pragma once

#include "warp.cuh"

namespace warpfold::device {

// `apply(level, value)` puts a level in front of a value.

template <class State, u32 Depth>
struct NearLevels {
  template <class Value, class Apply>
  WF_DEVICE Value lifted(const Value& value, const Apply& apply) const {
    return outer.lifted(apply(innermost, value), apply);
  }

  State innermost;
  NearLevels<State, Depth - 1> outer;
};

template <class State>
struct NearLevels<State, 0> {
  template <class Value, class Apply>
  WF_DEVICE Value lifted(const Value& value, const Apply& /*apply*/) const {
    return value;
  }
};

// Levels in shared memory, innermost first.
template <class State>
struct LevelTable {
  template <u32 Count, class Value, class Apply>
  WF_DEVICE void lift(Value (&values)[Count], const Apply& apply) const {
    WF_UNROLL(1)
    for (u32 level = 0; level < count; ++level) {
      const State before = first[level * pitch];
      WF_UNROLL(Count)
      for (u32 i = 0; i < Count; ++i) values[i] = apply(before, values[i]);
    }
  }

  template <class Op>
  [[nodiscard]] WF_DEVICE State at(const Op& op, u32 level) const {
    return level < count ? first[level * pitch] : op.identity();
  }

  const State* first = nullptr;
  u32 count = 0;
  u32 pitch = 1;
};

struct NoLevels {
  template <class Values, class Apply>
  WF_DEVICE void lift(Values& /*values*/, const Apply& /*apply*/) const {}
};

template <class State, u32 Depth = 0, class Far = NoLevels>
struct Prefix {
  template <class Value, class Apply>
  WF_DEVICE Value lifted(const Value& value, const Apply& apply) const {
    Value values[1] = {near.lifted(value, apply)};
    far.lift(values, apply);
    return apply(outermost, values[0]);
  }

  State outermost;
  Far far = {};
  NearLevels<State, Depth> near = {};
};

// The state after `value`, which follows the prefix.
template <class Op, class State, u32 Depth, class Far>
WF_DEVICE State total_through(const Op& op, const Prefix<State, Depth, Far>& prefix,
                              const State& value) {
  return prefix.lifted(value, [&](const State& l, const State& r) { return op.combine(l, r); });
}

// With one more level, which comes after all of `prefix`.
template <class Op, class State, u32 Depth, class Far>
WF_DEVICE auto extended(const Op& op, const Prefix<State, Depth, Far>& prefix, const State& level) {
  if constexpr (Op::kNests) {
    return Prefix<State, Depth + 1, Far>{prefix.outermost, prefix.far, {level, prefix.near}};
  } else {
    return Prefix<State>{op.combine(prefix.outermost, level)};
  }
}

// The seed, and then the levels of a look-back. The first `Near` go in registers.
template <u32 Near, bool HasMore, class Op, class State>
WF_DEVICE auto prefix_of_tile(const Op& op, const State& seed, const LevelTable<State>& levels) {
  using Far = Prefix<State, 0, LevelTable<State>>;
  if constexpr (!Op::kNests) {
    return Prefix<State>{total_through(op, Far{seed, levels}, op.identity())};
  } else if constexpr (Near != 0) {
    const LevelTable<State> rest{levels.first + levels.pitch, larger(levels.count, 1U) - 1,
                                 levels.pitch};
    return extended(op, prefix_of_tile<Near - 1, HasMore>(op, seed, rest), levels.at(op, 0));
  } else if constexpr (HasMore) {
    return Far{seed, levels};
  } else {
    return Prefix<State>{seed};
  }
}

// The ranks [first, end) of a group of lanes. The others hold the identity.
struct Ranks {
  u32 first;
  u32 end;
};

// `total`, and then the lanes of this lane's group up to the `last`, strictly from the left.
// Where other tiles wait for it, it `IsUrgent`, and asks for more of a small state's lanes at once.
template <bool IsUrgent = false, class Op, class State, class Lanes = u32>
WF_DEVICE State fold_lanes(const Op& op, State total, const State& value, Ranks used,
                           u32 last = ~0U, Lanes lanes = kWarpSize) {
  constexpr u32 kBatch = IsUrgent && sizeof(State) <= 4 ? 16 : sizeof(State) <= 8 ? 8 : 2;
  WF_UNROLL(1)
  for (u32 batch = used.first / kBatch * kBatch; batch < used.end; batch += kBatch) {
    WF_UNROLL(kBatch)
    for (u32 i = 0; i < kBatch; ++i) {
      const State next = shuffle(value, lane_at(lanes, batch + i));
      if constexpr (kHasShortcut<Op>) {
        if (batch + i <= last)
          total = op.closed(Op::Shortcut::chained(op.opened(total), op.opened(next)));
      } else if (batch + i <= last) {
        total = op.combine(total, next);
      }
    }
  }
  if constexpr (kHasShortcut<Op>) total = op.closed(Op::Shortcut::normalised(op.opened(total)));
  return total;
}

// As warp_inclusive_scan, but in the grouping that the operator needs.
template <bool IsUrgent = false, class Op, class State, class Lanes = u32>
WF_DEVICE State scan_lanes(const Op& op, const State& value, Lanes lanes = kWarpSize,
                           Ranks used = {0, kWarpSize}) {
  if constexpr (Op::kNests) {
    return fold_lanes<IsUrgent>(op, op.identity(), value,
                                {used.first, smaller<u32>(used.end, lanes)}, rank_in(lanes), lanes);
  } else {
    return warp_inclusive_scan(op, value, lanes);
  }
}

}  // namespace warpfold::device
