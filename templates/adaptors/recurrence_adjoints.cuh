// The gradient of a recurrence, y = a * previous + b, and so of a product.
//
// A gate's gradient is the flow into its y, times `previous`, which is read from the outputs. There
// it may have underflowed or overflowed, where the gradient would not. RecurrenceAdjoint then wakes
// a stage that scans the inputs again: Mending, or for a sum over the steps GateSlopes.
#pragma once

#include "adaptors/adjoints.cuh"
#include "kernels/standby.cuh"

namespace warpfold::device {

// Of the items of a `Stored` array that were worked out in `T`.
template <class Stored, class T, class Real = typename FloatFormat<T>::Real>
struct StoredRange {
  static WF_CONSTANT bool kIsDouble =
      sizeof(Real) == 8 && (kIsSame<Stored, f64> || kIsSame<Stored, complex128>);
  static WF_CONSTANT Real kLeastNormal = static_cast<Real>(kIsSame<Stored, f16> ? 0x1p-14
                                                           : kIsDouble          ? 0x1p-1022
                                                                                : 0x1p-126);
  static WF_CONSTANT Real kLeast = kLeastNormal * (kIsSame<Stored, f16>    ? 0x1p-10F
                                                   : kIsSame<Stored, bf16> ? 0x1p-7F
                                                   : kIsDouble             ? 0x1p-52F
                                                                           : 0x1p-23F);

  WF_DEVICE static bool has_underflowed(T item) {
    return magnitude(item) < kLeastNormal / kHarmlessGrowth;
  }

  WF_DEVICE static bool has_strayed(T item) {
    return has_underflowed(item) | (magnitude(item) == highest<Real>());
  }
};

// A flow that waits for Mending. Its mantissa takes the place of the gate's gradient, and is larger
// than any gradient that is made from an output which has strayed. It also holds the low bits of
// the exponent, so that 16 bits of another array do for the rest.
template <class Gradient, class T>
struct Waiting {
  static WF_CONSTANT i32 kLowBits = kIsSame<Gradient, f16> ? 4 : 6;
  static WF_CONSTANT i32 kLeastExponent = -8;

  WF_DEVICE static Waiting of(Scaled<T> flow) {
    const i32 low = flow.exponent & ((1 << kLowBits) - 1);
    return {FloatFormat<T>::shifted(flow.mantissa, low + kLeastExponent),
            flow.exponent >> kLowBits};
  }

  template <class Holder>
  WF_DEVICE static Waiting in(Gradient gradient, Holder holder) {
    return {convert<T>(gradient),
            sizeof(Holder) == 2 ? bit_cast<i16>(holder) : bit_cast<i32>(holder)};
  }

  template <class Holder>
  WF_DEVICE void put_high(Holder& holder) const {
    holder = bit_cast<Holder>(sizeof(Holder) == 2 ? clamped(high, -0x8000, 0x7fff) : high);
  }

  [[nodiscard]] WF_DEVICE bool is_there() const {
    return is_finite(mantissa) & (magnitude(mantissa) >= FloatFormat<T>::power(kLeastExponent));
  }

  [[nodiscard]] WF_DEVICE Scaled<T> flow() const {
    return Scaled<T>::of(mantissa, high * (1 << kLowBits) - kLeastExponent);
  }

  T mantissa;
  i32 high;
};

// What follows the scan that gives the gates' gradients, if it gives any.
enum class GatesThen { kNone, kNothing, kMending, kSlopes };

// What flows back into `previous` is a recurrence with the same gains. Its scan is exclusive, so
// the state is what has flowed into this item's y from those after it.
//
// The item's `y` is its previous state. After an inclusive scan the first parameter takes its place
// at the index that the second gives. The results are those that there are arrays for, of: the
// gradient of a, which is a `Wanted`; that of b; and an integer. The last of them holds the
// rest of a flow that is Waiting.
template <class Recurrence, bool OfExclusive, GatesThen Then, class Wanted,
          class State = typename Recurrence::State, class T = decltype(Recurrence::Fields::a)>
struct RecurrenceAdjoint : Recurrence {
  // As shortcuts/affine.cuh describes.
  struct Flowing : Recurrence::Fields {
    T source;
  };
  template <class Y>
  struct Weighted : Flowing {
    WF_DEVICE static bool is_faint(T size) { return StoredRange<Y, T>::has_underflowed(size); }

    // In a sum over the steps, one large `gradient` outweighs all that a piece can have lost.
    template <class Real>
    WF_DEVICE static bool is_lost(Real size, Real flow, Real gradient) {
      const bool is_outweighed =
          Then == GatesThen::kSlopes && gradient > flow * (32 * StoredRange<Y, T>::kLeastNormal);
      return is_lost_below<Y>(size, flow) && !is_outweighed;
    }

    T weight;
    bool is_bound;  // above the weight, and not the weight itself
  };

