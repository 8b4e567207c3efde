// The map h -> a * h + b over floats, whose fields `a` and `b` each have an exponent. product.cuh
// says what a shortcut is.
//
// Zero times infinity is zero here, so that a gate of 0 clears an infinity in any grouping. It must
// also clear the NaN that two infinities make in some groupings, but not one from the input. So a
// `b` that is NaN has the exponent 0 if it is the input's, and otherwise 1. An `a` that is not
// finite records an infinite gate since the last gate of 0.
#pragma once

#include "scaled.cuh"

namespace warpfold::device {

template <class Fields, class T = decltype(Fields::a)>
class AffineShortcut {
  struct Run;

 public:
  static WF_CONSTANT bool kScans = true;

  WF_DEVICE static Fields normalised(const Fields& item) {
    const bool is_nan_gate = is_nan(item.a) & (item.a_exponent == 0);
    return with(item, Scaled<T>::of(item.a, item.a_exponent),
                is_nan_gate ? Scaled<T>{item.a, 0} : Scaled<T>::of(item.b, item.b_exponent));
  }

  WF_DEVICE static Fields combine(const Fields& l, const Fields& r) {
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

  // The state that the map gives for an h of 0.
  WF_DEVICE static T value(const Fields& map) {
    return is_finite(map.a) | !is_finite(map.b) ? term_of(map).value() : map.a * T(0);
  }

  template <class ForEach>
  WF_DEVICE static bool fold(Fields& total, u32 /*count*/, ForEach for_each) {
    Run run{total.b};
    // Gates that fall fast are common, so the gain is scaled at each step.
    Scaled<T> gain{T(0.25F), 2};
    auto least = Format::power(0);
    for_each([&](const Fields& item) {
      run.take(item);
      least = fmin(least, magnitude(item.a));
      gain = below_one(gain.mantissa * item.a, gain.exponent);
    });
    if (least == 0) gain.mantissa = T(0);
    total = with(total, Scaled<T>::rescaled(gain.mantissa, gain.exponent), Scaled<T>::of(run.h));
    return run.is_sound & !run.has_underflowed & is_finite(run.h) &
           ((least == 0) | (least >= Format::power(8 - Format::kBias)));
  }

  // The plain serial recurrence. What underflows in it matters only if a later gate is above 1.
  template <class Op, class Prefix>
  class Scan {
   public:
    WF_DEVICE Scan(const Op& op, const Prefix& prefix)
        : op_(op), start_(op.opened(prefix.outermost)), run_{value(start_)} {
      run_.is_sound = is_finite(start_.a);
      run_.has_underflowed = !(start_.b == T(0)) & (magnitude(run_.h) < Format::least_normal());
    }

    [[nodiscard]] WF_DEVICE bool is_sound() const { return run_.is_sound & is_finite(run_.h); }

    template <class... Items>
    WF_DEVICE T take(i64 index, Items... items) {
      const Fields item = op_.raw_load(index, items...);
      run_.is_sound &= !(run_.has_underflowed & amplifies(item.a));
      run_.take(item);
      return run_.h;
    }

    [[nodiscard]] WF_DEVICE auto finished(T h) const {
      return op_.closed(with(start_, {T(1), 0}, {h, 0}));
    }

   private:
    const Op& op_;
    Fields start_;
    Run run_;
  };

 private:
  using Format = FloatFormat<T>;

  struct Run {
    WF_DEVICE void take(const Fields& item) {
      T next;
      if constexpr (kIsFloat<T>) {
        next = fma(item.a, h, item.b);
      } else {
        next = item.a * h + item.b;
      }
      is_sound &= (item.a_exponent | item.b_exponent) == 0;
      has_underflowed |=
          (magnitude(next) < Format::least_normal()) & !(h == T(0)) & !(item.a == T(0));
      h = next;
    }

    T h;
    bool is_sound = true;
    bool has_underflowed = false;
  };

  // With a mantissa that no finite gate can overflow.
  WF_DEVICE static Scaled<T> below_one(T mantissa, i32 exponent) {
    if constexpr (kIsSame<T, f32>) {
      // A zero is not kept, so the caller must look for one.
      const u32 bits = bit_cast<u32>(mantissa);
      return {bit_cast<f32>((bits & 0x807fffffU) | 0x3f000000U),
              exponent + static_cast<i32>(bits << 1 >> 24) - 126};
    } else {
      const i32 shift = Format::exponent_of(mantissa);
      return {Format::shifted(Format::shifted(mantissa, -shift), -3), exponent + shift + 3};
    }
  }

  WF_DEVICE static bool amplifies(T gate) {
    if constexpr (kIsFloat<T>) {
      return fabs(gate) > 1;
    } else {
      return gate.re * gate.re + gate.im * gate.im > 1;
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
