// Scratch memory for the launches in one context.
//
// Launches on one stream run in turn, so they share a slab. A graph may replay on any stream beside
// other work, so each captured launch gets a slab of its own. Two executables made from one
// capture share that slab, and templates/tile/slot.cuh says what happens if they run at once.
//
// Kernels tell fresh scratch from stale by a 32-bit count of launches. A stream's slab is zeroed
// again long before that wraps. A graph's slab need not be: every replay rewrites all that it
// reads, so nothing in it is more than one launch old.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "runtime/backend.h"
#include "runtime/cuda/memory.h"

namespace warpfold::runtime {

struct ScratchLimits {
  // Nothing announces a stream's end. So when a new one comes and the others are at either limit,
  // the least recently used are freed until half of each is left. Those that someone holds neither
  // count nor go. Freeing waits for the device.
  std::size_t streams = 1024;
  std::size_t bytes = std::size_t{1} << 30;
  std::uint64_t launches_between_clears = kLaunchesBetweenClears;
};

// Safe to use from many threads. The context must be current in each call.
class ScratchPool {
 public:
  ScratchPool(unsigned long long context_id, ScratchAccount& account, ScratchLimits limits = {});
  ScratchPool(const ScratchPool&) = delete;
  ScratchPool& operator=(const ScratchPool&) = delete;
  ~ScratchPool();

  // For one launch on a stream that is not being captured. Hold it until the launch is queued.
  std::shared_ptr<void> for_stream(CUstream stream, std::size_t bytes);

  // The same for several launches. Another thread's may come between them on the same stream, so no
  // one else gets this slab while it is held. A pool serves either these or for_stream.
  std::shared_ptr<void> lease(CUstream stream, std::size_t bytes);

  // For one launch on a stream that is being captured. The graph owns it.
  void* for_capture(CUstream stream, std::size_t bytes);

  // That of the streams that nobody holds, and of the graphs that are gone. It waits for the
  // device.
  void free_unused();

 private:
  class StreamScratch;
  struct Use {
    std::shared_ptr<StreamScratch> scratch;
    std::uint64_t time = 0;
  };

  // Nothing, unless the streams that nobody holds are at least that many or that large.
  std::vector<std::shared_ptr<StreamScratch>> evict(std::size_t streams, std::size_t bytes);
  std::shared_ptr<StreamScratch> find(unsigned long long stream_id);

  unsigned long long context_id_;
  ScratchAccount& account_;
  ScratchLimits limits_;
  std::mutex mutex_;
  std::unordered_map<unsigned long long, Use> streams_;  // by id, because handles are reused
  std::uint64_t clock_ = 0;
};

}  // namespace warpfold::runtime
