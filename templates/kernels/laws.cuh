// The emulator's check of a user's operator, on the items of the call. States are compared by the
// outputs that they give, since several may stand for one value.
#pragma once

#include "convert.cuh"
#include "kernels/call.cuh"

namespace warpfold::device {

template <class Spec, class Outputs = typename Spec::Outputs, class Totals = typename Spec::Totals>
class Laws;

template <class Spec, class... Out, class... Total>
class Laws<Spec, List<Out...>, List<Total...>> {
 public:
  using Op = typename Spec::Op;
  using State = typename Op::State;

  explicit Laws(const Op& op) : op_(op) {}

  // The items come in order, so only true neighbours are combined.
  template <class... Items>
  void take(i64 index, Items... items) {
    const auto require_same = [&](const State& a, const State& b, const char* fault) {
      if (!agree(a, b, index, items...)) hooks->fault(fault, "");
    };
    constexpr const char* kNoIdentity =
        "found that combining the operator's `identity` with a state changes the outputs; check "
        "`identity`, and that `combine` returns every field";
    const State item = op_.load(index, items...);
    const State none = op_.identity();
    require_same(op_.combine(none, item), item, kNoIdentity);
    require_same(op_.combine(item, none), item, kNoIdentity);
    State through = item;
    if (taken_ != 0) {
      through = op_.combine(through_, item);
      // A field that no output shows has its effect on a neighbour.
      require_same(op_.combine(op_.combine(none, through_), op_.combine(item, none)), through,
                   kNoIdentity);
      require_same(op_.combine(op_.combine(through_, none), op_.combine(none, item)), through,
                   kNoIdentity);
    }
    if (Op::kExact && taken_ > 1) {
      require_same(op_.combine(before_last_, op_.combine(last_, item)), through,
                   "found three neighbours on which the operator's `combine` is not associative");
    }
    before_last_ = through_;
    through_ = through;
    last_ = item;
    ++taken_;
  }

 private:
  // An operator that rounds has some slack, and none is held to its treatment of infinities.
  template <class Item>
  static bool are_close(Item a, Item b) {
    if constexpr (kIsSmall<Item>) {
      bool are_all = true;
      for_each_element<Item>([&](u32 i) { are_all = are_all && are_close(a[i], b[i]); });
      return are_all;
    } else if constexpr (kIsComplex<Item>) {
      return are_close(a.re, b.re) && are_close(a.im, b.im);
    } else if constexpr (kIsFloat<Item> || kIsSame<Item, f16> || kIsSame<Item, bf16>) {
      const f64 x = convert<f64>(a);
      const f64 y = convert<f64>(b);
      return !(fabs(x - y) > 0x1p-6 * (fabs(x) + fabs(y)) + 0x1p-14);
    } else {
      return !Op::kExact || a == b;
    }
  }

  template <class... Items>
  [[nodiscard]] bool agree(const State& a, const State& b, i64 index, Items... items) const {
    const auto write = [&](const State& state, auto&... results) {
      if constexpr (!Spec::kScan) {
        op_.finish(state, results...);
      } else if constexpr (Spec::kFlagged) {
        op_.store(state, state, index, items..., results...);
      } else {
        op_.store(state, index, items..., results...);
      }
    };
    const auto compare = [&](auto... of_a) {
      write(a, of_a...);
      return [&](decltype(of_a)... of_b) {
        write(b, of_b...);
        return (are_close(of_a, of_b) && ...);
      }(of_a...);
    };
    if constexpr (Spec::kScan) {
      return compare(typename Out::Item{}...);
    } else {
      return compare(typename Total::Item{}...);
    }
  }

  const Op& op_;
  u32 taken_ = 0;
  State before_last_{};  // of all items before the last
  State through_{};
  State last_{};
};

}  // namespace warpfold::device
