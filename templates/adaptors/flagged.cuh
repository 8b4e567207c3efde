// Makes an operator start again at each item whose flag is set, or if the flag `Closes` its
// segment, after each. The flags are the first input.
#pragma once

#include "kernels/call.cuh"
#include "keys.cuh"
#include "tile/piece.cuh"

namespace warpfold::device {

template <class Key>
WF_DEVICE bool8 closes_run(Key key, Key next) {
  return static_cast<bool8>(keys_differ(key, next));
}

template <class Inner, bool Exclusive, bool Closes, class... Items>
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
  WF_DEVICE Flagged(const Operands<Count>& operands, const FaultPort* port)
      : inner{operands, port} {}

  // As Progress in serial_work.cuh. An item is lifted as if its piece had no restart, so that which
  // levels count is worked out once for the piece, and not again for each item.
  template <class Before>
  struct NestedProgress {
    struct Taken {
      State lifted;
      State own;
    };

    WF_DEVICE Taken take(i64 index, bool8 flag, Items... items) {
      running = op.combine(running, op.load(index, flag, items...));
      return prefix.near.lifted(Taken{{running.value, 0}, running}, *this);
    }

    template <class Key>
    WF_DEVICE Taken take(i64 index, Key key, Key next, Items... items) {
      return take(index, closes_run(key, next), items...);
    }

    WF_DEVICE Taken operator()(const State& level, const Taken& taken) const {
      return {op.combine(level, taken.lifted), taken.own};
    }

    [[nodiscard]] WF_DEVICE State finished(const Taken& taken) const {
      const State whole = op.combine(prefix.outermost, taken.lifted);
      if ((taken.own.marks & kRestarts) != 0) return taken.own;
      return {whole.value, static_cast<Marks>(whole.marks | taken.own.marks)};
    }

    const Flagged& op;
    const Before& prefix;
    State running = op.identity();
  };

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

  // All that the last item of a segment passes on is the restart.
  [[nodiscard]] WF_DEVICE State load(i64 index, bool8 flag, Items... items) const {
    const State item{inner.load(index, items...), kFilled};
    if (flag == bool8{}) return item;
    return Closes ? start : combine(start, item);
  }

  template <class... Results>
  WF_DEVICE void store(const State& before, const State& after, i64 index, bool8 flag,
                       Items... items, Results&... results) const {
    if constexpr (Exclusive) {
      const State open = !Closes && flag != bool8{} ? start : before;
      if constexpr (kHasEmpty) {
        if ((open.marks & kFilled) == 0) return inner.store_empty(results...);
      }
      inner.store(after_seed(open.value), index, items..., results...);
    } else {
      const bool closes = Closes && flag != bool8{};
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

// The same for runs of equal keys. The first two inputs are each item's key, and that of the next
// in the order of the scan.
template <class Inner, bool Exclusive, class... Items>
struct Keyed : Flagged<Inner, Exclusive, true, Items...> {
  using Base = Flagged<Inner, Exclusive, true, Items...>;
  using State = typename Base::State;

  template <u32 Count>
  WF_DEVICE Keyed(const Operands<Count>& operands, const FaultPort* port) : Base(operands, port) {}

  template <class Key>
  [[nodiscard]] WF_DEVICE State load(i64 index, Key key, Key next, Items... items) const {
    return Base::load(index, closes_run(key, next), items...);
  }

  template <class Key, class... Results>
  WF_DEVICE void store(const State& before, const State& after, i64 index, Key key, Key next,
                       Items... items, Results&... results) const {
    Base::store(before, after, index, closes_run(key, next), items..., results...);
  }
};

}  // namespace warpfold::device
