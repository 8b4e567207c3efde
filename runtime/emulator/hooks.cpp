#include "runtime/emulator/hooks.h"

#include "runtime/emulator/copies.h"
#include "runtime/emulator/meetings.h"
#include "runtime/emulator/scheduler.h"

namespace warpfold::runtime {
namespace {

using device::u32;

void* map_shared(const void* shared, u32 block_in_cluster) {
  const EmulatedBlock& block = *Scheduler::active().current().block;
  if (!block.shared.holds(shared, 1)) {
    Scheduler::active().fault("mapped an address that is not in its shared memory");
  }
  return block.cluster->blocks[block_in_cluster]->shared.objects() + block.shared.offset_of(shared);
}

device::EmulatorHooks make_hooks() {
  device::EmulatorHooks hooks{};
  hooks.place = []() -> const device::ThreadPlace* { return &Scheduler::active().current().place; };
  hooks.fault = [](const char* what, const char* subject) {
    Scheduler::active().fault(what, subject);
  };
  hooks.yield = [] { Scheduler::active().yield(); };
  hooks.sleep = [] { Scheduler::active().sleep(); };
  hooks.await_write = [](const void* address) { Scheduler::active().wait_for_write(address); };
  hooks.announce_write = [](const void* address) { Scheduler::active().announce_write(address); };
  hooks.shared_object = [](const void* key, u32 bytes, u32 alignment, bool is_users) {
    return Scheduler::active().shared_object(key, bytes, alignment, is_users);
  };
  hooks.discard_users_shared = [] { Scheduler::active().discard_users_shared(); };
  hooks.map_shared = map_shared;
  hooks.is_local = [](device::u64 address) {
    return Scheduler::active().current().fiber.has_on_stack(address);
  };
  add_meeting_hooks(hooks);
  add_copy_hooks(hooks);
  return hooks;
}

}  // namespace

const device::EmulatorHooks& emulator_hooks() {
  static const device::EmulatorHooks hooks = make_hooks();
  return hooks;
}

}  // namespace warpfold::runtime
