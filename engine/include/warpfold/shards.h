// An array that is split among ranks. docs/sharding.md is the guide.
#pragma once

#include <warpfold/device.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace warpfold {

inline constexpr int kMaxRanks = 1 << 20;

// Set the fields of these structs by name, in order: later releases will add more.

// How the ranks reach each other. <warpfold/mpi.h> and <warpfold/nccl.h> make one.
struct Communicator {
  int rank = 0;
  int size = 1;
  // Leaves every rank's `bytes` bytes in `all`, in rank order. They are a multiple of 8. What it
  // throws passes through to the caller.
  std::function<void(const void* mine, void* all, std::size_t bytes, Stream stream)> all_gather =
      {};
  // If set, all_gather is given host memory, and has finished when it returns. Otherwise it is
  // given memory of the engine's device, and queues its work on `stream`.
  bool on_host = false;
};

// Each row of the whole array is that row of rank 0's shard, then of rank 1's, and so on.
struct Shards {
  Communicator communicator = {};
  // How many items of a row each rank has. If this is left empty the ranks tell each other first,
  // for which the call waits.
  std::vector<std::int64_t> lengths = {};
};

}  // namespace warpfold
