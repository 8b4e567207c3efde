#include "runtime/emulator/scheduler.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

thread_local Scheduler* active_scheduler = nullptr;

// Poisoned bytes after a block's shared memory, which show a write past its end.
constexpr std::size_t kCanaryBytes = 4096;

}  // namespace

Scheduler::Scheduler(const EmulatorOptions& options)
    : order_(options.block_order),
      random_(options.seed),
      resident_(static_cast<std::size_t>(options.resident_blocks)) {}

Scheduler& Scheduler::active() { return *active_scheduler; }

std::vector<std::uint32_t> Scheduler::start_order() {
  std::vector<std::uint32_t> order(launch_->blocks);
  std::iota(order.begin(), order.end(), 0);
  if (order_ == BlockOrder::kReversed) std::reverse(order.begin(), order.end());
  if (order_ == BlockOrder::kShuffled) std::shuffle(order.begin(), order.end(), random_);
  return order;
}

void Scheduler::run(const device::EmulatedKernel& kernel, const Launch& launch) {
  active_scheduler = this;
  kernel_ = &kernel;
  launch_ = &launch;
  fault_ = nullptr;
  polling_.clear();
  for (EmulatedBlock& block : resident_) {
    block.unfinished = 0;
    block.runnable.clear();
  }

  const std::vector<std::uint32_t> order = start_order();
  auto next = order.begin();
  std::vector<EmulatedBlock*> ready;
  do {
    ready.clear();
    for (EmulatedBlock& block : resident_) {
      if (block.unfinished == 0 && next != order.end()) start_block(block, *next++);
      if (!block.runnable.empty()) ready.push_back(&block);
    }
    if (!ready.empty()) run_stretch(*ready[pick(ready.size())]);
  } while (!ready.empty());

  if (const std::string waits = describe_deadlock(); !waits.empty()) {
    fail(ErrorCode::kDevice, "emulator: deadlock:{}", waits);
  }
}

void Scheduler::start_block(EmulatedBlock& block, std::uint32_t index) {
  block.threads.resize(launch_->threads);
  block.unfinished = launch_->threads;
  block.at_barrier = 0;
  block.at_warp_barrier.assign(launch_->threads / device::kWarpSize, 0);
  block.loads.clear();
  constexpr std::size_t kLine = sizeof(EmulatedBlock::SharedLine);
  block.shared.resize((launch_->shared_bytes + kCanaryBytes) / kLine + 1);
  std::memset(block.shared.data(), kPoison, block.shared.size() * kLine);
  for (std::uint32_t rank = 0; rank < launch_->threads; ++rank) {
    EmulatedThread& thread = block.threads[rank];
    thread.place = {rank, index, launch_->blocks,
                    reinterpret_cast<device::u8*>(block.shared.data())};
    thread.block = &block;
    thread.loads.clear();
    thread.stores.clear();
    thread.fiber.restart(&thread_main);
    wake(thread);
  }
}

// Stretches range from one step to a whole block's life, so that some blocks overtake others.
void Scheduler::run_stretch(EmulatedBlock& block) {
  for (std::size_t steps = std::size_t{1} << pick(13); steps > 0 && !block.runnable.empty();
       --steps) {
    std::swap(block.runnable[pick(block.runnable.size())], block.runnable.back());
    current_ = block.runnable.back();
    block.runnable.pop_back();
    current_->fiber.resume();
    if (fault_ != nullptr) {
      fail(ErrorCode::kDevice, "emulator: thread {} of block {} {}", current_->place.thread,
           current_->place.block, fault_);
    }
  }
  if (block.unfinished == 0) check_finished(block);
}

void Scheduler::check_finished(const EmulatedBlock& block) const {
  const device::ThreadPlace& place = block.threads.front().place;
  const device::u8* canary = place.shared + launch_->shared_bytes;
  if (std::any_of(canary, canary + kCanaryBytes, [](device::u8 byte) { return byte != kPoison; })) {
    fail(ErrorCode::kDevice, "emulator: block {} wrote past its shared memory", place.block);
  }
}

void Scheduler::thread_main() {
  Scheduler& scheduler = active();
  EmulatedThread& thread = scheduler.current();
  scheduler.kernel_->run_thread(scheduler.launch_->arguments);
  if (!thread.stores.empty()) scheduler.fault("ended without waiting for its bulk store");
  if (!thread.loads.empty()) scheduler.fault("ended without waiting for its asynchronous load");
  --thread.block->unfinished;
  thread.fiber.suspend();
}

void Scheduler::yield() {
  wake(*current_);
  current_->fiber.suspend();
}

void Scheduler::wait_at(const char* name) {
  current_->waits_at = name;
  current_->fiber.suspend();
}

void Scheduler::wake(EmulatedThread& thread) {
  thread.waits_at = nullptr;
  thread.block->runnable.push_back(&thread);
}

// A polling thread sleeps instead of spinning, so a wait that nobody will end is seen as a
// deadlock.
void Scheduler::wait_for_write(const device::u64* address) {
  current_->polled = address;
  polling_.push_back(current_);
  wait_at("a poll of global memory");
}

void Scheduler::announce_write(const device::u64* address) {
  for (EmulatedThread* thread : polling_) {
    if (thread->polled == address) wake(*thread);
  }
  std::erase_if(polling_, [&](const EmulatedThread* thread) { return thread->polled == address; });
}

void Scheduler::fault(const char* what) {
  fault_ = what;
  current_->fiber.suspend();
}

std::string Scheduler::describe_deadlock() const {
  std::string text;
  for (const EmulatedBlock& block : resident_) {
    if (block.unfinished == 0) continue;
    std::map<std::string_view, int> counts;
    for (const EmulatedThread& thread : block.threads) {
      if (thread.waits_at != nullptr) ++counts[thread.waits_at];
    }
    for (const auto& [name, count] : counts) {
      text += fmt::format("\n  in block {}, {} of {} threads wait at {}",
                          block.threads.front().place.block, count, block.threads.size(), name);
    }
  }
  return text;
}

}  // namespace warpfold::runtime
