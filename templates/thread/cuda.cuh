// The thread layer on a GPU, as far as the built-in kernels use it. cuda_extras.cuh has the rest.
#pragma once

#include "types.cuh"

// With no least number of blocks named, ptxas spills a register or two to fit one block more.
#define WF_KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks)
#define WF_EXPORT_KERNEL(name)

namespace warpfold::device {

#ifndef WF_BLOCK_SHAPE
WF_DEVICE u32 thread_index() { return threadIdx.x; }
WF_DEVICE u32 launched_index() { return blockIdx.x; }
WF_DEVICE u32 launched_count() { return gridDim.x; }
#endif

WF_DEVICE u8* launched_shared_memory() {
  extern __shared__ __align__(128) u8 dynamic_shared[];
  return dynamic_shared;
}

WF_DEVICE void sync_block() { __syncthreads(); }
WF_DEVICE void sync_warp() { __syncwarp(); }

// Every lane takes part. `lane` counts modulo 32. In a shift, a lane whose source is outside the
// warp keeps its own word.
WF_DEVICE u32 shuffle_word(u32 word, u32 lane) { return __shfl_sync(kAllLanes, word, lane); }
WF_DEVICE u32 shuffle_word_up(u32 word, u32 by) { return __shfl_up_sync(kAllLanes, word, by); }
WF_DEVICE u32 shuffle_word_down(u32 word, u32 by) { return __shfl_down_sync(kAllLanes, word, by); }

// Bit n is lane n's vote.
WF_DEVICE u32 ballot(bool vote) { return __ballot_sync(kAllLanes, vote); }

// A kernel may be started while the one before it in the stream still runs, so this must come
// before every access to global memory. The next kernel is released only after the wait: it may
// then rely on all work before this one being complete.
WF_DEVICE void await_earlier_kernels() {
#if WF_FEATURE_LEVEL >= 90
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Relaxed atomics on global memory, at device scope. A pack of two words moves in one access, but
// only each word is atomic.

WF_DEVICE Pack<u64, 1> global_load(const Pack<u64, 1>* address) {
  Pack<u64, 1> words;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
               : "=l"(words.item[0])
               : "l"(address)
               : "memory");
  return words;
}

WF_DEVICE Pack<u64, 2> global_load(const Pack<u64, 2>* address) {
  Pack<u64, 2> words;
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(words.item[0]), "=l"(words.item[1])
               : "l"(address)
               : "memory");
  return words;
}

WF_DEVICE void global_store(u64* address, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}

// Leaves the larger of the two words. A branch here, for each word of a slot, is slow to compile.
WF_DEVICE void global_raise(u64* address, u64 word, bool is_signed) {
  asm volatile(
      "{.reg .pred p; setp.ne.u32 p, %2, 0; @p red.relaxed.gpu.global.max.s64 [%0], %1;"
      "@!p red.relaxed.gpu.global.max.u64 [%0], %1;}" ::"l"(address),
      "l"(word), "r"(static_cast<u32>(is_signed))
      : "memory");
}

// Returns the old word, and has replaced it if that is `expected`.
WF_DEVICE u64 global_replace(u64* address, u64 expected, u64 word) {
  u64 old;
  asm volatile("atom.relaxed.gpu.global.cas.b64 %0, [%1], %2, %3;"
               : "=l"(old)
               : "l"(address), "l"(expected), "l"(word)
               : "memory");
  return old;
}

// The host sees this thread's earlier writes first.
WF_DEVICE void release_to_host(u64* address, u64 word) {
  asm volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}

// Says that a polling loop has read `seen` and has nothing to do until that changes. A GPU just
// polls again: sleeping gained nothing.
template <class T>
WF_DEVICE void expect_change(const T* /*address*/, T /*seen*/) {}

WF_DEVICE u64 global_add(u64* address, u64 amount) {
  u64 old;
  asm volatile("atom.relaxed.gpu.global.add.u64 %0, [%1], %2;"
               : "=l"(old)
               : "l"(address), "l"(amount)
               : "memory");
  return old;
}

WF_DEVICE u32 shared_address(const void* shared) {
  return static_cast<u32>(__cvta_generic_to_shared(shared));
}

// From sm_80: a copy of 4, 8 or 16 bytes that passes through no register.
template <class T>
WF_DEVICE void async_load(T* shared, const T* global) {
  if constexpr (sizeof(T) == kVectorBytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
                 "l"(global)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(shared)),
                 "l"(global), "n"(sizeof(T))
                 : "memory");
  }
}

// Returns once this thread's copies have landed. Other threads need a sync as well.
WF_DEVICE void async_load_wait() { asm volatile("cp.async.wait_all;" ::: "memory"); }

