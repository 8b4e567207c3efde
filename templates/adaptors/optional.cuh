// Gives an identity to an operator that has none: a state that says it holds nothing.
#pragma once

#include "tile/piece.cuh"
#include "tile/slot.cuh"

namespace warpfold::device {

template <class Inner, class Value = typename Inner::State>
struct Optional {
  // As wide as the value is aligned, so that no padding comes between them.
  using Mark = typename BitsOf<(alignof(Value) < 8 ? alignof(Value) : 8)>::Type;
  struct State {
    static WF_CONSTANT u32 kFieldBytes = alignof(Value) + field_bytes<Value>();

    Mark is_filled[alignof(Value) / sizeof(Mark)];
    Value value;
  };
  using Shortcut = void;
  static WF_CONSTANT bool kExact = Inner::kExact;
  static WF_CONSTANT bool kNests = false;
  static WF_CONSTANT bool kHasEmpty = Inner::kHasEmpty;
  static WF_CONSTANT bool kNeedsItems = true;
  static WF_CONSTANT bool kIsChecked = Inner::kIsChecked;

  [[nodiscard]] WF_DEVICE State identity() const { return {}; }

  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    if (l.is_filled[0] == 0) return r;
    if (r.is_filled[0] == 0) return l;
    return {{1}, inner.combine(l.value, r.value)};
  }

  template <class... Seeds>
  [[nodiscard]] WF_DEVICE State seed(Seeds... seeds) const {
    return {{1}, inner.seed(seeds...)};
  }

  template <class... Items>
  [[nodiscard]] WF_DEVICE State load(i64 index, Items... items) const {
    return {{1}, inner.load(index, items...)};
  }

  // The result of an exclusive scan's first item is written apart, by store_empty.
  template <class... ItemsAndResults>
  WF_DEVICE void store(const State& state, i64 index, ItemsAndResults&... rest) const {
    if (state.is_filled[0] != 0) inner.store(state.value, index, rest...);
  }

  template <class... Results>
  WF_DEVICE void finish(const State& state, Results&... results) const {
    inner.finish(state.value, results...);
  }

  template <class... Results>
  WF_DEVICE void store_empty(Results&... results) const {
    inner.store_empty(results...);
  }

  template <class... Results>
  WF_DEVICE void finish_empty(Results&... results) const {
    inner.finish_empty(results...);
  }

  Inner inner;
};

}  // namespace warpfold::device
