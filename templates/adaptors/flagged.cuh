// Makes an operator start again at each item whose flag is set. The flags are the first input.
#pragma once

#include "kernels/call.cuh"
#include "tile/piece.cuh"

namespace warpfold::device {

template <class Inner, bool Exclusive, bool Reverse, class... Items>
struct Flagged {
  using Value = typename Inner::State;
  // As wide as the value is aligned, so that no word of the state is part padding.
  using Marks = typename BitsOf<(alignof(Value) < 8 ? alignof(Value) : 8)>::Type;
  struct State {
    Value value;  // of the segment that is open at the end
    Marks marks;
  };
  static WF_CONSTANT Marks kRestarts = 1;  // so nothing on its left counts
  static WF_CONSTANT Marks kFilled = 2;    // that segment has an item or a seed
  static WF_CONSTANT bool kExact = Inner::kExact;
  static WF_CONSTANT bool kNests = Inner::kNests;
  static WF_CONSTANT bool kHasEmpty = Inner::kHasEmpty;
  static WF_CONSTANT bool kIsChecked = Inner::kIsChecked;
  using Shortcut = void;

  template <u32 Count>
  WF_DEVICE Flagged(const Operands<Count>& operands) : inner{operands} {}

  WF_DEVICE void restart_from(const State& seeded) {
    given = seeded.value;
    start = {kNests ? inner.identity() : given, static_cast<Marks>(seeded.marks | kRestarts)};
  }

  [[nodiscard]] WF_DEVICE State identity() const { return {inner.identity(), 0}; }

  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    if ((r.marks & kRestarts) != 0) return r;
    return {inner.combine(l.value, r.value), static_cast<Marks>(l.marks | r.marks)};
  }

  template <class... Values>
  [[nodiscard]] WF_DEVICE State seed(const Values&... values) const {
    return {inner.seed(values...), kFilled};
  }

  // In reverse a flagged item is the last of its segment, so all that it passes on is the restart.
  [[nodiscard]] WF_DEVICE State load(i64 index, bool8 flag, Items... items) const {
    const State item{inner.load(index, items...), kFilled};
    if (flag == bool8{}) return item;
    return Reverse ? start : combine(start, item);
  }

  template <class... Results>
  WF_DEVICE void store(const State& before, const State& after, i64 index, bool8 flag,
                       Items... items, Results&... results) const {
    if constexpr (Exclusive) {
      const State open = !Reverse && flag != bool8{} ? start : before;
      if constexpr (kHasEmpty) {
        if ((open.marks & kFilled) == 0) return inner.store_empty(results...);
      }
      inner.store(after_seed(open.value), index, items..., results...);
    } else {
      const bool closes = Reverse && flag != bool8{};
      const Value value =
          closes ? inner.combine(before.value, inner.load(index, items...)) : after.value;
      inner.store(after_seed(value), index, items..., results...);
    }
  }

  template <class... Results>
  WF_DEVICE void store_empty(Results&... results) const {
    inner.store_empty(results...);
  }

  // An operator that nests takes its seed last, so its segments start from nothing.
  [[nodiscard]] WF_DEVICE Value after_seed(const Value& value) const {
    return kNests ? inner.combine(given, value) : value;
  }

  Inner inner;
  Value given{};
  State start{};
};

}  // namespace warpfold::device