  // Zero times infinity is NaN here, which makes the shortcut give way to `load`.
  template <class A, class G, class Y>
  [[nodiscard]] WF_DEVICE auto raw_load(ItemIndex index, A a, G g, [[maybe_unused]] Y y) const {
    const T gate = convert<T>(a);
    const T own = convert<T>(g);
    const Flowing item{Recurrence::raw_load(index, gate, OfExclusive ? own : multiply(gate, own)),
                       own};
    if constexpr (Then == GatesThen::kNone) {
      return item;
    } else {
      // The state before the row is exact, so it is never faint.
      const T bound = T(1 + magnitude(this->parameter0));
      return Weighted<Y>{item, is_first(index) ? bound : convert<T>(y), is_first(index)};
    }
  }

  template <class A, class G, class Y>
  [[nodiscard]] WF_DEVICE State load(i64 index, A a, G g, Y /*y*/) const {
    const T gate = convert<T>(a);
    Scaled<T> term = Scaled<T>::of(convert<T>(g));
    if constexpr (!OfExclusive) term = times(Scaled<T>::of(gate), term);
    auto item = Recurrence::raw_load(index, gate, term.mantissa);
    item.b_exponent = is_finite(term.mantissa) ? term.exponent : 0;
    return this->closed(Recurrence::Shortcut::normalised(item));
  }

  template <class A, class G, class Y, class First, class... Rest>
  WF_DEVICE void store(const State& state, ItemIndex index, A /*a*/, G g, Y y, First& first,
                       Rest&... rest) const {
    const auto map = this->opened(state);
    const T own = OfExclusive ? -T(0) : convert<T>(g);
    const Scaled<T> flow{map.b, map.b_exponent};
    const T whole = OfExclusive ? flow.value() : own + flow.value();
    (put_term(rest, whole), ...);
    if constexpr (Then == GatesThen::kNone) {
      put(first, whole);
    } else {
      const T previous = is_first(index) ? this->parameter0 : convert<T>(y);
      put(first, times(whole, previous));
      if (!index.is_checked) {
        const bool has_strayed = !is_first(index) && (is_lost_below<Y>(previous, whole) ||
                                                      is_infinite(magnitude(previous)));
        if ((flow.exponent != 0) | has_strayed | !is_finite(whole)) {
          store_with_care(Scaled<T>::of(own) + Scaled<T>::of(flow.mantissa, flow.exponent),
                          previous, has_strayed, first, rest...);
        }
      }
    }
  }

  template <class Result>
  WF_DEVICE void finish(const State& state, Result& of_seed) const {
    const auto map = this->opened(state);
    put(of_seed, Scaled<T>{map.b, map.b_exponent}.value());
  }

  [[nodiscard]] WF_DEVICE bool is_first(ItemIndex index) const {
    return !OfExclusive && index.may_end_piece && index.value == this->parameter1;
  }

  // Whether an underflow may have cost a normal gradient more than a few roundings.
  template <class Y>
  WF_DEVICE static bool is_lost_below(T previous, T flow) {
    using From = StoredRange<Y, T>;
    using To = StoredRange<Wanted, T>;
    constexpr auto kHarmless =
        kHarmlessGrowth * (To::kLeast < From::kLeast ? To::kLeast / From::kLeast : 1);
    return From::has_underflowed(previous) & (magnitude(flow) > kHarmless) &
           (magnitude(flow) * (magnitude(previous) + From::kLeast) >= To::kLeastNormal);
  }

  // The product may fit where the flow does not.
  template <class First, class... Rest>
  WF_DEVICE void store_with_care(Scaled<T> flow, T previous, bool has_strayed, First& first,
                                 [[maybe_unused]] Rest&... rest) const {
    // An infinity waits as a number that no state can make up for.
    if constexpr (kIsFloat<T>) {
      if (is_infinite(flow.mantissa)) flow = {flow.mantissa > 0 ? T(1) : T(-1), kMostExponent};
    }
    if (Then == GatesThen::kNothing || !has_strayed || !is_finite(flow.mantissa) ||
        flow.is_zero()) {
      return put(first, times(flow, Scaled<T>::of(previous)).value());
    }
    wake(this->port->signal);
    if constexpr (Then == GatesThen::kMending) {
      const auto waiting = Waiting<First, T>::of(flow);
      put(first, waiting.mantissa);
      waiting.put_high((..., rest));
    }
  }

