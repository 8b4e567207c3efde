// Scans what the chunks of a column leave for each other: see kernels/chunk.cuh.
#pragma once

#include "types.cuh"

namespace warpfold::device {

template <class Value>
struct Carried {
  u32 restarts;  // so nothing before it counts
  Words<Value> value;
};

template <class Inner, class Value = typename Inner::State>
struct Carry {
  using State = Carried<Value>;
  using Shortcut = void;
  static WF_CONSTANT bool kExact = false;
  static WF_CONSTANT bool kNests = false;
  static WF_CONSTANT bool kHasEmpty = false;
  static WF_CONSTANT bool kIsChecked = false;

  [[nodiscard]] WF_DEVICE State identity() const {
    return {0, bit_cast<Words<Value>>(inner.identity())};
  }

  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    if (r.restarts != 0) return r;
    const Value both = inner.combine(bit_cast<Value>(l.value), bit_cast<Value>(r.value));
    return {l.restarts, bit_cast<Words<Value>>(both)};
  }

  template <class Item>
  [[nodiscard]] WF_DEVICE State load(i64 /*index*/, const Item& words) const {
    return bit_cast<State>(words);
  }

  template <class Item>
  WF_DEVICE void store(const State& state, i64 /*index*/, const Item& /*own*/, Item& words) const {
    words = bit_cast<Item>(state);
  }

  Inner inner;
};

}  // namespace warpfold::device
