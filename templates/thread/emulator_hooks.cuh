// The interface between a kernel built for the host and the emulator that schedules its threads.
// Both sides include this file.
#pragma once

#include "thread/dim3.cuh"

namespace warpfold::device {

// Indices count x fastest.
struct ThreadPlace {
  u32 thread;
  u32 block;
  Dim3 grid;
  u8* shared;
};

// Each hook acts for the emulated thread that calls it, and may run other threads first.
struct EmulatorHooks {
  const ThreadPlace* (*place)();
  void (*fault)(const char* what, const char* subject);  // ends the launch
  void (*yield)();
  void (*sleep)();
  void (*await_write)(const void* address);
  void (*announce_write)(const void* address);

  u32 (*sync_block)(bool vote);  // returns the number of votes
  void (*sync_team)(bool forks);
  void (*sync_lanes)(u32 lanes);
  u32 (*shuffle)(u32 lanes, u32 word, u32 lane);
  u32 (*ballot)(u32 lanes, bool vote);
  u32 (*active_lanes)();
  void (*cluster_arrive)();
  void (*cluster_wait)();

  void* (*shared_object)(const void* key, u32 bytes, u32 alignment, bool is_users);
  void (*discard_users_shared)();
  void* (*map_shared)(const void* shared, u32 block_in_cluster);
  bool (*is_local)(u64 address);

  void (*async_load)(void* shared, const void* global, u32 bytes);
  void (*async_load_commit)();
  void (*async_load_wait)(u32 batches_left);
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
