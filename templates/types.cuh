// Element types and the few type utilities that device code needs. NVRTC ships no standard headers.
#pragma once

#ifdef __CUDACC__
#define WF_DEVICE __device__ __forceinline__
#define WF_PRAGMA(text) _Pragma(#text)
#define WF_UNROLL(count) WF_PRAGMA(unroll count)
#else
#define WF_DEVICE inline
#define WF_UNROLL(count)
#endif

namespace warpfold::device {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// Storage formats: they are converted on load and on store, and never computed with.
enum class f16 : u16 {};
enum class bf16 : u16 {};
enum class bool8 : u8 {};  // any byte but zero is true, which a C++ bool may not hold

inline constexpr u32 kWarpSize = 32;
inline constexpr u32 kVectorBytes = 16;  // the widest access, and the bulk copy engine's unit

template <class A, class B>
inline constexpr bool kIsSame = false;
template <class A>
inline constexpr bool kIsSame<A, A> = true;

template <class T>
inline constexpr bool kIsFloat = kIsSame<T, f32> || kIsSame<T, f64>;

template <class To, class From>
WF_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC__
  memcpy(&to, &from, sizeof(To));
#else
  __builtin_memcpy(&to, &from, sizeof(To));
#endif
  return to;
}

// `Count` neighbouring items that move in one access.
template <class T, u32 Count>
struct alignas(sizeof(T) * Count) Pack {
  T item[Count];
};

// A small integer, or any value of whole words, as 32-bit words. That is how it crosses lanes and
// blocks.
template <class T>
struct Words {
  static constexpr u32 kCount = (sizeof(T) + 3) / 4;
  u32 word[kCount];
};

template <class T>
WF_DEVICE Words<T> to_words(const T& value) {
  if constexpr (sizeof(T) < 4) {
    return {{static_cast<u32>(value)}};
  } else {
    return bit_cast<Words<T>>(value);
  }
}

template <class T>
WF_DEVICE T from_words(const Words<T>& words) {
  if constexpr (sizeof(T) < 4) {
    return static_cast<T>(words.word[0]);
  } else {
    return bit_cast<T>(words);
  }
}

template <class T>
WF_DEVICE T smaller(T a, T b) {
  return b < a ? b : a;
}

// How many of the `count` items that start at `first` lie before `end`.
template <class Index>
WF_DEVICE u32 items_before(Index end, Index first, u32 count) {
  return first < end ? static_cast<u32>(smaller<Index>(end - first, count)) : 0;
}

// Rounds to nearest even. Gives the bits of the sm_80 instruction, NaN included.
WF_DEVICE bf16 round_to_bf16_by_parts(f32 value) {
  const u32 bits = bit_cast<u32>(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return bf16{0x7fff};
  return static_cast<bf16>((bits + 0x7fffU + ((bits >> 16) & 1)) >> 16);
}

}  // namespace warpfold::device
