// A loop's votes and reductions, as the user's source sees them. `Fed` says whether this part of
// the source feeds it, which the stub's writer found by reading that part.
#pragma once

#include "stored.cuh"
#include "thread/extras.cuh"

namespace warpfold::device {

// One of add's arguments, as the operator takes it. A silent cut to an integer would make a
// residual of 0.4 look like convergence.
template <class To, class From>
WF_DEVICE To argument_as(From argument) {
  using Value = ValueOf<From>;
  constexpr bool kTakesAny = kIsFloat<To> || kIsComplex<To> || kIsSame<To, bool8>;
  static_assert(kTakesAny || (!kIsFloat<Value> && sizeof(Value) <= sizeof(To)),
                "add would cut its argument to an integer type; set the reduction's accumulator, "
                "or convert the argument");
  return convert<To>(value_of(argument));
}

namespace exposed {

// Stands for the index that a call of `add` leaves out. It compiles only if the operator ignores
// it.
template <class Any>
struct NoIndex {
  WF_DEVICE operator i64() const {
    static_assert(sizeof(Any) == 0,
                  "add takes each input of the operator, after the item's index if that uses one");
    return 0;
  }
};

// A vote or a reduction that nothing has fed when the condition is first tested. The compiler tells
// whether the condition names one: a lambda that captures it is as aligned as this.
inline constexpr u32 kUnfedAlignment = 64;

template <class Tally>
struct alignas(kUnfedAlignment) Unfed : Tally {};

template <bool Fed>
class Vote {
 public:
  WF_DEVICE Vote(bool& cast, bool result) : cast_(&cast), result_(result) {}

  WF_DEVICE void vote(bool yes = true) const {
    static_assert(Fed, "only `before` and the steps can vote, and there it must read name.vote(");
    *cast_ |= yes;
  }

  [[nodiscard]] WF_DEVICE bool any() const { return result_; }

  WF_DEVICE explicit operator bool() const {
    static_assert(sizeof(Vote) == 0, "a vote is read with name.any()");
    return false;
  }

 private:
  bool* cast_;
  bool result_;
};

// `Op` is the stub's struct for one reduction. Beside what any operator has, it has `item`, which
// turns the user's arguments into a state, `result`, which does the reverse, and kScans.
template <class Op, bool Fed>
class Reduction {
 public:
  using State = typename Op::State;

  WF_DEVICE Reduction(const Op& op, State& added, const State& prefix)
      : op_(op), added_(&added), prefix_(&prefix) {}

  WF_DEVICE static State& shared_total() { return shared_object<State>(List<Op>{}); }

  template <class... Inputs>
  WF_DEVICE void add(Inputs... inputs) const {
    static_assert(Fed, "only `before` and the steps can add, and there it must read name.add(");
    static_assert(sizeof...(Inputs) == Op::kInputs ||
                      (Op::kTakesIndex && sizeof...(Inputs) == Op::kInputs + 1),
                  "add takes each input of the operator, after the item's index if that uses one");
    *added_ = op_.combine(*added_, op_.item(inputs...));
  }

  [[nodiscard]] WF_DEVICE auto total() const { return op_.result(shared_total()); }

  [[nodiscard]] WF_DEVICE auto prefix() const {
    static_assert(Op::kScans, "some part of the loop must read name.prefix(");
    return op_.result(*prefix_);
  }

  WF_DEVICE operator f64() const {
    static_assert(sizeof(Op) == 0, "a reduction is read with name.total()");
    return 0;
  }

 private:
  Op op_;
  State* added_;
  const State* prefix_;
};

}  // namespace exposed

template <class Tally>
WF_DEVICE Unfed<Tally> unfed(const Tally& tally) {
  return {tally};
}

}  // namespace warpfold::device
