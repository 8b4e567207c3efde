// The map h -> a * h + b over floats, whose fields `a` and `b` each have an exponent. product.cuh
// says what a shortcut is.
//
// Zero times infinity is zero here, so that a gate of 0 clears an infinity in any grouping. It must
// also clear the NaN that two infinities make in some groupings, but not one from the input. So a
// `b` that is NaN has the exponent 0 if it is the input's, and otherwise 1. An `a` that is not
// finite records an infinite gate since the last gate of 0.
//
// A gradient's items have more. Their `b` may be the product of `a` and their `source`, and so may
// have underflowed. The state before an item that has a `weight` will be multiplied by that, which
// may itself have overflowed or underflowed: see adaptors/recurrence_adjoints.cuh.
#pragma once

#include "scaled.cuh"

namespace warpfold::device {

template <class Fields, class T = decltype(Fields::a)>
class AffineShortcut {
 public:
  static WF_CONSTANT bool kScans = true;

  WF_DEVICE static Fields normalised(const Fields& item) {
    const bool is_nan_gate = is_nan(item.a) & (item.a_exponent == 0);
    return plain_if_moderate(
        with(item, Scaled<T>::of(item.a, item.a_exponent),
             is_nan_gate ? Scaled<T>{item.a, 0} : Scaled<T>::of(item.b, item.b_exponent)));
  }

  // A term of a moderate size is kept as a plain number, which takes half the work.
  WF_DEVICE static Fields combine(const Fields& l, const Fields& r) {
    if constexpr (kIsFloat<T>) {
      const Scaled<T> gain = gain_of(l) * gain_of(r);
      // A scale that is cut short leaves the sum immoderate, or the product too small to count.
      const T term =
          Format::shifted(r.a * l.b, clamped(r.a_exponent, 1 - Format::kBias, Format::kBias)) + r.b;
      if (((l.b_exponent | r.b_exponent) == 0) & is_finite(gain.mantissa) &
          (is_moderate(term) | ((l.b == 0) & (r.b == 0)))) {
        return with(r, gain, {term, 0});
      }
    }
    return plain_if_moderate(combine_scaled(normalised_term(l), normalised_term(r)));
  }

  // The state that the map gives for an h of 0.
  WF_DEVICE static T value(const Fields& map) {
    return (is_finite(map.a) | !is_finite(map.b)) ? term_of(map).value() : map.a * T(0);
  }

  template <class Items>
  WF_DEVICE static bool fold(Fields& total, const Items& items) {
    if (fold_falling(total, items)) return true;
    Run run{total.b};
    Gain gain;
    items.for_each([&](const auto& item) {
      run.take(item);
      gain.take(item.a);
    });
    const bool is_sound = run.is_sound() && gain.is_sound() &&
                          !(run.has_been_tiny() && loses_digits<true>(total.b, false, items));
    total = plain_if_moderate(with(total, gain.value(items.count()), Scaled<T>::of(run.h)));
    return is_sound;
  }

  // The plain serial recurrence.
  template <class Op, class Prefix>
  class Scan {
   public:
    WF_DEVICE Scan(const Op& op, const Prefix& prefix)
        : op_(op), start_(op.opened(prefix.outermost)), h_(value(start_)) {}

    template <class Items>
    [[nodiscard]] WF_DEVICE bool is_sound(const Items& items) const {
      Weights<decltype(items.any_item())> weights;
      const bool has_underflowed = !(start_.b == T(0)) & is_tiny(h_);
      if (items.is_tame() && is_finite(start_.a) && magnitude(h_) < tame_limit()) {
        if (!(weights.kAreGiven && has_underflowed)) return true;
        auto sizes = weights;
        items.for_each([&](const auto& item) { sizes.take(item, h_); });
        if (!sizes.are_heavy()) return true;
      }
      Run run{h_};
      bool may_grow = false;
      items.for_each([&](const auto& item) {
        weights.take(item, run.h);
        run.take(item);
        may_grow |= size_of_gate(item.a) > 1;
      });
      return is_finite(start_.a) && run.is_sound() && weights.are_sound() &&
             !((may_grow | weights.are_heavy()) && (has_underflowed | run.has_been_tiny()) &&
               loses_digits<false>(h_, has_underflowed, items));
    }

    template <class State>
    [[nodiscard]] WF_DEVICE State start(const State& /*exact*/) const {
      return finished(h_);
    }

    template <class... Items>
    WF_DEVICE T take(i64 index, Items... items) {
      return h_ = step(op_.raw_load(index, items...), h_);
    }

    [[nodiscard]] WF_DEVICE auto finished(T h) const {
      return op_.closed(with(start_, {T(1), 0}, {h, 0}));
    }

   private:
    const Op& op_;
    Fields start_;
    T h_;
  };

 private:
  using Format = FloatFormat<T>;
  using Real = typename Format::Real;

