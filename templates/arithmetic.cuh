// The arithmetic that operators are written in. It has no undefined case, so that the emulator
// gives the GPU's bits unless a function says otherwise.
#pragma once

#include "thread/thread.cuh"

namespace warpfold::device {

template <class T>
WF_DEVICE T highest() {
  if constexpr (kIsFloat<T>) {
    return static_cast<T>(bit_cast<f32>(0x7f800000U));
  } else if constexpr (static_cast<T>(-1) > T{}) {
    return static_cast<T>(-1);
  } else {
    return static_cast<T>(~0ULL >> (65 - 8 * sizeof(T)));
  }
}

template <class T>
WF_DEVICE T lowest() {
  if constexpr (kIsFloat<T>) {
    return -highest<T>();
  } else if constexpr (kIsSame<T, bool>) {
    return false;
  } else {
    return static_cast<T>(~highest<T>());
  }
}

// Integers are added and multiplied unsigned, where overflow wraps. For bool that gives or and and.
template <class T>
WF_DEVICE auto wrapping(T value) {
  if constexpr (kIsFloat<T> || kIsComplex<T>) {
    return value;
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<u64>(value);
  } else {
    return static_cast<u32>(value);
  }
}

template <class T>
WF_DEVICE T add(T a, T b) {
  return static_cast<T>(wrapping(a) + wrapping(b));
}

template <class T>
WF_DEVICE T multiply(T a, T b) {
  if constexpr (kIsComplex<T>) {
    // The imaginary 0 of a factor 1 would turn an infinity into NaN, so 1 would be no identity.
    if (a == T(1) || b == T(1)) return a == T(1) ? b : a;
  }
  return static_cast<T>(wrapping(a) * wrapping(b));
}

template <class T>
WF_DEVICE T minimum(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return float_min(a, b);
  } else {
    return smaller(a, b);
  }
}

template <class T>
WF_DEVICE T maximum(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return float_max(a, b);
  } else {
    return larger(a, b);
  }
}

template <class T>
WF_DEVICE bool is_nan(T value) {
  if constexpr (kIsComplex<T>) {
    return is_nan(value.re) || is_nan(value.im);
  } else {
    return value != value;  // NOLINT(misc-redundant-expression)
  }
}

template <class T>
WF_DEVICE bool is_infinite(T value) {
  if constexpr (kIsFloat<T>) {
    return fabs(value) == highest<T>();
  } else {
    return false;
  }
}

// For f32 these use the GPU's approximate instructions, so the emulator's last bits differ.

template <class T>
WF_DEVICE T fast_exp(T value) {
  if constexpr (kIsSame<T, f32>) {
    return rough_exp2(value * 0x1.715476p0F);
  } else {
    return exp(value);
  }
}

template <class T>
WF_DEVICE T fast_exp2(T value) {
  static_assert(kIsFloat<T>, "fast_exp2 takes a real float");
  if constexpr (kIsSame<T, f32>) {
    return rough_exp2(value);
  } else {
    return exp2(value);
  }
}

template <class T>
WF_DEVICE T fast_sqrt(T value) {
  static_assert(kIsFloat<T>, "fast_sqrt takes a real float");
  if constexpr (kIsSame<T, f32>) {
    return rough_sqrt(value);
  } else {
    return sqrt(value);
  }
}

template <class T>
WF_DEVICE T fast_reciprocal(T value) {
  static_assert(kIsFloat<T>, "fast_reciprocal takes a real float");
  if constexpr (kIsSame<T, f32>) {
    return rough_reciprocal(value);
  } else {
    return 1 / value;
  }
}

template <class T>
WF_DEVICE T fast_log1p(T value) {
  if constexpr (kIsSame<T, f32>) {
    // Near 0 the instruction's absolute error would be the whole result, so a series takes over.
    const f32 tail = fma(value, fma(value, -0.25F, 1 / 3.0F), -0.5F);
    const f32 far = rough_log2(1 + value) * 0x1.62e43p-1F;
    return fabs(value) < 0x1p-5F ? value * fma(value, tail, 1.0F) : far;
  } else {
    return log1p(value);
  }
}

}  // namespace warpfold::device
