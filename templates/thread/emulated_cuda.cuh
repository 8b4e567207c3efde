// The rest of CUDA's scalar maths library and its usual intrinsics, for a user's text on the
// emulator. Their last bits may differ from a GPU's.
#pragma once

#include "thread/emulated_math.cuh"
#include "types.cuh"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// bugprone-macro-parentheses)

// Helpers that were written for nvcc bear these.
#define __device__
#define __host__
#define __forceinline__ inline

#define WF_IN_DOUBLE(name, result)                \
  inline double name(double x) { return result; } \
  inline float name##f(float x) { return static_cast<float>(name(static_cast<double>(x))); }
#define WF_ROUNDED(name, rounding)                                                            \
  inline int __float2int_##name(float x) { return warpfold_math::saturated(rounding##f(x)); } \
  inline int __double2int_##name(double x) { return warpfold_math::saturated(rounding(x)); }

namespace warpfold_math {

// clang-format off
WF_FROM_LIBM(acos) WF_FROM_LIBM(acosh) WF_FROM_LIBM(asin) WF_FROM_LIBM(asinh) WF_FROM_LIBM(atan)
WF_FROM_LIBM(atan2) WF_FROM_LIBM(atanh) WF_FROM_LIBM(cbrt) WF_FROM_LIBM(ceil)
WF_FROM_LIBM(copysign) WF_FROM_LIBM(cos) WF_FROM_LIBM(cosh) WF_FROM_LIBM(erf) WF_FROM_LIBM(erfc)
WF_FROM_LIBM(expm1) WF_FROM_LIBM(fdim) WF_FROM_LIBM(floor)
WF_FROM_LIBM(fmod) WF_FROM_LIBM(frexp) WF_FROM_LIBM(hypot) WF_FROM_LIBM(ilogb) WF_FROM_LIBM(ldexp)
WF_FROM_LIBM(lgamma) WF_FROM_LIBM(llrint) WF_FROM_LIBM(llround) WF_FROM_LIBM(log)
WF_FROM_LIBM(log10) WF_FROM_LIBM(log2) WF_FROM_LIBM(logb) WF_FROM_LIBM(lrint) WF_FROM_LIBM(lround)
WF_FROM_LIBM(modf) WF_FROM_LIBM(nearbyint) WF_FROM_LIBM(nextafter) WF_FROM_LIBM(pow)
WF_FROM_LIBM(remainder) WF_FROM_LIBM(rint) WF_FROM_LIBM(round) WF_FROM_LIBM(scalbn)
WF_FROM_LIBM(sin) WF_FROM_LIBM(sinh) WF_FROM_LIBM(tan)
WF_FROM_LIBM(tanh) WF_FROM_LIBM(tgamma) WF_FROM_LIBM(trunc)
    // clang-format on

    inline bool isnan(double x) {
  return __builtin_isnan(x);
}
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline bool signbit(double x) { return __builtin_signbit(x); }

inline double erfc_inverse(double y) {
  if (!(y > 0 && y < 2)) return y == 0 || y == 2 ? (1 - y) * __builtin_inf() : __builtin_nan("");
  double low = -6;
  double high = 28;
  for (int step = 0; step < 100; ++step) {
    const double middle = (low + high) / 2;
    (erfc(middle) > y ? low : high) = middle;
  }
  return y == 1 ? 0 : high;
}

inline int saturated(double x) {
  return isnan(x) ? 0 : static_cast<int>(fmin(fmax(x, -0x1p31), 0x1p31 - 1));
}

inline constexpr double kPi = 0x1.921fb54442d18p1;
WF_IN_DOUBLE(exp10, pow(10.0, x))
WF_IN_DOUBLE(rsqrt, 1 / sqrt(x))
WF_IN_DOUBLE(rcbrt, 1 / cbrt(x))
WF_IN_DOUBLE(sinpi, x == rint(x) ? 0 * x : sin(kPi * remainder(x, 2.0)))
WF_IN_DOUBLE(cospi, sinpi(0.5 - fabs(remainder(x, 2.0))))
WF_IN_DOUBLE(erfcx, x < 25 ? exp(x * x) * erfc(x) : (1 - 0.5 / (x * x)) / (x * sqrt(kPi)))
WF_IN_DOUBLE(erfcinv, erfc_inverse(x))
WF_IN_DOUBLE(erfinv, fabs(x) < 0x1p-18 ? x * sqrt(kPi) / 2 : copysign(erfc_inverse(1 - fabs(x)), x))
WF_IN_DOUBLE(normcdf, erfc(-x / sqrt(2.0)) / 2)
WF_IN_DOUBLE(normcdfinv, -sqrt(2.0) * erfc_inverse(2 * x))
WF_ROUNDED(rn, rint)
WF_ROUNDED(rz, trunc)
WF_ROUNDED(ru, ceil)
WF_ROUNDED(rd, floor)

inline float exp10(float x) { return exp10f(x); }

// The pointers alone choose the type.
template <class Real>
inline void sincos(decltype(Real()) x, Real* sine, Real* cosine) {
  *sine = sin(x);
  *cosine = cos(x);
}
inline void sincosf(float x, float* sine, float* cosine) { sincos(x, sine, cosine); }

inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0.0F), 1.0F); }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fsub_rn(float x, float y) { return x - y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fdiv_rn(float x, float y) { return x / y; }
inline double __dadd_rn(double x, double y) { return x + y; }
inline double __dsub_rn(double x, double y) { return x - y; }
inline double __dmul_rn(double x, double y) { return x * y; }
inline double __ddiv_rn(double x, double y) { return x / y; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline float __frcp_rn(float x) { return 1 / x; }
inline double __drcp_rn(double x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline double __dsqrt_rn(double x) { return sqrt(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __int2float_rn(int x) { return static_cast<float>(x); }
inline float __uint2float_rn(unsigned x) { return static_cast<float>(x); }

inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

// The builtin that counts bits may call the compiler's support library, which is not linked.
inline int __popcll(unsigned long long x) { return x == 0 ? 0 : 1 + __popcll(x & (x - 1)); }
inline int __popc(unsigned x) { return __popcll(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return static_cast<unsigned>(__brevll(x) >> 32); }
inline int __mulhi(int x, int y) { return static_cast<int>(1LL * x * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) {
  return static_cast<unsigned>(1ULL * x * y >> 32);
}
inline long long __mul64hi(long long x, long long y) {
  return static_cast<long long>(static_cast<__int128_t>(x) * y >> 64);
}
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned long long>(static_cast<__uint128_t>(x) * y >> 64);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((1ULL * high << 32 | low) >> shift % 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((1ULL * high << 32 | low) << shift % 32 >> 32);
}
inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned result = 0;
  for (int byte = 0; byte < 4; ++byte) {
    const auto picked = (1ULL * y << 32 | x) >> 8 * (selector >> 4 * byte & 7);
    result |= static_cast<unsigned>(picked & 0xff) << 8 * byte;
  }
  return result;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

inline void* memcpy(void* to, const void* from, decltype(sizeof(0)) bytes) {
  return __builtin_memcpy(to, from, bytes);
}

}  // namespace warpfold_math

#undef WF_IN_DOUBLE
#undef WF_ROUNDED
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming,
// bugprone-macro-parentheses)
