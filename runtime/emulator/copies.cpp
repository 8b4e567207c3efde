#include "runtime/emulator/copies.h"

#include <algorithm>
#include <cstring>

#include "runtime/emulator/scheduler.h"

namespace warpfold::runtime {
namespace {

using device::u32;
using device::u64;
using device::u8;

void check_bulk_range(const void* start, u32 bytes) {
  if (bytes == 0 || (reinterpret_cast<std::uintptr_t>(start) | bytes) % device::kVectorBytes != 0) {
    Scheduler::active().fault("gave the bulk copy engine a range that is empty or misaligned");
  }
}

void check_in_shared(const void* shared, u32 bytes) {
  if (!Scheduler::active().current().block->shared.holds(shared, bytes)) {
    Scheduler::active().fault("made an asynchronous copy outside its shared memory");
  }
}

void check_bulk_copy(const void* global, const void* shared, u32 bytes) {
  check_bulk_range(global, bytes);
  check_bulk_range(shared, bytes);
  check_in_shared(shared, bytes);
}

void land(std::vector<PendingCopy>& copies, std::vector<PendingCopy>::iterator end) {
  Scheduler::active().yield();
  std::for_each(copies.begin(), end,
                [](const PendingCopy& copy) { std::memcpy(copy.to, copy.from, copy.bytes); });
  copies.erase(copies.begin(), end);
}

void async_load(void* shared, const void* global, u32 bytes) {
  if ((reinterpret_cast<std::uintptr_t>(shared) | reinterpret_cast<std::uintptr_t>(global)) %
          bytes !=
      0) {
    Scheduler::active().fault("made a misaligned asynchronous copy");
  }
  check_in_shared(shared, bytes);
  EmulatedThread& self = Scheduler::active().current();
  self.loads.push_back({shared, global, bytes, nullptr, self.batches});
}

void async_load_wait(u32 batches_left) {
  EmulatedThread& self = Scheduler::active().current();
  land(self.loads, std::ranges::find_if(self.loads, [&](const PendingCopy& copy) {
         return self.batches - copy.batch <= batches_left;
       }));
}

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
  Scheduler::active().current().stores.push_back({global, shared, bytes});
}

void bulk_store_wait() {
  std::vector<PendingCopy>& stores = Scheduler::active().current().stores;
  land(stores, stores.end());
}

// Real reads, so that a prefetch outside the array meets a guard page or a sanitizer.
void bulk_prefetch(const void* global, u32 bytes) {
  check_bulk_range(global, bytes);
  const auto* first = static_cast<const volatile u8*>(global);
  [[maybe_unused]] const u8 ends = first[0] ^ first[bytes - 1];
}

}  // namespace

void add_copy_hooks(device::EmulatorHooks& hooks) {
  hooks.async_load = async_load;
  hooks.async_load_commit = [] { ++Scheduler::active().current().batches; };
  hooks.async_load_wait = async_load_wait;
  hooks.bulk_load = bulk_load;
  hooks.bulk_load_wait = bulk_load_wait;
  hooks.bulk_store = bulk_store;
  hooks.bulk_store_wait = bulk_store_wait;
  hooks.bulk_prefetch = bulk_prefetch;
}

}  // namespace warpfold::runtime
