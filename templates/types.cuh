// The few type utilities that device code needs. NVRTC ships no standard headers.
#pragma once

#include "elements.cuh"

#ifdef __CUDACC__
#define WF_DEVICE __device__ __forceinline__
#define WF_OUTLINED __device__ __noinline__
#define WF_BUILT_IN(name) name
#define WF_PRAGMA(text) _Pragma(#text)
#define WF_UNROLL(count) WF_PRAGMA(unroll count)
#else
#define WF_DEVICE inline
#define WF_OUTLINED __attribute__((noinline))
#define WF_UNROLL(count)
#define WF_BUILT_IN(name) __builtin_##name
#endif

// NVRTC gives each constant a place in global memory unless it is marked as built in, and sixty of
// them make a kernel take ten times as long to load. A marked one has no address, which the source
// of a user's kernel might take.
#if defined(__CUDACC_RTC__) && !defined(WF_BLOCK_SHAPE)
#define WF_CONSTANT __attribute__((device_builtin)) constexpr
#else
#define WF_CONSTANT constexpr
#endif

namespace warpfold::device {

inline WF_CONSTANT u32 kWarpSize = 32;
inline WF_CONSTANT u32 kAllLanes = 0xffffffffU;
inline WF_CONSTANT u32 kVectorBytes = 16;  // the widest access, and the bulk copy engine's unit
inline WF_CONSTANT u32 kCacheLineBytes = 128;

// Such a value stays in local memory, and its words are moved in loops.
template <class T>
inline WF_CONSTANT bool kIsInMemory = sizeof(T) > 256 && alignof(T) >= 4;

// Strided items are found by their distance from an origin, which must be less than this. Below it
// a division is one 32-bit multiplication, however large the array.
inline WF_CONSTANT u32 kMaxDistance = 1 << 15;

template <class A, class B>
inline WF_CONSTANT bool kIsSame = false;
template <class A>
inline WF_CONSTANT bool kIsSame<A, A> = true;

template <class T>
inline WF_CONSTANT bool kIsFloat = kIsSame<T, f32> || kIsSame<T, f64>;

template <class T>
inline WF_CONSTANT bool kIsComplex = kIsSame<T, complex64> || kIsSame<T, complex128>;

template <class T>
inline WF_CONSTANT bool kIsSmall = false;
template <class T, u32 Count>
inline WF_CONSTANT bool kIsSmall<Small<T, Count>> = true;

template <u32... Each>
struct Numbers {};

// It halves the count, because NVRTC nests only 200 instantiations.
template <u32 Count>
struct Counted {
  template <u32... Half, u32... Odd>
  WF_DEVICE static auto doubled(Numbers<Half...>, Numbers<Odd...>)
      -> Numbers<Half..., Count / 2 + Half..., Count - 1 + Odd...>;

  using Type =
      decltype(doubled(typename Counted<Count / 2>::Type{}, typename Counted<Count % 2>::Type{}));
};
template <>
struct Counted<0> {
  using Type = Numbers<>;
};
template <>
struct Counted<1> {
  using Type = Numbers<0>;
};

// 0 to Count - 1. Expanding them compiles much faster than a loop that is unrolled, or a recursion.
template <u32 Count>
using NumbersBelow = typename Counted<Count>::Type;

template <u32... Each, class Visitor>
WF_DEVICE void for_each_number(Numbers<Each...> /*numbers*/, const Visitor& visit) {
  (visit(Each), ...);
}

// Calls `visit(index)` for each element of a small array's first axis.
template <class Array, class Visitor>
WF_DEVICE void for_each_element(const Visitor& visit) {
  for_each_number(NumbersBelow<sizeof(Array) / sizeof(typename Array::Inner)>{}, visit);
}

template <class... Types>
struct List {};

// An item's index, with what the compiler knows of the item where it unrolls a pack.
struct ItemIndex {
  WF_DEVICE ItemIndex(i64 index, bool is_last = true, bool is_sound = false)
      : value(index), may_end_piece(is_last), is_checked(is_sound) {}
  WF_DEVICE operator i64() const { return value; }

  i64 value;
  bool may_end_piece;  // in the order of the scan
  bool is_checked;     // by the operator's shortcut
};

using AnyWord = __attribute__((may_alias)) u32;

// Keeps the bytes that both types have. Any more are zero.
template <class To, class From>
WF_DEVICE To bit_cast(const From& from) {
  constexpr u32 kBytes = sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From);
  To to;
  if constexpr (kBytes < sizeof(To)) to = {};
  WF_BUILT_IN(memcpy)(static_cast<void*>(&to), &from, kBytes);
  return to;
}

// `Count` neighbouring items that move in one access, unless they are small arrays.
template <class T, u32 Count>
struct alignas(kIsSmall<T> ? alignof(T) : sizeof(T) * Count) Pack {
  T item[Count];
};

// A value as 32-bit words. That is how it crosses lanes and blocks.
template <class T>
struct Words {
  static WF_CONSTANT u32 kCount = (sizeof(T) + 3) / 4;
  u32 word[kCount];
};

template <class T>
WF_DEVICE T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
WF_DEVICE T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
WF_DEVICE T clamped(T value, T low, T high) {
  return smaller(larger(value, low), high);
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
