// The mathematical functions that NVRTC has built in, for the host compiler. Including <cmath>
// would double the time of a compile.
#pragma once

#define WF_UNARY(name)                                             \
  inline float name##f(float x) { return __builtin_##name##f(x); } \
  inline float name(float x) { return __builtin_##name##f(x); }    \
  inline double name(double x) { return __builtin_##name(x); }
#define WF_BINARY(name)                                                        \
  inline float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }    \
  inline double name(double x, double y) { return __builtin_##name(x, y); }

namespace warpfold_math {

// clang-format off
WF_UNARY(exp) WF_UNARY(exp2) WF_UNARY(expm1) WF_UNARY(log) WF_UNARY(log2) WF_UNARY(log10)
WF_UNARY(log1p) WF_UNARY(sqrt) WF_UNARY(cbrt) WF_UNARY(sin) WF_UNARY(cos) WF_UNARY(tan)
WF_UNARY(asin) WF_UNARY(acos) WF_UNARY(atan) WF_UNARY(sinh) WF_UNARY(cosh) WF_UNARY(tanh)
WF_UNARY(erf) WF_UNARY(erfc) WF_UNARY(fabs) WF_UNARY(floor) WF_UNARY(ceil) WF_UNARY(trunc)
WF_UNARY(round) WF_UNARY(rint)
WF_BINARY(pow) WF_BINARY(atan2) WF_BINARY(hypot) WF_BINARY(fmod) WF_BINARY(fmin) WF_BINARY(fmax)
WF_BINARY(copysign)

inline float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
// clang-format on
inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
inline float rsqrtf(float x) { return 1 / sqrt(x); }
inline float rsqrt(float x) { return 1 / sqrt(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline bool signbit(double x) { return __builtin_signbit(x); }

inline float abs(float x) { return fabs(x); }
inline double abs(double x) { return fabs(x); }
inline int abs(int x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }

// Like fmin and fmax, these skip a NaN.
template <class A, class B, class Common = decltype(A() + B())>
Common min(A a, B b) {
  return Common(b) < Common(a) || isnan(static_cast<double>(a)) ? b : a;
}

template <class A, class B, class Common = decltype(A() + B())>
Common max(A a, B b) {
  return Common(a) < Common(b) || isnan(static_cast<double>(a)) ? b : a;
}

}  // namespace warpfold_math

#undef WF_UNARY
#undef WF_BINARY

using namespace warpfold_math;

// Helpers that were written for nvcc bear these.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __device__
#define __host__
#define __forceinline__ inline
// NOLINTEND(bugprone-reserved-identifier)