  template <class Result>
  WF_DEVICE static void put_term(Result& result, [[maybe_unused]] T whole) {
    if constexpr (!kIsSame<Result, i16> && !kIsSame<Result, i32> && !kIsSame<Result, i64>) {
      put(result, whole);
    }
  }
};

// The forward scan again, exclusive, which multiplies each flow that is Waiting by the true state.
// Its inputs are a, b, y, and the first and the last result of RecurrenceAdjoint. It writes the
// first back, and the last too if that is b's gradient. `ReadsSeed` says that the state before the
// first item was read as a `Y`, like the others.
template <class Recurrence, bool OfExclusive, bool IsProduct, bool ReadsSeed, class Y,
          class T = decltype(Recurrence::Fields::a)>
struct Mending {
  struct State {
    T latest;  // of the outputs: 0 for none, 1 if it has strayed, and otherwise 2
    typename Recurrence::State map;
  };
  using Shortcut = void;
  static WF_CONSTANT bool kExact = true;
  static WF_CONSTANT bool kNests = false;
  static WF_CONSTANT bool kHasEmpty = false;
  static WF_CONSTANT bool kIsChecked = false;

  [[nodiscard]] WF_DEVICE State identity() const { return {T(0), inner.identity()}; }

  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    return {r.latest == T(0) ? l.latest : r.latest, inner.combine(l.map, r.map)};
  }

  template <class Seed>
  [[nodiscard]] WF_DEVICE State seed(Seed h) const {
    return {ReadsSeed ? kind_of(convert<Y>(convert<T>(h))) : T(2), inner.seed(h)};
  }

  template <class A, class B, class Gradient, class Holder>
  [[nodiscard]] WF_DEVICE State load(i64 index, A a, B b, Y y, Gradient /*da*/,
                                     Holder /*holder*/) const {
    return {kind_of(y), inner.load(index, convert<T>(a), IsProduct ? -T(0) : convert<T>(b))};
  }

  template <class A, class B, class Gradient, class Holder, class... Term>
  WF_DEVICE void store(const State& state, i64 /*index*/, A /*a*/, B /*b*/, Y y, Gradient given,
                       Holder holder, Gradient& da, Term&... db) const {
    const auto waiting = Waiting<Gradient, T>::in(given, holder);
    da = given;
    ((db = holder), ...);
    if (!((OfExclusive ? kind_of(y) : state.latest) == T(1) && waiting.is_there())) return;
    const auto map = inner.opened(state.map);
    const Scaled<T> previous = is_finite(map.a) ? Scaled<T>::of(map.b, map.b_exponent)
                                                : Scaled<T>::of(Recurrence::Shortcut::value(map));
    put(da, (waiting.flow() * previous).value());
    (put(db, waiting.flow().value()), ...);
  }

  WF_DEVICE static T kind_of(Y y) {
    return StoredRange<Y, T>::has_strayed(convert<T>(y)) ? T(1) : T(2);
  }

  Recurrence inner;
};

// The forward scan, with the slope of each state in a change of all the gates alike. The sum of
// g times that slope is the sum of the gates' gradients, and reads no output.
template <class Recurrence, class T = decltype(Recurrence::Fields::a)>
struct GateSlopes {
  using Number = Scaled<T>;
  struct State {
    T mantissa[4];
    i32 exponent[4];
  };
  struct Parts {
    Number gain;
    Number gain_slope;
    Number h;
    Number h_slope;
  };
  using Shortcut = void;
  static WF_CONSTANT bool kExact = true;
  static WF_CONSTANT bool kNests = false;
  static WF_CONSTANT bool kHasEmpty = false;
  static WF_CONSTANT bool kIsChecked = false;

  [[nodiscard]] WF_DEVICE State identity() const { return seed(T(0)); }

  [[nodiscard]] WF_DEVICE State combine(const State& left, const State& right) const {
    const Parts l = opened(left);
    const Parts r = opened(right);
    return closed(times(r.gain, l.gain), times(r.gain_slope, l.gain) + times(r.gain, l.gain_slope),
                  times(r.gain, l.h) + r.h,
                  times(r.gain_slope, l.h) + times(r.gain, l.h_slope) + r.h_slope);
  }

  template <class Seed>
  [[nodiscard]] WF_DEVICE State seed(Seed h) const {
    return closed(number(1), number(0), number(h), number(0));
  }

  template <class A, class B, class G>
  [[nodiscard]] WF_DEVICE State load(i64 /*index*/, A a, B b, G /*g*/) const {
    return closed(number(a), number(1), number(b), number(0));
  }

  template <class A, class B, class G, class Result>
  WF_DEVICE void store(const State& state, i64 /*index*/, A /*a*/, B /*b*/, G g,
                       Result& term) const {
    put(term, times(number(g), opened(state).h_slope).value());
  }

  template <class Item>
  WF_DEVICE static Number number(Item item) {
    return Number::of(convert<T>(item));
  }

  WF_DEVICE static Parts opened(const State& state) {
    const auto part = [&](u32 i) { return Number{state.mantissa[i], state.exponent[i]}; };
    return {part(0), part(1), part(2), part(3)};
  }

  template <class... Numbers>
  WF_DEVICE static State closed(Numbers... parts) {
    return {{parts.mantissa...}, {parts.exponent...}};
  }

  Recurrence inner;
};

}  // namespace warpfold::device
