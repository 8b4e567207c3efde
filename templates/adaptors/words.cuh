// Operators that give or take another's whole state as u64 words, which can cross ranks. A state's
// padding is at its end, and the words stop with its last field.
#pragma once

#include "warp.cuh"

namespace warpfold::device {

template <u32 Count>
struct StateWords {
  u64 word[Count];
};

template <class State, class... Word>
WF_DEVICE State from_words(Word... words) {
  return bit_cast<State>(StateWords<sizeof...(Word)>{{words...}});
}

template <class Inner>
struct GivingWords : Inner {
  static WF_CONSTANT bool kHasEmpty = false;
  static WF_CONSTANT bool kNeedsItems = false;

  template <class... Word>
  WF_DEVICE void finish(const typename Inner::State& state, Word&... words) const {
    const auto all = bit_cast<StateWords<sizeof...(Word)>>(state);
    u32 next = 0;
    ((words = all.word[next++]), ...);
  }
};

template <class Inner>
struct LoadingWords : Inner {
  template <class... Word>
  [[nodiscard]] WF_DEVICE auto load(i64 /*index*/, Word... words) const {
    const auto state = from_words<typename Inner::State>(words...);
    if constexpr (kHasShortcut<Inner>) {
      return this->closed(Inner::Shortcut::normalised(this->opened(state)));
    } else {
      return state;
    }
  }
};

template <class Inner>
struct SeededByWords : Inner {
  template <class... Word>
  [[nodiscard]] WF_DEVICE auto seed(Word... words) const {
    return from_words<typename Inner::State>(words...);
  }
};

// Its total is that of the items from the last to the first.
template <class Inner, class State = typename Inner::State>
struct Reversed : Inner {
  using Shortcut = void;

  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    return Inner::combine(r, l);
  }
};

}  // namespace warpfold::device
