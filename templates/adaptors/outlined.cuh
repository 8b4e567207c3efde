// Makes each part of a long operator a function, which the kernel calls and does not repeat.
#pragma once

#include "types.cuh"

namespace warpfold::device {

template <class Inner, class State = typename Inner::State>
struct Outlined : Inner {
  [[nodiscard]] WF_OUTLINED State combine(const State& l, const State& r) const {
    return Inner::combine(l, r);
  }

  template <class... Items>
  [[nodiscard]] WF_OUTLINED State load(i64 index, const Items&... items) const {
    return Inner::load(index, items...);
  }

  template <class... ItemsAndResults>
  WF_OUTLINED void store(const State& state, i64 index, ItemsAndResults&... rest) const {
    Inner::store(state, index, rest...);
  }
};

}  // namespace warpfold::device