  // Gates seldom exceed 1 by much. Then nothing grows back far from an underflow, so the state
  // needs a look only at the end, and the gain only after each pack. That halves the instructions.
  template <class Items>
  WF_DEVICE static bool fold_falling(Fields& total, const Items& items) {
    constexpr Real kMostGrowth = 14;  // as a natural logarithm: under 2^21
    constexpr i32 kHigh = Format::kBias - 27;
    const Real least_safe = Format::power(50 - Format::kBias);
    T h = total.b;
    T gain = Format::power(kHigh);
    i32 exponent = -kHigh;
    Real least_gain = 1;
    Real least_gate = 1;
    Real most_gate = 1;
    Real terms = 0;
    Weights<decltype(items.any_item())> weights;
    i32 exponents = 0;
    items.for_each_by_packs(
        [&](const auto& item) {
          h = step(item, h);
          gain = gain * item.a;
          least_gate = fmin(least_gate, magnitude(item.a));
          most_gate = fmax(most_gate, size_of_gate(item.a));
          terms += magnitude(source_of(item));
          weights.take(item, h);
          exponents |= item.a_exponent | item.b_exponent;
        },
        [&] {
          least_gain = fmin(least_gain, magnitude(gain));
          const i32 shift = Format::exponent_of(gain);
          gain = Format::shifted(Format::shifted(gain, -shift), kHigh);
          exponent += shift - kHigh;
        });
    if (!((exponents == 0) & ((most_gate - 1) * static_cast<Real>(items.count()) <= kMostGrowth) &
          ((least_gain >= least_safe) | (least_gate == 0)) & is_finite(h) &
          ((magnitude(h) >= least_safe) | (terms == 0)))) {
      return false;
    }
    // No state that starts below the limit can then overflow, or grow back at all.
    if (kIsFloat<T> && most_gate == 1 && terms < tame_limit() && weights.are_tame()) {
      items.note_tame();
    }
    total = plain_if_moderate(with(total, Scaled<T>::rescaled(gain, exponent), Scaled<T>::of(h)));
    return true;
  }

  WF_DEVICE static Fields combine_scaled(const Fields& l, const Fields& r) {
    Scaled<T> gain = gain_of(l) * gain_of(r);
    Scaled<T> term = Scaled<T>{r.a * l.b, r.a_exponent + l.b_exponent} + term_of(r);
    if (!(is_finite(gain.mantissa) & is_finite(term.mantissa))) {
      if (r.a == T(0)) gain = gain_of(r);
      if (!is_finite(gain.mantissa)) gain.exponent = 1;
      // A real gain is NaN if it had a 0 and then an infinity.
      if (r.a == T(0) || (kIsFloat<T> && is_nan(r.a)) || l.b == T(0)) term = term_of(r);
      if (!is_finite(term.mantissa)) term.exponent = 1;
      if (has_input_nan(l) || has_input_nan(r)) term = {l.b + r.b, 0};
    }
    return with(r, gain, term);
  }

  WF_DEVICE static Real tame_limit() { return Format::power(Format::kBias - 2); }

  static WF_CONSTANT i32 kModerate = Format::kBias / 3;

  WF_DEVICE static bool is_moderate(T term) {
    return (magnitude(term) > Format::power(-kModerate)) &
           (magnitude(term) < Format::power(kModerate));
  }

  WF_DEVICE static Fields plain_if_moderate(const Fields& map) {
    const T term = Format::shifted(map.b, clamped(map.b_exponent, -2 * kModerate, 2 * kModerate));
    const bool is_plain = kIsFloat<T> && (is_moderate(term) | (map.b == T(0)));
    return with(map, gain_of(map), is_plain ? Scaled<T>{term, 0} : term_of(map));
  }

  WF_DEVICE static Fields normalised_term(const Fields& map) {
    return kIsFloat<T> ? with(map, gain_of(map), Scaled<T>::of(map.b, map.b_exponent)) : map;
  }

  template <class Item>
  WF_DEVICE static T step(const Item& item, T h) {
    if constexpr (kIsFloat<T>) {
      return fma(item.a, h, item.b);
    } else {
      return item.a * h + item.b;
    }
  }

  template <class Item>
  WF_DEVICE static T source_of(const Item& item) {
    if constexpr (requires { item.source; }) return item.source;
    return item.b;
  }

  // Whether it would bring an underflow of the state before it to light.
  template <class Item>
  WF_DEVICE static bool grows(const Item& item) {
    if constexpr (requires { item.weight; }) {
      if (magnitude(item.weight) > kHarmlessGrowth) return true;
    }
    return size_of_gate(item.a) > 1;
  }

  WF_DEVICE static bool is_tiny(T h) { return magnitude(h) < Format::least_normal(); }

  // The extremes of a piece's weights, if it has any.
  template <class Item>
  struct Weights {
    static WF_CONSTANT bool kAreGiven = requires(Item item) { item.weight; };

    WF_DEVICE void take([[maybe_unused]] const Item& item, [[maybe_unused]] T before) {
      if constexpr (kAreGiven) {
        const Real size = magnitude(item.weight);
        least = fmin(least, size);
        most = fmax(most, size);
        if (Item::is_faint(size)) most_faint = fmax(most_faint, size);
        least_term = fmin(least_term, magnitude(item.b));
        most_state = fmax(most_state, magnitude(before) + magnitude(item.source));
        if (!item.is_bound) most_product = fmax(most_product, size * magnitude(before));
      }
    }

