// The arithmetic that operators are written in. It has no undefined case, so that the emulator
// gives the GPU's bits.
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
  if constexpr (kIsFloat<T>) {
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
    return a < b ? b : a;
  }
}

}  // namespace warpfold::device
