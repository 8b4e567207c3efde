// The mathematical functions that NVRTC has built in and the templates use, for the host compiler.
// Including <cmath> would double the time of a compile. emulated_cuda.cuh has the rest.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WF_FROM_LIBM(name)                     \
  template <class... Rest>                     \
  inline auto name##f(float x, Rest... rest) { \
    return __builtin_##name##f(x, rest...);    \
  }                                            \
  template <class... Rest>                     \
  inline auto name(float x, Rest... rest) {    \
    return __builtin_##name##f(x, rest...);    \
  }                                            \
  template <class... Rest>                     \
  inline auto name(double x, Rest... rest) {   \
    return __builtin_##name(x, rest...);       \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace warpfold_math {

// clang-format off
WF_FROM_LIBM(exp) WF_FROM_LIBM(fabs) WF_FROM_LIBM(fma) WF_FROM_LIBM(fmax) WF_FROM_LIBM(fmin)
WF_FROM_LIBM(exp2) WF_FROM_LIBM(log1p) WF_FROM_LIBM(sqrt)
// clang-format on

}  // namespace warpfold_math

using namespace warpfold_math;
