#include "runtime/cuda/scratch.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "runtime/cuda/graph_memory.h"
#include "runtime/fork.h"

namespace warpfold::runtime {
namespace {

constexpr std::size_t kSlabGranule = 4096;

std::size_t slab_size(std::size_t bytes) {
  return (bytes + kSlabGranule - 1) / kSlabGranule * kSlabGranule;
}

unsigned long long id_of(CUstream stream) {
  unsigned long long id = 0;
  driver().check(driver().stream_id(stream, &id), "identify the stream");
  return id;
}

}  // namespace

class ScratchPool::StreamScratch {
 public:
  explicit StreamScratch(ScratchAccount& account) : account_(account) {}
  StreamScratch(const StreamScratch&) = delete;
  StreamScratch& operator=(const StreamScratch&) = delete;
  ~StreamScratch() { account_.bytes -= bytes_; }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  bool try_lease() { return !is_leased_.exchange(true, std::memory_order_acquire); }
  void end_lease() { is_leased_.store(false, std::memory_order_release); }

  void* acquire(CUstream stream, std::size_t bytes, std::uint64_t launches_between_clears) {
    const std::lock_guard lock(mutex_);
    if (slab_bytes_ < bytes) {
      const std::size_t size = slab_size(std::max(bytes, slab_bytes_ + slab_bytes_ / 2));
      slabs_.push_back(account_.source ? account_.source(size, stream) : allocate_on_device(size));
      slab_bytes_ = size;
      bytes_ += size;
      account_.bytes += size;
      ++account_.allocations;
      launches_left_ = 0;
    }
    if (launches_left_ == 0) {
      zero_memory(slabs_.back().get(), slab_bytes_, stream);
      launches_left_ = launches_between_clears;
    }
    --launches_left_;
    return slabs_.back().get();
  }

 private:
  ScratchAccount& account_;
  std::mutex mutex_;
  // The last is in use. Freeing one that has been outgrown would make the call wait for the device,
  // so they are kept: each is half as large again as the one before, which bounds their sum.
  std::vector<std::shared_ptr<void>> slabs_;
  std::size_t slab_bytes_ = 0;  // of the last
  std::atomic<std::size_t> bytes_ = 0;
  std::uint64_t launches_left_ = 0;
  std::atomic<bool> is_leased_ = false;
};

ScratchPool::ScratchPool(unsigned long long context_id, ScratchAccount& account,
                         ScratchLimits limits)
    : context_id_(context_id), account_(account), limits_(limits) {}

ScratchPool::~ScratchPool() {
  if (!is_forked_child()) free_spare_slabs(context_id_);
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
  free_spare_slabs(context_id_);
  std::vector<std::shared_ptr<StreamScratch>> evicted;  // freed after the lock is released
  const std::lock_guard lock(mutex_);
  evicted = evict(0, 0);
}

std::shared_ptr<ScratchPool::StreamScratch> ScratchPool::find(unsigned long long stream_id) {
  std::vector<std::shared_ptr<StreamScratch>> evicted;  // freed after the lock is released
  const std::lock_guard lock(mutex_);
  auto found = streams_.find(stream_id);
  if (found == streams_.end()) {
    if (streams_.size() >= limits_.streams || account_.bytes >= limits_.bytes) {
      evicted = evict(limits_.streams, limits_.bytes);
    }
    found = streams_.emplace(stream_id, Use{std::make_shared<StreamScratch>(account_)}).first;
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
  return slab_for_graph(context_id_, stream, bytes, account_);
}

}  // namespace warpfold::runtime