    [[nodiscard]] WF_DEVICE bool has_faint() const {
      if constexpr (kAreGiven) return Item::is_faint(least);
      return false;
    }

    [[nodiscard]] WF_DEVICE bool are_heavy() const { return most > kHarmlessGrowth; }

    // With any state before the piece. Beside a normal term, an underflow is less than its
    // rounding.
    [[nodiscard]] WF_DEVICE bool are_tame() const {
      return !has_faint() && is_finite(most) && !(are_heavy() && is_tiny(least_term));
    }

    // With the states that they were taken with.
    [[nodiscard]] WF_DEVICE bool are_sound() const {
      if constexpr (kAreGiven) {
        if (has_faint() && Item::is_lost(most_faint, most_state, most_product)) return false;
      }
      return is_finite(most) && is_finite(most_state);
    }

    Real least = 1;
    Real most = 0;
    Real most_faint = 0;
    Real least_term = 1;
    Real most_state = 0;
    Real most_product = 0;
  };

  struct Run {
    template <class Item>
    WF_DEVICE void take(const Item& item) {
      h = step(item, h);
      if (!(item.a == T(0))) least = fmin(least, magnitude(h));
      exponents |= item.a_exponent | item.b_exponent;
    }

    [[nodiscard]] WF_DEVICE bool is_sound() const { return exponents == 0 && is_finite(h); }
    [[nodiscard]] WF_DEVICE bool has_been_tiny() const { return least < Format::least_normal(); }

    T h;
    Real least = 1;  // of the states that may have underflowed
    i32 exponents = 0;
  };

  // Tells an underflow from an exact 0. It matters only if a later item `grows`, which after a
  // piece that `GoesOn` one may.
  template <bool GoesOn, class Items>
  WF_DEVICE static bool loses_digits(T h, bool has_underflowed, const Items& items) {
    bool matters = false;
    items.template for_each<1>([&](const auto& item) {
      const T next = step(item, h);
      matters |= has_underflowed & grows(item);
      const bool multiplies = !(h == T(0)) | !(source_of(item) == item.b);
      has_underflowed |= is_tiny(next) & multiplies & !(item.a == T(0));
      h = next;
    });
    return GoesOn ? has_underflowed : matters;
  }

  // Gates that fall fast are common, so their product is scaled at each step, to a mantissa that no
  // finite gate can overflow.
  class Gain {
   public:
    WF_DEVICE void take(T gate) {
      least_ = fmin(least_, magnitude(gate));
      if constexpr (kIsSame<T, f32>) {
        // The sign and the exponent's bias are put back at the end.
        const u32 bits = bit_cast<u32>(mantissa_ * fabs(gate));
        mantissa_ = bit_cast<f32>((bits & 0x007fffffU) | 0x3f000000U);
        exponent_ += static_cast<i32>(bits >> 23);
        signs_ ^= bit_cast<u32>(gate);
      } else {
        const T product = mantissa_ * gate;
        const i32 shift = Format::exponent_of(product);
        mantissa_ = Format::shifted(Format::shifted(product, -shift), -3);
        exponent_ += shift + 3;
      }
    }

    [[nodiscard]] WF_DEVICE bool is_sound() const {
      return (least_ == 0) | (least_ >= Format::power(8 - Format::kBias));
    }

    [[nodiscard]] WF_DEVICE Scaled<T> value([[maybe_unused]] u32 gates) const {
      const T mantissa = least_ == 0 ? T(0) : mantissa_;
      if constexpr (kIsSame<T, f32>) {
        return Scaled<T>::rescaled(signs_ >> 31 != 0 ? -mantissa : mantissa,
                                   exponent_ - 126 * static_cast<i32>(gates));
      } else {
        return Scaled<T>::rescaled(mantissa, exponent_);
      }
    }

   private:
    T mantissa_ = T(0.25F);
    i32 exponent_ = 2;
    u32 signs_ = 0;
    Real least_ = 1;
  };

  // Its modulus, or for a complex one the square of that.
  WF_DEVICE static Real size_of_gate(T gate) {
    if constexpr (kIsFloat<T>) {
      return fabs(gate);
    } else {
      return gate.re * gate.re + gate.im * gate.im;
    }
  }

  WF_DEVICE static Scaled<T> gain_of(const Fields& map) { return {map.a, map.a_exponent}; }
  WF_DEVICE static Scaled<T> term_of(const Fields& map) { return {map.b, map.b_exponent}; }
  WF_DEVICE static bool has_input_nan(const Fields& map) {
    return is_nan(map.b) && map.b_exponent == 0;
  }

  WF_DEVICE static Fields with(Fields map, Scaled<T> gain, Scaled<T> term) {
    map.a = gain.mantissa;
    map.a_exponent = gain.exponent;
    map.b = term.mantissa;
    map.b_exponent = term.exponent;
    return map;
  }
};

}  // namespace warpfold::device