WF_DEVICE void prefetch_line(const u8* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

// The bulk copy engine, from sm_90. Addresses and sizes are multiples of 16 bytes.

// Older NVRTC knows only the cluster form, and for sm_120 that form compiles to a function call.
#if __CUDA_ARCH__ >= 1000
#define WF_OWN_SHARED "shared::cta"
#else
#define WF_OWN_SHARED "shared::cluster"
#endif

// Makes this thread's writes to shared memory visible to the copy engine.
WF_DEVICE void fence_for_bulk_copy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Called by one thread, once per `barrier`. A sync must separate it from others' bulk_load_wait.
WF_DEVICE void bulk_load(void* shared, const void* global, u32 bytes, u64* barrier) {
  const u32 signal = shared_address(barrier);
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(signal) : "memory");
  fence_for_bulk_copy();
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(signal), "r"(bytes)
               : "memory");
  asm volatile(
      "cp.async.bulk." WF_OWN_SHARED
      ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(shared_address(shared)),
      "l"(global), "r"(bytes), "r"(signal)
      : "memory");
}

WF_DEVICE void bulk_load_wait(u64* barrier) {
  u32 done;
  do {
    asm volatile(
        "{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
        : "=r"(done)
        : "r"(shared_address(barrier))
        : "memory");
  } while (done == 0);
}

// L2 is to drop the bytes before any others if it `evicts_first`.
WF_DEVICE void bulk_store(void* global, const void* shared, u32 bytes, bool evicts_first = false) {
  u64 first;
  u64 normal;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(normal));
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, %3;" ::"l"(
          global),
      "r"(shared_address(shared)), "r"(bytes), "l"(evicts_first ? first : normal)
      : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Returns once this thread's bulk stores have read their shared memory.
WF_DEVICE void bulk_store_wait() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

WF_DEVICE void bulk_prefetch(const void* global, u32 bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes) : "memory");
}

// Arithmetic that has an instruction of its own.

// The 32 bits that start `bits` (0 to 31) into the pair.
WF_DEVICE u32 funnel_shift(u32 low, u32 high, u32 bits) { return __funnelshift_r(low, high, bits); }

// Whatever `low` holds, even if it is undefined, it cannot reach the high half.
WF_DEVICE u64 join_words(u32 low, u32 high) {
  u64 pair;
  asm("mov.b64 %0, {%1, %2};" : "=l"(pair) : "r"(low), "r"(high));
  return pair;
}

// `steps` times `bytes` further on in global memory. The assembler makes one instruction of this
// pair, but three of a `mad.wide`, or of the same in C++.
template <class T>
WF_DEVICE T* stepped(T* pointer, i32 steps, i32 bytes) {
  asm("{.reg .s64 t; mul.wide.s32 t, %1, %2; add.s64 %0, %0, t;}"
      : "+l"(pointer)
      : "r"(bytes), "r"(steps));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

WF_DEVICE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
WF_DEVICE u32 count_ones(u32 bits) { return __popc(bits); }
WF_DEVICE u32 bit_width(u32 bits) { return 32 - __clz(bits); }
WF_DEVICE u32 lowest_one(u32 bits) { return __ffs(bits) - 1; }

// These are off by about 2^-22, and take a subnormal as zero.
WF_DEVICE f32 rough_sqrt(f32 value) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

WF_DEVICE f32 rough_reciprocal(f32 value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

WF_DEVICE f32 rough_exp2(f32 value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

WF_DEVICE f32 rough_log2(f32 value) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

WF_DEVICE f32 widen_f16(f16 value) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(static_cast<u16>(value)));
  return wide;
}

WF_DEVICE f16 round_to_f16(f32 value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return static_cast<f16>(bits);
}

WF_DEVICE bf16 round_to_bf16(f32 value) {
#if WF_FEATURE_LEVEL >= 80
  // The two-value form runs at a higher rate than the one-value form.
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, 0f00000000, %1;" : "=r"(bits) : "f"(value));
  return static_cast<bf16>(bits);
#else
  return round_to_bf16_by_parts(value);
#endif
}

// Both give NaN if either operand is NaN, and put -0 below +0.
template <class T>
WF_DEVICE T float_min(T a, T b) {
  T result;
  if constexpr (kIsSame<T, f64>) {
    asm("min.f64 %0, %1, %2;" : "=d"(result) : "d"(a), "d"(b));
  } else if constexpr (WF_FEATURE_LEVEL >= 80) {
    asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
  } else {
    asm("min.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  }
  return a != a || b != b ? a + b : result;
}

template <class T>
WF_DEVICE T float_max(T a, T b) {
  T result;
  if constexpr (kIsSame<T, f64>) {
    asm("max.f64 %0, %1, %2;" : "=d"(result) : "d"(a), "d"(b));
  } else if constexpr (WF_FEATURE_LEVEL >= 80) {
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
  } else {
    asm("max.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  }
  return a != a || b != b ? a + b : result;
}

}  // namespace warpfold::device
