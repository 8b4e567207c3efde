#include "runtime/cuda/graph_memory.h"

#include <bit>
#include <list>
#include <mutex>

#include "runtime/cuda/memory.h"

namespace warpfold::runtime {
namespace {

constexpr std::size_t kLeastSlabBytes = 4096;
constexpr unsigned long long kNoContext = 1ULL << 63;  // of memory that is someone else's

struct Holding {
  Holding(unsigned long long context, std::shared_ptr<void> held, std::size_t size)
      : context_id(context), memory(std::move(held)), bytes(size) {}
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() { charge(nullptr); }

  void charge(std::shared_ptr<std::atomic<std::uint64_t>> count) {
    if (counted_in) *counted_in -= bytes;
    counted_in = std::move(count);
    if (counted_in) *counted_in += bytes;
  }

  unsigned long long context_id;
  std::shared_ptr<void> memory;
  std::size_t bytes;
  std::shared_ptr<std::atomic<std::uint64_t>> counted_in;
};

// A list, so that memory changes hands without an allocation that could fail.
using Holdings = std::list<Holding>;

constinit std::atomic<bool> has_others_memory = false;

// What graphs that are gone have left. The driver announces that on a thread which may not call it,
// and perhaps after the engine is gone too, so it waits here to be used again or freed.
class Leftovers {
 public:
  static Leftovers& instance() {
    static auto* const left = new Leftovers;
    return *left;
  }

  static void give_back(void* holdings) {
    const std::unique_ptr<Holdings> owned(static_cast<Holdings*>(holdings));
    const std::lock_guard lock(instance().mutex_);
    if (!owned->empty() && owned->front().context_id == kNoContext) has_others_memory = true;
    instance().all_.splice(instance().all_.end(), *owned);
  }

  // With a size, one of that size, and else all.
  Holdings take(unsigned long long context_id, std::size_t bytes = 0) {
    Holdings taken;
    const std::lock_guard lock(mutex_);
    for (auto next = all_.begin(); next != all_.end() && (bytes == 0 || taken.empty());) {
      const auto holding = next++;
      if (holding->context_id == context_id && (bytes == 0 || holding->bytes == bytes)) {
        taken.splice(taken.end(), all_, holding);
      }
    }
    return taken;
  }

 private:
  std::mutex mutex_;
  Holdings all_;
};

// On a stream of its own, which no capture and no other work is ordered with.
void zero_now(const Holding& holding) {
  const Driver& cuda = driver();
  CUstream stream = nullptr;
  cuda.check(cuda.stream_create(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  const std::unique_ptr<CUstream_st, decltype(cuda.stream_destroy)> owner(stream,
                                                                          cuda.stream_destroy);
  zero_memory(holding.memory.get(), holding.bytes, stream);
  cuda.check(cuda.stream_synchronize(stream), "clear scratch memory");
}

void tie_to_graph(CUstream stream, Holdings given, ScratchAccount& account) {
  constexpr std::string_view kAction = "tie scratch memory to the graph";
  given.front().charge(account.graph_bytes);
  std::unique_ptr<Holdings, decltype(&Leftovers::give_back)> holdings(
      new Holdings(std::move(given)), &Leftovers::give_back);
  const Driver& cuda = driver();
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  cuda.check(cuda.stream_capture_info(stream, &status, nullptr, &graph, nullptr, nullptr),
             "find the graph being captured");
  CUuserObject owner = nullptr;
  cuda.check(cuda.user_object_create(&owner, holdings.get(), &Leftovers::give_back, 1,
                                     CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
             kAction);
  holdings.release();  // NOLINT(bugprone-unused-return-value): the user object has them now
  const CUresult tied = cuda.graph_retain_user_object(graph, owner, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (tied != CUDA_SUCCESS) cuda.user_object_release(owner, 1);
  cuda.check(tied, kAction);
}

}  // namespace

void* slab_for_graph(unsigned long long context_id, CUstream stream, std::size_t bytes,
                     ScratchAccount& account) {
  const RelaxedCaptureScope relaxed;
  // Slabs come in few sizes, so that spare ones are used again and do not pile up.
  const std::size_t size = std::bit_ceil(std::max(bytes, kLeastSlabBytes));
  Holdings slab = Leftovers::instance().take(context_id, size);
  if (slab.empty()) {
    slab.emplace_back(context_id, allocate_on_device(size), size);
    ++account.allocations;
  }
  zero_now(slab.front());
  void* address = slab.front().memory.get();
  tie_to_graph(stream, std::move(slab), account);
  return address;
}

void free_spare_slabs(unsigned long long context_id) { Leftovers::instance().take(context_id); }

void give_to_graph(CUstream stream, std::shared_ptr<void> memory, std::size_t bytes,
                   ScratchAccount& account) {
  const RelaxedCaptureScope relaxed;
  Holdings holding;
  holding.emplace_back(kNoContext, std::move(memory), bytes);
  tie_to_graph(stream, std::move(holding), account);
}

void release_what_graphs_left() {
  if (has_others_memory.load(std::memory_order_relaxed) && has_others_memory.exchange(false)) {
    Leftovers::instance().take(kNoContext);
  }
}

}  // namespace warpfold::runtime
