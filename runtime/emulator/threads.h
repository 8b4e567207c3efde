// What the emulator knows of each resident thread, block and cluster.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "runtime/emulator/fiber.h"
#include "runtime/emulator/shared_memory.h"
#include "thread/emulator_hooks.cuh"

namespace warpfold::runtime {

struct EmulatedBlock;
struct EmulatedCluster;

// An asynchronous copy that has been started. It lands only when a thread waits for it.
struct PendingCopy {
  void* to;
  const void* from;
  std::uint32_t bytes;
  const void* barrier = nullptr;  // of a bulk load
  std::uint32_t batch = 0;        // of any other load
};

struct EmulatedThread {
  device::ThreadPlace place{};
  EmulatedBlock* block = nullptr;
  Fiber fiber;
  const char* waits_at = nullptr;   // the name of what blocks it
  const void* call_site = nullptr;  // where it asked for active lanes

  // At a meeting: the lanes that it named, what it brought or was handed, and from which lane.
  std::uint32_t lanes = 0;
  std::uint32_t word = 0;
  std::uint32_t source = 0;

  std::uint64_t cluster_arrivals = 0;
  bool must_wait_for_cluster = false;

  std::uint32_t batches = 0;  // of loads, closed so far
  std::vector<PendingCopy> loads;
  std::vector<PendingCopy> stores;
};

struct BlockBarrier {
  std::uint32_t arrived = 0;
  std::uint32_t votes = 0;
};

struct EmulatedBlock {
  EmulatedCluster* cluster = nullptr;
  std::deque<EmulatedThread> threads;
  std::vector<EmulatedThread*> runnable;
  std::uint32_t unfinished = 0;
  BlockBarrier barrier;
  BlockBarrier team_barrier;
  bool is_forked = false;
  std::vector<std::uint32_t> meeting_lanes;  // of each warp
  std::vector<EmulatedThread*> converging;   // those that have asked for active lanes
  std::uint64_t steps_while_converging = 0;
  SharedMemory shared;
  std::vector<PendingCopy> loads;
};

// Blocks that start together. Without clusters each block is one.
struct EmulatedCluster {
  std::vector<EmulatedBlock*> blocks;
  std::uint32_t unfinished = 0;  // blocks
  std::uint64_t arrivals = 0;
};

}  // namespace warpfold::runtime
