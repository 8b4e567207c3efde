// The rest of the thread layer on a GPU. Include extras.cuh.
#pragma once

#include "thread/dim3.cuh"

namespace warpfold::device {

// The emulator checks these. A GPU cannot, since a trap would end the host's whole context.
struct Label {
  WF_DEVICE explicit Label(const char* /*text*/) {}
};
WF_DEVICE void require(bool /*holds*/, const char* /*fault*/, Label /*subject*/ = Label("")) {}
WF_DEVICE void require_no_local_address(const void* /*object*/, u32 /*bytes*/) {}

WF_DEVICE Dim3 launched_thread() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
WF_DEVICE Dim3 launched_block() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
WF_DEVICE Dim3 launched_grid() { return {gridDim.x, gridDim.y, gridDim.z}; }

// One for each block, `T` and `Key`. No constructor runs.
template <class T, bool IsUsers = false, class Key>
WF_DEVICE T& shared_object(Key /*key*/) {
  __shared__ __align__(alignof(T) < kVectorBytes ? kVectorBytes : alignof(T)) u8 bytes[sizeof(T)];
  return *reinterpret_cast<T*>(bytes);
}

// The same object. Its address then stays in a register, where the compiler would work it out again
// at each use, which takes as long as the access.
template <class T>
WF_DEVICE T& keep_address(T& shared) {
  u32 address = shared_address(&shared);
  asm volatile("" : "+r"(address));
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

// One thread calls it, between two syncs. The user's objects and dynamic bytes are then undefined.
WF_DEVICE void discard_users_shared() {}

WF_DEVICE void copy_bytes(void* to, const void* from, u32 bytes) { memcpy(to, from, bytes); }

WF_DEVICE u32 sync_block_count(bool vote) { return __syncthreads_count(vote); }
WF_DEVICE bool sync_block_any(bool vote) { return __syncthreads_or(vote) != 0; }

// Unlike with sync_block, the lanes of a warp may come to it at different places in the code. After
// one that `forks`, they run different copies of the code, so until the next none may sync_block.
WF_DEVICE void sync_block_diverged(bool /*forks*/ = false) {
  asm volatile("barrier.sync 1;" ::: "memory");
}

// Lanes that come to two copies of this instruction do not all get its result, as CUDA 13.0 builds
// it for sm_90. So those that are apart meet in this one copy.
__noinline__ inline u32 meet_and_count(bool vote) {
  __syncwarp();
  u32 count;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.popc.u32 %0, 0, p;}"
               : "=r"(count)
               : "r"(static_cast<u32>(vote))
               : "memory");
  return count;
}

// sync_block_count for lanes that may likewise be at different places, in a block of whole warps.
WF_DEVICE u32 sync_block_count_diverged(bool vote) {
  return __activemask() == kAllLanes ? sync_block_count(vote) : meet_and_count(vote);
}

// Bit n of `lanes` is lane n, and each lane that it names makes the call.
WF_DEVICE void sync_lanes(u32 lanes) { __syncwarp(lanes); }
WF_DEVICE u32 ballot_among(bool vote, u32 lanes) { return __ballot_sync(lanes, vote); }
WF_DEVICE u32 shuffle_word_among(u32 word, u32 lane, u32 lanes) {
  return __shfl_sync(lanes, word, lane);
}

#define WF_ALWAYS_INLINE WF_DEVICE
WF_ALWAYS_INLINE u32 active_lanes() { return __activemask(); }

WF_DEVICE void fence_block() { __threadfence_block(); }
WF_DEVICE void fence_device() { __threadfence(); }
WF_DEVICE void fence_system() { __threadfence_system(); }

