// What a user's text would take from <cmath>, <cstdint>, <cfloat> and <climits>.
//
// CUDA and the host's compiler overload the maths functions differently, so these hide both sets.
// Each takes any numbers, and computes in their common type, or in f64 if that is an integer.
#pragma once

#include "arithmetic.cuh"

#ifndef __CUDACC__
#include "thread/emulated_cuda.cuh"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
namespace warpfold_operator {

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long long;
using size_t = decltype(sizeof(0));
using ptrdiff_t = long;

// Not macros, so that a user's own may hide them.
enum : int {
  INT_MAX = 0x7fffffff,
  INT_MIN = -INT_MAX - 1,
  INT32_MAX = INT_MAX,
  INT32_MIN = INT_MIN
};
enum : unsigned { UINT_MAX = ~0U, UINT32_MAX = ~0U };
enum : long long {
  INT64_MAX = ~0ULL >> 1,
  INT64_MIN = -INT64_MAX - 1,
  LLONG_MAX = INT64_MAX,
  LLONG_MIN = INT64_MIN
};
enum : unsigned long long { UINT64_MAX = ~0ULL, ULLONG_MAX = ~0ULL };
#if __has_builtin(__builtin_bit_cast)
inline WF_CONSTANT float INFINITY = __builtin_bit_cast(float, 0x7f800000U);
inline WF_CONSTANT float NAN = __builtin_bit_cast(float, 0x7fc00000U);
#else
// NVRTC 12.0 has no constant expression for either.
static const float INFINITY = 1.0F / 0.0F;
static const float NAN = 0.0F / 0.0F;
#endif
inline WF_CONSTANT float FLT_MAX = 0x1.fffffep127F;
inline WF_CONSTANT float FLT_MIN = 0x1p-126F;
inline WF_CONSTANT float FLT_EPSILON = 0x1p-23F;
inline WF_CONSTANT double DBL_MAX = 0x1.fffffffffffffp1023;
inline WF_CONSTANT double DBL_MIN = 0x1p-1022;
inline WF_CONSTANT double DBL_EPSILON = 0x1p-52;
inline WF_CONSTANT double M_PI = 0x1.921fb54442d18p1;
inline WF_CONSTANT double M_E = 0x1.5bf0a8b145769p1;
inline WF_CONSTANT double M_LN2 = 0x1.62e42fefa39efp-1;

#define WF_MATH(name)                                                               \
  template <class... _Numbers>                                                      \
  WF_DEVICE auto name(_Numbers... numbers) {                                        \
    if constexpr (::warpfold::device::kIsSame<decltype((... + +numbers)), float>) { \
      return ::name##f(static_cast<float>(numbers)...);                             \
    } else {                                                                        \
      return ::name(static_cast<double>(numbers)...);                               \
    }                                                                               \
  }
#define WF_TEST(name)                                                 \
  template <class _Number>                                            \
  WF_DEVICE bool name(_Number number) {                               \
    return ::name(static_cast<decltype(number + 0.0F)>(number)) != 0; \
  }

// Like fmin and fmax, these two skip a NaN.
#define WF_EXTREME(name, of_integers)                       \
  template <class _A, class _B>                             \
  WF_DEVICE auto name(_A a, _B b) {                         \
    using Common = decltype(a + b);                         \
    if constexpr (::warpfold::device::kIsFloat<Common>) {   \
      return f##name(a, b);                                 \
    } else {                                                \
      return ::warpfold::device::of_integers<Common>(a, b); \
    }                                                       \
  }

// clang-format off
WF_MATH(acos) WF_MATH(acosh) WF_MATH(asin) WF_MATH(asinh) WF_MATH(atan) WF_MATH(atan2)
WF_MATH(atanh) WF_MATH(cbrt) WF_MATH(ceil) WF_MATH(copysign) WF_MATH(cos) WF_MATH(cosh)
WF_MATH(cospi) WF_MATH(erf) WF_MATH(erfc) WF_MATH(erfcinv) WF_MATH(erfcx) WF_MATH(erfinv)
WF_MATH(exp) WF_MATH(exp10) WF_MATH(exp2) WF_MATH(expm1) WF_MATH(fabs) WF_MATH(fdim) WF_MATH(floor)
WF_MATH(fma) WF_MATH(fmax) WF_MATH(fmin) WF_MATH(fmod) WF_MATH(hypot) WF_MATH(ilogb)
WF_MATH(lgamma) WF_MATH(llrint) WF_MATH(llround) WF_MATH(log) WF_MATH(log10) WF_MATH(log1p)
WF_MATH(log2) WF_MATH(logb) WF_MATH(lrint) WF_MATH(lround) WF_MATH(nearbyint) WF_MATH(nextafter)
WF_MATH(normcdf) WF_MATH(normcdfinv) WF_MATH(pow) WF_MATH(rcbrt) WF_MATH(remainder) WF_MATH(rint)
WF_MATH(round) WF_MATH(rsqrt) WF_MATH(sin) WF_MATH(sinh) WF_MATH(sinpi) WF_MATH(sqrt) WF_MATH(tan)
WF_MATH(tanh) WF_MATH(tgamma) WF_MATH(trunc)
WF_TEST(isfinite) WF_TEST(isinf) WF_TEST(isnan) WF_TEST(signbit)
WF_EXTREME(min, smaller) WF_EXTREME(max, larger)

#undef WF_MATH
#undef WF_TEST
#undef WF_EXTREME

template <class _Number>
WF_DEVICE auto abs(_Number number) {
  if constexpr (::warpfold::device::kIsFloat<decltype(+number)>) {
    return fabs(number);
  } else {
    return number < 0 ? -number : +number;
  }
}

// clang-format on

}  // namespace warpfold_operator
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
