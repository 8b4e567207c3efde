// Takes `Count` neighbouring columns as one, whose items are small arrays. A thread then moves them
// in one access, and finds its way through their segments once.
#pragma once

#include "types.cuh"

namespace warpfold::device {

template <class Inner, u32 Count>
struct Wide {
  using State = Small<typename Inner::State, Count>;
  using Shortcut = void;
  static WF_CONSTANT bool kExact = Inner::kExact;
  static WF_CONSTANT bool kNests = false;
  static WF_CONSTANT bool kHasEmpty = Inner::kHasEmpty;
  static WF_CONSTANT bool kNeedsItems = requires { requires Inner::kNeedsItems; };
  static WF_CONSTANT bool kIsChecked = Inner::kIsChecked;

  [[nodiscard]] WF_DEVICE State identity() const {
    return each([&](u32 /*column*/) { return inner.identity(); });
  }

  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    return each([&](u32 column) { return inner.combine(l[column], r[column]); });
  }

  template <class... Seeds>
  [[nodiscard]] WF_DEVICE State seed(const Seeds&... seeds) const {
    return each([&](u32 column) { return inner.seed(seed_of(seeds, column)...); });
  }

  template <class... Items>
  [[nodiscard]] WF_DEVICE State load(i64 index, const Items&... items) const {
    return each([&](u32 column) { return inner.load(index, items[column]...); });
  }

  template <class... ItemsAndResults>
  WF_DEVICE void store(const State& state, i64 index, ItemsAndResults&... rest) const {
    for_each_element<State>([&](u32 i) { inner.store(state[i], index, rest[i]...); });
  }

  template <class... Results>
  WF_DEVICE void finish(const State& state, Results&... results) const {
    for_each_element<State>([&](u32 i) { inner.finish(state[i], results[i]...); });
  }

  template <class... Results>
  WF_DEVICE void store_empty(Results&... results) const {
    for_each_element<State>([&](u32 i) { inner.store_empty(results[i]...); });
  }

  template <class... Results>
  WF_DEVICE void finish_empty(Results&... results) const {
    for_each_element<State>([&](u32 i) { inner.finish_empty(results[i]...); });
  }

  template <class Make>
  WF_DEVICE static State each(Make make) {
    State state;
    for_each_element<State>([&](u32 column) { state[column] = make(column); });
    return state;
  }

  // A number from the host serves every column.
  template <class Seed>
  WF_DEVICE static auto seed_of(const Seed& seed, [[maybe_unused]] u32 column) {
    if constexpr (kIsSmall<Seed>) {
      return seed[column];
    } else {
      return seed;
    }
  }

  Inner inner;
};

}  // namespace warpfold::device