// The instruction may return at once, and waits a millisecond at most, so the clock decides.
WF_DEVICE void sleep_ns(u64 nanoseconds) {
  const auto now = [] {
    u64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time)::"memory");
    return time;
  };
  const u64 start = now();
  for (u64 slept = 0; slept < nanoseconds; slept = now() - start) {
    __nanosleep(static_cast<u32>(smaller<u64>((nanoseconds - slept) / 2, 500'000)));
  }
}

// Relaxed, on global or shared memory. atomics.cuh checks the types.

template <class T>
WF_DEVICE T read_atomically(const T* address) {
  return *static_cast<const volatile T*>(address);
}

template <class T>
WF_DEVICE void write_atomically(T* address, T value) {
  *static_cast<volatile T*>(address) = value;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WF_ATOMIC(name, intrinsic)          \
  template <class T>                        \
  WF_DEVICE T name(T* address, T operand) { \
    return intrinsic(address, operand);     \
  }
// NOLINTEND(bugprone-macro-parentheses)
WF_ATOMIC(fetch_add, atomicAdd)
WF_ATOMIC(fetch_min, atomicMin)
WF_ATOMIC(fetch_max, atomicMax)
WF_ATOMIC(fetch_and, atomicAnd)
WF_ATOMIC(fetch_or, atomicOr)
WF_ATOMIC(fetch_xor, atomicXor)
WF_ATOMIC(fetch_replace, atomicExch)
#undef WF_ATOMIC

template <class T>
WF_DEVICE T fetch_replace_if(T* address, T expected, T desired) {
  return atomicCAS(address, expected, desired);
}

// A barrier's counter in global memory. What the block wrote before counter_arrive is visible after
// counter_acquire to whoever saw the arrival, in the result of either of the other two.
//
// An acquiring load empties L1 at each poll. Doing that once, at the end, takes 25 ns less.
#if WF_FEATURE_LEVEL >= 90 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define WF_ARRIVE_ORDER "release"
#define WF_POLL_ORDER "relaxed"
WF_DEVICE void counter_acquire() { asm volatile("fence.acquire.gpu;" ::: "memory"); }
#else
#define WF_ARRIVE_ORDER "acq_rel"
#define WF_POLL_ORDER "acquire"
WF_DEVICE void counter_acquire() {}
#endif

// Returns the new value.
WF_DEVICE u64 counter_arrive(u64* counter, u64 amount) {
  u64 old;
  asm volatile("atom." WF_ARRIVE_ORDER ".gpu.global.add.u64 %0, [%1], %2;"
               : "=l"(old)
               : "l"(counter), "l"(amount)
               : "memory");
  return old + amount;
}

// The same, but it returns nothing, and only once the other blocks have had time to arrive too.
// Polls hold up their adds: on an H100 an empty round is quickest with 200 to 300 cycles.
WF_DEVICE void counter_arrive_and_pause(u64* counter, u64 amount) {
  constexpr u32 kCycles = 240;
  asm volatile("red.release.gpu.global.add.u64 [%0], %1;" ::"l"(counter), "l"(amount) : "memory");
  const auto cycles = [] {
    u32 count;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(count)::"memory");
    return count;
  };
  for (const u32 start = cycles(); cycles() - start < kCycles;) {
  }
}

WF_DEVICE u64 counter_poll(const u64* counter) {
  u64 value;
  asm volatile("ld." WF_POLL_ORDER ".gpu.global.u64 %0, [%1];"
               : "=l"(value)
               : "l"(counter)
               : "memory");
  return value;
}

#undef WF_ARRIVE_ORDER
#undef WF_POLL_ORDER

// From sm_80: closes a batch of this thread's async_loads, and waits for all but the last batches.
WF_DEVICE void async_load_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <u32 BatchesLeft>
WF_DEVICE void async_load_wait_prior() {
  asm volatile("cp.async.wait_group %0;" ::"n"(BatchesLeft) : "memory");
}

// From sm_90. The arrival releases and the wait acquires.
WF_DEVICE void cluster_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
WF_DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

template <class T>
WF_DEVICE T* map_to_block(T* shared, u32 block_in_cluster) {
  T* mapped;
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(shared), "r"(block_in_cluster));
  return mapped;
}

}  // namespace warpfold::device
