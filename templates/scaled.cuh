// Floats with a wide exponent beside them, so that no grouping of factors overflows or underflows.
// Scaling by a power of two is exact, so each operation rounds as it would on the plain numbers.
#pragma once

#include "arithmetic.cuh"

namespace warpfold::device {

// Exponents stop here, which leaves room to add and subtract a few of them.
inline WF_CONSTANT i32 kMostExponent = 1 << 29;

// An underflow counts as rounding if its error grows by no more than this.
inline WF_CONSTANT i32 kHarmlessGrowth = 8;

// The larger part of a complex number, which is within a factor of 1.5 of its modulus.
template <class T>
WF_DEVICE auto magnitude(T value) {
  if constexpr (kIsComplex<T>) {
    return maximum(fabs(value.re), fabs(value.im));
  } else {
    return fabs(value);
  }
}

template <class T>
WF_DEVICE bool is_finite(T value) {
  return magnitude(value) < highest<decltype(magnitude(value))>();
}

template <class T>
struct FloatFormat {
  using Real = decltype(magnitude(T{}));
  static WF_CONSTANT i32 kBias = sizeof(Real) == 4 ? 127 : 1023;
  static WF_CONSTANT i32 kFractionBits = sizeof(Real) == 4 ? 23 : 52;

  // For the exponent of a normal number.
  WF_DEVICE static Real power(i32 exponent) {
    if constexpr (sizeof(Real) == 4) {
      return bit_cast<f32>((exponent + kBias) << kFractionBits);
    } else {
      return bit_cast<f64>(i64{exponent + kBias} << kFractionBits);
    }
  }

  WF_DEVICE static Real least_normal() { return power(1 - kBias); }

  // Limited so that its negative is a normal number's too.
  WF_DEVICE static i32 exponent_of(T value) {
    const auto biased = static_cast<i32>(bit_cast<u64>(magnitude(value)) >> kFractionBits);
    return clamped(biased - kBias, 1 - kBias, kBias - 1);
  }

  WF_DEVICE static T shifted(T value, i32 exponent) {
    if constexpr (kIsComplex<T>) {
      return {value.re * power(exponent), value.im * power(exponent)};
    } else {
      return value * power(exponent);
    }
  }
};

// mantissa * 2^exponent. Arithmetic takes and gives mantissas from 1 to 4, zeros, and what is not
// finite, whose exponent means nothing.
template <class T>
struct Scaled {
  static_assert(kIsFloat<T> || kIsComplex<T>, "Scaled needs a float type");
  using Format = FloatFormat<T>;

  // For a mantissa that is zero or normal.
  WF_DEVICE static Scaled rescaled(T mantissa, i32 exponent) {
    const i32 shift = Format::exponent_of(mantissa);
    return {Format::shifted(mantissa, -shift),
            clamped(exponent + shift, -kMostExponent, kMostExponent)};
  }

  // For any. One that is not finite keeps its exponent.
  WF_DEVICE static Scaled of(T mantissa, i32 exponent = 0) {
    const i32 boost = magnitude(mantissa) < Format::least_normal() ? Format::kFractionBits : 0;
    const Scaled number = rescaled(Format::shifted(mantissa, boost), exponent - boost);
    return {number.mantissa, is_finite(mantissa) ? number.exponent : exponent};
  }

  // Rounded once: the last factor is the largest step, so an earlier one can leave the normal
  // numbers only on the way to 0 or infinity.
  [[nodiscard]] WF_DEVICE T value() const {
    const auto step = [](i32 wanted) { return clamped(wanted, 1 - Format::kBias, Format::kBias); };
    const i32 last = step(exponent);
    const i32 middle = step(exponent - last);
    const i32 first = step(exponent - last - middle);
    return Format::shifted(Format::shifted(Format::shifted(mantissa, first), middle), last);
  }

  [[nodiscard]] WF_DEVICE bool is_zero() const { return mantissa == T(0); }

  WF_DEVICE Scaled operator-() const { return {-mantissa, exponent}; }
  WF_DEVICE Scaled operator-(const Scaled& other) const { return *this + -other; }

  WF_DEVICE Scaled operator*(const Scaled& other) const {
    return rescaled(multiply(mantissa, other.mantissa), exponent + other.exponent);
  }

  WF_DEVICE Scaled operator+(const Scaled& other) const {
    const bool leads = other.is_zero() | (!is_zero() & (exponent > other.exponent));
    const i32 common = leads ? exponent : other.exponent;
    const auto aligned = [=](const Scaled& term) {
      return Format::shifted(term.mantissa, clamped(term.exponent - common, 1 - Format::kBias, 0));
    };
    return rescaled(aligned(*this) + aligned(other), common);
  }

  T mantissa;
  i32 exponent;
};

// Zero times infinity is zero.
template <class T>
WF_DEVICE T times(T x, T y) {
  const T product = multiply(x, y);
  const bool has_zero = kIsFloat<T> || (x == T(0)) | (y == T(0));
  return (is_nan(product) & !(is_nan(x) | is_nan(y)) & has_zero) ? T(0) : product;
}

template <class T>
WF_DEVICE Scaled<T> times(Scaled<T> x, Scaled<T> y) {
  return Scaled<T>::rescaled(times(x.mantissa, y.mantissa), x.exponent + y.exponent);
}

}  // namespace warpfold::device
