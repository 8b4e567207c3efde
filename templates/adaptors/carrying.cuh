// Makes an operator's first parameter its seed, so that each row has its own. The seed travels
// along the row in a field that the items leave at zero.
#pragma once

#include "convert.cuh"
#include "tile/slot.cuh"

namespace warpfold::device {

// The same shortcut for a struct with more fields.
template <class Shortcut, class Fields>
struct Widened {
  using Type = void;
};

template <template <class, class> class Shortcut, class Old, class T, class Fields>
struct Widened<Shortcut<Old, T>, Fields> {
  using Type = Shortcut<Fields, T>;
};

template <class Inner, class Value = decltype(Inner::parameter0)>
struct Carrying {
  struct State {
    static WF_CONSTANT u32 kFieldBytes = sizeof(Value) + field_bytes<typename Inner::State>();

    Value first;
    typename Inner::State inner;
  };
  struct Fields : Inner::Fields {
    Value first;
  };
  using Shortcut = typename Widened<typename Inner::Shortcut, Fields>::Type;
  static WF_CONSTANT bool kExact = Inner::kExact;
  static WF_CONSTANT bool kNests = false;
  static WF_CONSTANT bool kHasEmpty = false;
  static WF_CONSTANT bool kIsChecked = false;

  [[nodiscard]] WF_DEVICE Fields opened(const State& state) const {
    return {inner.opened(state.inner), state.first};
  }
  [[nodiscard]] WF_DEVICE State closed(const Fields& fields) const {
    return {fields.first, inner.closed(fields)};
  }

  [[nodiscard]] WF_DEVICE State identity() const { return {Value(0), inner.identity()}; }
  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    return {l.first + r.first, inner.combine(l.inner, r.inner)};
  }

  template <class Item>
  [[nodiscard]] WF_DEVICE State seed(Item first) const {
    return {convert<Value>(first), inner.identity()};
  }

  template <class... Items>
  [[nodiscard]] WF_DEVICE auto raw_load(ItemIndex index, Items... items) const {
    return inner.raw_load(index, items...);
  }
  template <class... Items>
  [[nodiscard]] WF_DEVICE State load(i64 index, Items... items) const {
    return {Value(0), inner.load(index, items...)};
  }

  template <class... ItemsAndResults>
  WF_DEVICE void store(const State& state, ItemIndex index, ItemsAndResults&... rest) const {
    of_row(state).store(state.inner, index, rest...);
  }
  template <class... Results>
  WF_DEVICE void finish(const State& state, Results&... results) const {
    of_row(state).finish(state.inner, results...);
  }

  [[nodiscard]] WF_DEVICE Inner of_row(const State& state) const {
    Inner op = inner;
    op.parameter0 = state.first;
    return op;
  }

  Inner inner;
};

}  // namespace warpfold::device
