// The thread layer: all that differs between a GPU and the emulator.
//
// The stub defines WF_FEATURE_LEVEL as the newest architecture whose instructions may be used. It
// is separate from the compiler's target, so that one GPU can run the code meant for older ones.
// Around a user's code it also defines WF_BLOCK_SHAPE, and then place.cuh has the indices. For a
// stage on standby it defines WF_STANDS_BY: see kernels/standby.cuh.
#pragma once

#include "thread/fault.cuh"

#ifdef __CUDACC__
#include "thread/cuda.cuh"
#else
#include "thread/emulated.cuh"
#endif

namespace warpfold::device {

inline WF_CONSTANT bool kHasAsyncCopy = WF_FEATURE_LEVEL >= 80;

// The block that one on standby stands in for at present. It has a line of shared memory to itself.
struct Turn {
  u32 block;
  u32 blocks;
};

WF_DEVICE Turn& turn() { return *reinterpret_cast<Turn*>(launched_shared_memory()); }

#ifdef WF_STANDS_BY
inline WF_CONSTANT bool kHasBulkCopy = false;  // since its barriers serve only once
WF_DEVICE u8* shared_memory() { return launched_shared_memory() + kCacheLineBytes; }
#else
inline WF_CONSTANT bool kHasBulkCopy = WF_FEATURE_LEVEL >= 90;
WF_DEVICE u8* shared_memory() { return launched_shared_memory(); }
#endif

#ifdef WF_BLOCK_SHAPE
WF_DEVICE u32 thread_index();
#elif defined(WF_STANDS_BY)
WF_DEVICE u32 block_index() { return turn().block; }
WF_DEVICE u32 block_count() { return turn().blocks; }
#else
WF_DEVICE u32 block_index() { return launched_index(); }
WF_DEVICE u32 block_count() { return launched_count(); }
#endif

WF_DEVICE u32 lane_index() { return thread_index() % kWarpSize; }
WF_DEVICE u32 warp_index() { return thread_index() / kWarpSize; }

WF_DEVICE void report(const FaultPort& port, Fault fault, u64 index = 0) {
  static_cast<volatile FaultRecord*>(port.record)->call = port.call;
  release_to_host(&port.record->fault, index << kFaultKindBits | static_cast<u32>(fault));
}

WF_DEVICE u32 low_bits(const void* pointer) {
  return static_cast<u32>(reinterpret_cast<u64>(pointer));
}

// The distance in bytes from the 16-byte boundary at or below `pointer`.
WF_DEVICE u32 misalignment(const void* pointer) { return low_bits(pointer) % kVectorBytes; }

}  // namespace warpfold::device
