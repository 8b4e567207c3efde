// CUDA's own names for what threads do together. They hide CUDA's, since in a loop those would wait
// for threads that have left, and the emulator has none.
#pragma once

#include "groups/block.cuh"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
namespace warpfold::device::cuda_names {

WF_DEVICE void __syncthreads() { for_users::sync_block(); }
WF_DEVICE int __syncthreads_count(int vote) {
  return static_cast<int>(for_users::sync_block_count(vote != 0));
}
WF_DEVICE int __syncthreads_and(int vote) { return for_users::sync_block_all(vote != 0) ? 1 : 0; }
WF_DEVICE int __syncthreads_or(int vote) { return for_users::sync_block_any(vote != 0) ? 1 : 0; }

// A mask may name lanes past the end of a short block.
WF_DEVICE u32 lanes_named(u32 mask) {
  return kBlockThreads % kWarpSize == 0 ? mask : mask & this_warp().mask();
}

WF_DEVICE void __syncwarp(u32 mask = kAllLanes) { CoalescedGroup({lanes_named(mask)}).sync(); }
WF_DEVICE u32 __ballot_sync(u32 mask, int vote) {
  return votes_among(vote != 0, lanes_named(mask));
}
WF_DEVICE int __any_sync(u32 mask, int vote) {
  return votes_among(vote != 0, lanes_named(mask)) != 0 ? 1 : 0;
}
WF_DEVICE int __all_sync(u32 mask, int vote) {
  return votes_among(vote == 0, lanes_named(mask)) == 0 ? 1 : 0;
}

template <class T>
WF_DEVICE T from_lane(u32 mask, const T& value, u32 lane) {
  mask = lanes_named(mask);
  return are_lanes_whole(mask) ? shuffle_each_word<shuffle_word_among>(value, lane, mask) : value;
}

template <class T>
WF_DEVICE T __shfl_sync(u32 mask, T value, u32 source, u32 width = kWarpSize) {
  return from_lane(mask, value, lane_index() / width * width + source % width);
}

template <class T>
WF_DEVICE T __shfl_up_sync(u32 mask, T value, u32 by, u32 width = kWarpSize) {
  return from_lane(mask, value, lane_index() - (lane_index() % width >= by ? by : 0));
}

template <class T>
WF_DEVICE T __shfl_down_sync(u32 mask, T value, u32 by, u32 width = kWarpSize) {
  return from_lane(mask, value, lane_index() + (lane_index() % width + by < width ? by : 0));
}

template <class T>
WF_DEVICE T __shfl_xor_sync(u32 mask, T value, u32 bits, u32 width = kWarpSize) {
  const u32 lane = (lane_index() ^ bits) % kWarpSize;
  return from_lane(mask, value, lane / width <= lane_index() / width ? lane : lane_index());
}

}  // namespace warpfold::device::cuda_names

#ifndef __CUDACC__
namespace warpfold::device::emulated_names {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WF_ALIAS(name, own, takes_floats)                                           \
  template <class T, class... Operands>                                             \
  requires(takes_floats || !kIsFloat<T>) T name(T* address, Operands... operands) { \
    return own(address, static_cast<T>(operands)...);                               \
  }
// clang-format off
WF_ALIAS(atomicAdd, atomic_add, true) WF_ALIAS(atomicExch, atomic_exchange, true)
WF_ALIAS(atomicSub, atomic_sub, false) WF_ALIAS(atomicCAS, atomic_compare_exchange, false)
WF_ALIAS(atomicMin, atomic_min, false) WF_ALIAS(atomicMax, atomic_max, false)
WF_ALIAS(atomicAnd, atomic_and, false) WF_ALIAS(atomicOr, atomic_or, false)
WF_ALIAS(atomicXor, atomic_xor, false)
#undef WF_ALIAS
    // clang-format on
    // NOLINTEND(bugprone-macro-parentheses)

    inline void __threadfence() {
  fence_device();
}
inline void __threadfence_block() { fence_block(); }
inline void __threadfence_system() { fence_system(); }
WF_ALWAYS_INLINE u32 __activemask() { return active_lanes(); }

}  // namespace warpfold::device::emulated_names
#endif
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
