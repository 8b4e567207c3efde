#include "runtime/cuda/scratch.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <list>
#include <map>

#include "runtime/fork.h"

namespace warpfold::runtime {
namespace {

constexpr std::size_t kSlabGranule = 4096;

std::size_t slab_size(std::size_t bytes) {
  return (bytes + kSlabGranule - 1) / kSlabGranule * kSlabGranule;
}

// Graphs' slabs come in few sizes, so that spare ones are used again and do not pile up.
std::size_t graph_slab_size(std::size_t bytes) { return std::bit_ceil(slab_size(bytes)); }

struct GraphSlab {
  GraphSlab(unsigned long long context, std::size_t bytes) : context_id(context), memory(bytes) {}

  unsigned long long context_id;
  DeviceMemory memory;
};

// A list, so that a slab changes hands without an allocation that could fail.
using GraphSlabs = std::list<GraphSlab>;

// The slabs of graphs that are gone. The driver announces that on a thread which may not call it,
// and perhaps after the engine is gone too, so they wait here to be used again or freed.
class SpareSlabs {
 public:
  static SpareSlabs& instance() {
    static auto* const spare = new SpareSlabs;
    return *spare;
  }

  static void give_back(void* slabs) {
    const std::unique_ptr<GraphSlabs> owned(static_cast<GraphSlabs*>(slabs));
    const std::lock_guard lock(instance().mutex_);
    instance().slabs_.splice(instance().slabs_.end(), *owned);
  }

  GraphSlabs take_one(unsigned long long context_id, std::size_t size) {
    return take(1, [&](const GraphSlab& slab) {
      return slab.context_id == context_id && slab.memory.size() == size;
    });
  }

  GraphSlabs take_all(unsigned long long context_id) {
    return take(SIZE_MAX, [&](const GraphSlab& slab) { return slab.context_id == context_id; });
  }

 private:
  template <class Wanted>
  GraphSlabs take(std::size_t most, Wanted is_wanted) {
    GraphSlabs taken;
    const std::lock_guard lock(mutex_);
    for (auto next = slabs_.begin(); next != slabs_.end() && taken.size() < most;) {
      const auto slab = next++;
      if (is_wanted(*slab)) taken.splice(taken.end(), slabs_, slab);
    }
    return taken;
  }

