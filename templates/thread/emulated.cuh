// The thread layer for the host compiler. thread/cuda.cuh documents each function.
#pragma once

#include "thread/emulated_math.cuh"
#include "thread/emulator_hooks.cuh"
#include "types.cuh"

#define WF_KERNEL(threads, blocks) static
#define WF_EXPORT_KERNEL(name)                                          \
  extern "C" __attribute__((visibility("default")))                     \
  const ::warpfold::device::EmulatedKernel warpfold_emulated_kernel = { \
      &::warpfold::device::hooks,                                       \
      [](void* const* arguments) { ::warpfold::device::call_kernel(name, arguments); }};

namespace warpfold::device {

static const EmulatorHooks* hooks = nullptr;

template <class T>
T read_argument(const void* bytes) {
  T value;
  __builtin_memcpy(&value, bytes, sizeof(T));
  return value;
}

template <class... Parameters>
void call_kernel(void (*kernel)(Parameters...), void* const* arguments) {
  struct Call {
    Call(void (*function)(Parameters...), Parameters... values) { function(values...); }
  };
  const auto next = [&] { return *arguments++; };
  // Braces, because only they evaluate their items from left to right.
  const Call call{kernel, read_argument<Parameters>(next())...};
}

#ifndef WF_BLOCK_SHAPE
inline u32 thread_index() { return hooks->place()->thread; }
inline u32 launched_index() { return hooks->place()->block; }
inline u32 launched_count() { return hooks->place()->grid.x; }
#endif

inline u8* launched_shared_memory() { return hooks->place()->shared; }

inline void sync_block() { hooks->sync_block(false); }
inline void sync_warp() { hooks->sync_lanes(kAllLanes); }

inline u32 shuffle_word(u32 word, u32 lane) {
  return hooks->shuffle(kAllLanes, word, lane % kWarpSize);
}

inline u32 shuffle_word_up(u32 word, u32 by) {
  const u32 lane = hooks->place()->thread % kWarpSize;
  return shuffle_word(word, lane >= by ? lane - by : lane);
}

inline u32 shuffle_word_down(u32 word, u32 by) {
  const u32 lane = hooks->place()->thread % kWarpSize;
  return shuffle_word(word, lane + by < kWarpSize ? lane + by : lane);
}

inline u32 ballot(bool vote) { return hooks->ballot(kAllLanes, vote); }

inline void await_earlier_kernels() {}  // emulated launches never overlap

// Threads change only inside hooks, so whatever runs between two of them is atomic.

template <class T>
T read_atomically(const T* address) {
  hooks->yield();
  return *address;
}

// Returns the old value.
template <class T, class Change>
T change_atomically(T* address, Change change) {
  const T old = read_atomically(address);
  *address = change(old);
  hooks->announce_write(address);
  return old;
}

template <class T>
void expect_change(const T* address, T seen) {
  if (bit_cast<u64>(*address) == bit_cast<u64>(seen)) hooks->await_write(address);
}

inline void global_store(u64* address, u64 word) {
  change_atomically(address, [&](u64 /*old*/) { return word; });
}

inline u64 global_add(u64* address, u64 amount) {
  return change_atomically(address, [&](u64 old) { return old + amount; });
}

// A word at a time, with other threads running in between.
template <u32 Count>
Pack<u64, Count> global_load(const Pack<u64, Count>* address) {
  Pack<u64, Count> words;
  for (u32 i = 0; i < Count; ++i) words.item[i] = read_atomically(address->item + i);
  return words;
}

inline void global_raise(u64* address, u64 word, bool is_signed) {
  change_atomically(address, [&](u64 old) -> u64 {
    return is_signed ? larger<i64>(old, word) : larger(old, word);
  });
}

inline u64 global_replace(u64* address, u64 expected, u64 word) {
  return change_atomically(address, [&](u64 old) { return old == expected ? word : old; });
}

inline void release_to_host(u64* address, u64 word) {
  __atomic_store(address, &word, __ATOMIC_RELEASE);
}

template <class T>
void async_load(T* shared, const T* global) {
  hooks->async_load(shared, global, sizeof(T));
}

inline void async_load_wait() {
  hooks->async_load_commit();
  hooks->async_load_wait(0);
}

// A real read, so that one outside the array meets a guard page or a sanitizer.
inline void prefetch_line(const u8* global) {
  [[maybe_unused]] const u8 byte = *static_cast<const volatile u8*>(global);
}

inline void fence_for_bulk_copy() {}

inline void bulk_load(void* shared, const void* global, u32 bytes, u64* barrier) {
  hooks->bulk_load(shared, global, bytes, barrier);
}

inline void bulk_load_wait(u64* barrier) { hooks->bulk_load_wait(barrier); }

inline void bulk_store(void* global, const void* shared, u32 bytes, bool /*evicts_first*/ = false) {
  hooks->bulk_store(global, shared, bytes);
}

inline void bulk_store_wait() { hooks->bulk_store_wait(); }
inline void bulk_prefetch(const void* global, u32 bytes) { hooks->bulk_prefetch(global, bytes); }

inline u32 funnel_shift(u32 low, u32 high, u32 bits) {
  return static_cast<u32>((static_cast<u64>(high) << 32 | low) >> bits);
}

inline u64 join_words(u32 low, u32 high) { return static_cast<u64>(high) << 32 | low; }

template <class T>
T* stepped(T* pointer, i32 steps, i32 bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may leave the array, if it is not followed
  return reinterpret_cast<T*>(reinterpret_cast<u64>(pointer) + i64{steps} * bytes);
}

inline u32 multiply_high(u32 a, u32 b) { return static_cast<u32>(static_cast<u64>(a) * b >> 32); }
inline u32 count_ones(u32 bits) {
  u32 ones = 0;  // the builtin may call the compiler's support library, which is not linked
  for (; bits != 0; bits &= bits - 1) ++ones;
  return ones;
}
inline u32 bit_width(u32 bits) { return bits == 0 ? 0 : 32 - __builtin_clz(bits); }
inline u32 lowest_one(u32 bits) { return __builtin_ctz(bits); }

inline f32 flushed(f32 value) { return __builtin_fabsf(value) < 0x1p-126F ? value * 0 : value; }
inline f32 rough_exp2(f32 value) { return flushed(__builtin_exp2f(value)); }
inline f32 rough_reciprocal(f32 value) { return flushed(1 / flushed(value)); }
inline f32 rough_sqrt(f32 value) { return __builtin_sqrtf(flushed(value)); }
inline f32 rough_log2(f32 value) { return __builtin_log2f(flushed(value)); }

inline f32 widen_f16(f16 value) {
  const u32 bits = static_cast<u32>(value);
  const u32 magnitude = (bits & 0x7fffU) << 13;
  // Scaling moves the exponent's bias, and normalises a subnormal too.
  const u32 wide = (bits & 0x7c00U) == 0x7c00U ? magnitude | 0x7f800000U
                                               : bit_cast<u32>(bit_cast<f32>(magnitude) * 0x1p112F);
  return bit_cast<f32>(wide | (bits & 0x8000U) << 16);
}

inline f16 round_to_f16(f32 value) {
  const u32 sign = (bit_cast<u32>(value) >> 16) & 0x8000U;
  const f32 magnitude = __builtin_fabsf(value);
  if (__builtin_isnan(value)) return f16{0x7fff};
  if (magnitude >= 65520.0F) return static_cast<f16>(sign | 0x7c00U);
  if (magnitude < 0x1p-14F) {
    // Next to 0.5 an f32 steps by 2^-24, as a subnormal f16 does, so the addition rounds.
    return static_cast<f16>(sign | (bit_cast<u32>(magnitude + 0.5F) & 0x7ffU));
  }
  const u32 rebiased = bit_cast<u32>(magnitude) - (112U << 23);
  return static_cast<f16>(sign | (rebiased + 0xfffU + ((rebiased >> 13) & 1)) >> 13);
}

inline bf16 round_to_bf16(f32 value) { return round_to_bf16_by_parts(value); }

template <class T>
T float_min(T a, T b) {
  if (__builtin_isunordered(a, b)) return a + b;
  return a < b || (a == b && __builtin_signbit(a)) ? a : b;
}

template <class T>
T float_max(T a, T b) {
  return -float_min(-a, -b);
}

}  // namespace warpfold::device
