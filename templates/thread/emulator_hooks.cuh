// The interface between a kernel built for the host and the emulator that schedules its threads.
// Both sides include this file.
#pragma once

#include "types.cuh"

namespace warpfold::device {

struct ThreadPlace {
  u32 thread;
  u32 block;
  u32 blocks;
  u8* shared;
};

// Each hook acts for the emulated thread that calls it, and may run other threads first.
struct EmulatorHooks {
  const ThreadPlace* (*place)();
  void (*sync_block)();
  void (*sync_warp)();
  u32 (*shuffle)(u32 word, u32 lane);
  u32 (*ballot)(bool vote);
  u64 (*atomic_load)(const u64* address);
  void (*expect_change)(const u64* address, u64 seen);
  void (*atomic_store)(u64* address, u64 word);
  u64 (*atomic_add)(u64* address, u64 amount);
  void (*async_load)(void* shared, const void* global, u32 bytes);
  void (*async_load_wait)();
  void (*bulk_load)(void* shared, const void* global, u32 bytes, u64* barrier);
  void (*bulk_load_wait)(u64* barrier);
  void (*bulk_store)(void* global, const void* shared, u32 bytes);
  void (*bulk_store_wait)();
  void (*bulk_prefetch)(const void* global, u32 bytes);
};

// A kernel's shared object exports one of these as `warpfold_emulated_kernel`.
struct EmulatedKernel {
  const EmulatorHooks** hooks;  // set by the emulator when it loads the object
  void (*run_thread)(void* const* arguments);
};

}  // namespace warpfold::device
