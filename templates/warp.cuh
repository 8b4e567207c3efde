// Shuffles, scans and reductions across the lanes of a warp. Every lane must make each call.
//
// An `op` has an `identity()` and an associative `combine(left, right)`. `lanes` is a
// power of two that splits the warp into independent groups, or else one of groups/lanes.cuh's
// groups, and then only its lanes make the call.
#pragma once

#include "thread/thread.cuh"

namespace warpfold::device {

template <auto Shuffle, class T, class... Arguments>
WF_DEVICE T shuffle_each_word(const T& value, Arguments... arguments) {
  if constexpr (kIsInMemory<T>) {
    T result;
    WF_UNROLL(2)
    for (u32 i = 0; i < Words<T>::kCount; ++i) {
      reinterpret_cast<AnyWord*>(&result)[i] =
          Shuffle(reinterpret_cast<const AnyWord*>(&value)[i], arguments...);
    }
    return result;
  } else {
    auto words = bit_cast<Words<T>>(value);
    words.word[0] = Shuffle(words.word[0], arguments...);
    if constexpr (Words<T>::kCount > 1) {  // a loop is slow to compile, even one of a single turn
      WF_UNROLL(Words<T>::kCount)
      for (u32 i = 1; i < Words<T>::kCount; ++i)
        words.word[i] = Shuffle(words.word[i], arguments...);
    }
    return bit_cast<T>(words);
  }
}

template <class T>
WF_DEVICE T shuffle(const T& value, u32 lane) {
  return shuffle_each_word<shuffle_word>(value, lane);
}

template <class T>
WF_DEVICE T shuffle_up(const T& value, u32 by, u32 /*lanes*/) {
  return shuffle_each_word<shuffle_word_up>(value, by);
}

template <class T>
WF_DEVICE T shuffle_down(const T& value, u32 by, u32 /*lanes*/) {
  return shuffle_each_word<shuffle_word_down>(value, by);
}

WF_DEVICE u32 rank_in(u32 lanes) { return lane_index() & (lanes - 1); }
WF_DEVICE u32 lane_at(u32 lanes, u32 rank) { return (lane_index() & (0 - lanes)) + rank; }

// Groups of `count` lanes that are 2^gap_bits apart.
struct SpacedLanes {
  WF_DEVICE operator u32() const { return count; }

  u32 count;
  u32 gap_bits;
};

WF_DEVICE u32 rank_in(SpacedLanes lanes) { return (lane_index() >> lanes.gap_bits) & (lanes - 1); }
WF_DEVICE u32 lane_at(SpacedLanes lanes, u32 rank) {
  return (lane_index() & ~((lanes - 1) << lanes.gap_bits)) + (rank << lanes.gap_bits);
}

template <class T>
WF_DEVICE T shuffle_up(const T& value, u32 by, SpacedLanes lanes) {
  return shuffle_up(value, by << lanes.gap_bits, lanes.count);
}

template <class T>
WF_DEVICE T shuffle_down(const T& value, u32 by, SpacedLanes lanes) {
  return shuffle_down(value, by << lanes.gap_bits, lanes.count);
}

template <class Op>
inline WF_CONSTANT bool kHasShortcut = requires {
  Op::Shortcut::kScans;
};

// Such an operator's `combine` is long, as is that of a large state. Copies of it cost more to
// compile and to fetch than loops do to turn.
template <class Op, class State>
inline WF_CONSTANT bool kIsLong = kHasShortcut<Op> || sizeof(State) > 32;

template <class Op, class State, class Lanes = u32>
WF_DEVICE State warp_inclusive_scan(const Op& op, State value, Lanes lanes = kWarpSize) {
  const u32 rank = rank_in(lanes);
  [[maybe_unused]] constexpr u32 kUnroll = kIsLong<Op, State> ? 1 : 5;
  WF_UNROLL(kUnroll)
  for (u32 distance = 1; distance < kWarpSize; distance *= 2) {
    if (distance >= lanes) break;
    const State left = shuffle_up(value, distance, lanes);
    if (rank >= distance) value = op.combine(left, value);
  }
  return value;
}

// Turns the result of warp_inclusive_scan into the exclusive one.
template <class Op, class State, class Lanes = u32>
WF_DEVICE State warp_shift_scan(const Op& op, const State& inclusive, Lanes lanes = kWarpSize) {
  const State left = shuffle_up(inclusive, 1, lanes);
  return rank_in(lanes) == 0 ? op.identity() : left;
}

// The total is in the first lane of each group.
template <class Op, class State, class Lanes = u32>
WF_DEVICE State warp_reduce(const Op& op, State value, Lanes lanes = kWarpSize) {
  const u32 rank = rank_in(lanes);
  [[maybe_unused]] constexpr u32 kUnroll = kIsLong<Op, State> ? 1 : 5;
  WF_UNROLL(kUnroll)
  for (u32 distance = 1; distance < kWarpSize; distance *= 2) {
    if (distance >= lanes) break;
    const State right = shuffle_down(value, distance, lanes);
    // The other lanes' results are unused, but an operator must see only true neighbours.
    if (rank + distance < lanes) value = op.combine(value, right);
  }
  return value;
}

}  // namespace warpfold::device
