#include "runtime/emulator/hooks.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime/emulator/scheduler.h"

namespace warpfold::runtime {
namespace {

using device::kWarpSize;
using device::u32;
using device::u64;
using device::u8;

// The places where the lanes of a warp meet. They are compared by address.
constexpr const char* kSyncWarp = "sync_warp";
constexpr const char* kShuffle = "a shuffle";
constexpr const char* kBallot = "a ballot";

const device::ThreadPlace* place() { return &Scheduler::active().current().place; }

void sync_block() {
  Scheduler& scheduler = Scheduler::active();
  EmulatedBlock& block = *scheduler.current().block;
  if (++block.at_barrier < block.threads.size()) return scheduler.wait_at("sync_block");
  block.at_barrier = 0;
  for (EmulatedThread& thread : block.threads) Scheduler::wake(thread);
  scheduler.current().fiber.suspend();
}

// The last lane to arrive hands every lane the word that it asked for.
u32 meet_warp(const char* name, u32 word, u32 source_lane) {
  Scheduler& scheduler = Scheduler::active();
  EmulatedThread& self = scheduler.current();
  self.shuffled_word = word;
  self.shuffle_source = source_lane;
  self.waits_at = name;
  const u32 warp = self.place.thread / kWarpSize;
  u32& arrived = self.block->at_warp_barrier[warp];
  if (++arrived == kWarpSize) {
    arrived = 0;
    const auto first = self.block->threads.begin() + std::ptrdiff_t{warp} * kWarpSize;
    std::array<u32, kWarpSize> words{};
    std::transform(first, first + kWarpSize, words.begin(),
                   [](const EmulatedThread& lane) { return lane.shuffled_word; });
    if (name == kBallot) words[0] = std::accumulate(words.begin(), words.end(), 0U);
    std::for_each(first, first + kWarpSize, [&](EmulatedThread& lane) {
      if (lane.waits_at != name) scheduler.fault("met its warp at a different kind of barrier");
      lane.shuffled_word = words[lane.shuffle_source];
      Scheduler::wake(lane);
    });
  }
  self.fiber.suspend();
  return self.shuffled_word;
}

void sync_warp() { meet_warp(kSyncWarp, 0, 0); }
u32 shuffle(u32 word, u32 lane) { return meet_warp(kShuffle, word, lane); }
u32 ballot(bool vote) {
  return meet_warp(kBallot, (vote ? 1U : 0U) << place()->thread % kWarpSize, 0);
}

u64 atomic_load(const u64* address) {
  Scheduler::active().yield();
  return *address;
}

void expect_change(const u64* address, u64 seen) {
  if (*address == seen) Scheduler::active().wait_for_write(address);
}

void atomic_store(u64* address, u64 word) {
  Scheduler::active().yield();
  *address = word;
  Scheduler::active().announce_write(address);
}

u64 atomic_add(u64* address, u64 amount) {
  Scheduler::active().yield();
  const u64 old = *address;
  *address += amount;
  Scheduler::active().announce_write(address);
  return old;
}

void check_bulk_range(const void* start, u32 bytes) {
  if (bytes == 0 || (reinterpret_cast<std::uintptr_t>(start) | bytes) % device::kVectorBytes != 0) {
    Scheduler::active().fault("gave the bulk copy engine a range that is empty or misaligned");
  }
}

void check_in_shared(const void* shared, u32 bytes) {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(shared) - reinterpret_cast<std::uintptr_t>(place()->shared);
  const u32 size = Scheduler::active().launch().shared_bytes;
  if (offset > size || bytes > size - offset) {
    Scheduler::active().fault("made an asynchronous copy outside its shared memory");
  }
}

void check_bulk_copy(const void* global, const void* shared, u32 bytes) {
  check_bulk_range(global, bytes);
  check_bulk_range(shared, bytes);
  check_in_shared(shared, bytes);
}

void land(std::vector<PendingCopy>& copies) {
  Scheduler::active().yield();
  for (const PendingCopy& copy : copies) std::memcpy(copy.to, copy.from, copy.bytes);
  copies.clear();
}

void async_load(void* shared, const void* global, u32 bytes) {
  if ((reinterpret_cast<std::uintptr_t>(shared) | reinterpret_cast<std::uintptr_t>(global)) %
          bytes !=
      0) {
    Scheduler::active().fault("made a misaligned asynchronous copy");
  }
  check_in_shared(shared, bytes);
  Scheduler::active().current().loads.push_back({shared, global, bytes, nullptr});
}

void async_load_wait() { land(Scheduler::active().current().loads); }

void bulk_load(void* shared, const void* global, u32 bytes, u64* barrier) {
  check_bulk_copy(global, shared, bytes);
  Scheduler::active().current().block->loads.push_back({shared, global, bytes, barrier});
}

void bulk_load_wait(u64* barrier) {
  Scheduler& scheduler = Scheduler::active();
  std::vector<PendingCopy>& loads = scheduler.current().block->loads;
  const auto load = std::find_if(loads.begin(), loads.end(),
                                 [&](const PendingCopy& copy) { return copy.barrier == barrier; });
  if (load == loads.end()) return scheduler.fault("waited for a bulk load that has not started");
  std::memcpy(load->to, load->from, load->bytes);
  load->bytes = 0;
}

void bulk_store(void* global, const void* shared, u32 bytes) {
  check_bulk_copy(global, shared, bytes);
  Scheduler::active().current().stores.push_back({global, shared, bytes, nullptr});
}

void bulk_store_wait() { land(Scheduler::active().current().stores); }

// Real reads, so that a prefetch outside the array meets a guard page or a sanitizer.
void bulk_prefetch(const void* global, u32 bytes) {
  check_bulk_range(global, bytes);
  const auto* first = static_cast<const volatile u8*>(global);
  [[maybe_unused]] const u8 ends = first[0] ^ first[bytes - 1];
}

constexpr device::EmulatorHooks kHooks{place,          sync_block,  sync_warp,       shuffle,
                                       ballot,         atomic_load, expect_change,   atomic_store,
                                       atomic_add,     async_load,  async_load_wait, bulk_load,
                                       bulk_load_wait, bulk_store,  bulk_store_wait, bulk_prefetch};

}  // namespace

const device::EmulatorHooks& emulator_hooks() { return kHooks; }

}  // namespace warpfold::runtime