  std::mutex mutex_;
  GraphSlabs slabs_;
};

unsigned long long id_of(CUstream stream) {
  unsigned long long id = 0;
  driver().check(driver().stream_id(stream, &id), "identify the stream");
  return id;
}

// On a stream of its own, which no capture and no other work is ordered with.
void zero_now(const DeviceMemory& memory) {
  const Driver& cuda = driver();
  CUstream stream = nullptr;
  cuda.check(cuda.stream_create(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  const std::unique_ptr<CUstream_st, decltype(cuda.stream_destroy)> owner(stream,
                                                                          cuda.stream_destroy);
  memory.zero(stream);
  cuda.check(cuda.stream_synchronize(stream), "clear scratch memory");
}

}  // namespace

class ScratchPool::StreamScratch {
 public:
  explicit StreamScratch(ScratchCounters& counters) : counters_(counters) {}
  StreamScratch(const StreamScratch&) = delete;
  StreamScratch& operator=(const StreamScratch&) = delete;
  ~StreamScratch() { counters_.bytes -= bytes_; }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  bool try_lease() { return !is_leased_.exchange(true, std::memory_order_acquire); }
  void end_lease() { is_leased_.store(false, std::memory_order_release); }

  void* acquire(CUstream stream, std::size_t bytes, std::uint64_t launches_between_clears) {
    const std::lock_guard lock(mutex_);
    const std::size_t held = slabs_.empty() ? 0 : slabs_.back().size();
    if (held < bytes) {
      const std::size_t size =
          slabs_.emplace_back(slab_size(std::max(bytes, held + held / 2))).size();
      bytes_ += size;
      counters_.bytes += size;
      ++counters_.allocations;
      launches_left_ = 0;
    }
    if (launches_left_ == 0) {
      slabs_.back().zero(stream);
      launches_left_ = launches_between_clears;
    }
    --launches_left_;
    return slabs_.back().data();
  }

 private:
  ScratchCounters& counters_;
  std::mutex mutex_;
  // The last is in use. Freeing one that has been outgrown would make the call wait for the device,
  // so they are kept: each is half as large again as the one before, which bounds their sum.
  std::list<DeviceMemory> slabs_;
  std::atomic<std::size_t> bytes_ = 0;
  std::uint64_t launches_left_ = 0;
  std::atomic<bool> is_leased_ = false;
};

ScratchPool::ScratchPool(unsigned long long context_id, ScratchCounters& counters,
                         ScratchLimits limits)
    : context_id_(context_id), counters_(counters), limits_(limits) {}

ScratchPool::~ScratchPool() {
  if (!is_forked_child()) SpareSlabs::instance().take_all(context_id_);
}

std::vector<std::shared_ptr<ScratchPool::StreamScratch>> ScratchPool::evict(std::size_t streams,
                                                                            std::size_t bytes) {
  std::map<std::uint64_t, unsigned long long> idle;  // streams by time of last use
  std::size_t idle_bytes = 0;
  for (const auto& [id, use] : streams_) {
    if (use.scratch.use_count() != 1) continue;
    idle.emplace(use.time, id);
    idle_bytes += use.scratch->bytes();
  }
  std::vector<std::shared_ptr<StreamScratch>> evicted;
  if (idle.size() < streams && idle_bytes < bytes) return evicted;
  for (const auto& [time, id] : idle) {
    if (idle.size() - evicted.size() <= streams / 2 && idle_bytes <= bytes / 2) break;
    evicted.push_back(streams_.extract(id).mapped().scratch);
    idle_bytes -= evicted.back()->bytes();
  }
  return evicted;
}

void ScratchPool::free_unused() {
  SpareSlabs::instance().take_all(context_id_);
  std::vector<std::shared_ptr<StreamScratch>> evicted;  // freed after the lock is released
  const std::lock_guard lock(mutex_);
  evicted = evict(0, 0);
}

std::shared_ptr<ScratchPool::StreamScratch> ScratchPool::find(unsigned long long stream_id) {
  std::vector<std::shared_ptr<StreamScratch>> evicted;  // freed after the lock is released
  const std::lock_guard lock(mutex_);
  auto found = streams_.find(stream_id);
  if (found == streams_.end()) {
    if (streams_.size() >= limits_.streams || counters_.bytes >= limits_.bytes) {
      evicted = evict(limits_.streams, limits_.bytes);
    }
    found = streams_.emplace(stream_id, Use{std::make_shared<StreamScratch>(counters_)}).first;
  }
  found->second.time = ++clock_;
  return found->second.scratch;
}

std::shared_ptr<void> ScratchPool::for_stream(CUstream stream, std::size_t bytes) {
  std::shared_ptr<StreamScratch> scratch = find(id_of(stream));
  void* address = scratch->acquire(stream, bytes, limits_.launches_between_clears);
  return {std::move(scratch), address};
}

std::shared_ptr<void> ScratchPool::lease(CUstream stream, std::size_t bytes) {
  // Ids count up from 0, which leaves their high bits to number a stream's slabs.
  constexpr unsigned long long kNextSlab = 1ULL << 48;
  unsigned long long key = id_of(stream);
  std::shared_ptr<StreamScratch> scratch = find(key);
  while (!scratch->try_lease()) scratch = find(key += kNextSlab);
  std::shared_ptr<void> held(nullptr, [scratch](void*) { scratch->end_lease(); });
  return {held, scratch->acquire(stream, bytes, limits_.launches_between_clears)};
}

void* ScratchPool::for_capture(CUstream stream, std::size_t bytes) {
  const Driver& cuda = driver();
  const RelaxedCaptureScope relaxed;
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  cuda.check(cuda.stream_capture_info(stream, &status, nullptr, &graph, nullptr, nullptr),
             "find the graph being captured");

  const std::size_t size = graph_slab_size(bytes);
  std::unique_ptr<GraphSlabs, decltype(&SpareSlabs::give_back)> slabs(
      new GraphSlabs(SpareSlabs::instance().take_one(context_id_, size)), &SpareSlabs::give_back);
  if (slabs->empty()) {
    slabs->emplace_back(context_id_, size);
    ++counters_.allocations;
  }
  zero_now(slabs->front().memory);
  void* address = slabs->front().memory.data();

  CUuserObject owner = nullptr;
  cuda.check(cuda.user_object_create(&owner, slabs.get(), &SpareSlabs::give_back, 1,
                                     CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
             "tie scratch memory to the graph");
  slabs.release();  // NOLINT(bugprone-unused-return-value): the user object has them now
  const CUresult tied = cuda.graph_retain_user_object(graph, owner, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (tied != CUDA_SUCCESS) cuda.user_object_release(owner, 1);
  cuda.check(tied, "tie scratch memory to the graph");
  return address;
}

}  // namespace warpfold::runtime
