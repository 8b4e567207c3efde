#include "runtime/emulator/scheduler.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "runtime/emulator/meetings.h"
#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

thread_local Scheduler* active_scheduler = nullptr;

}  // namespace

Scheduler::Scheduler(const EmulatorOptions& options)
    : order_(options.block_order),
      resident_blocks_(static_cast<std::size_t>(options.resident_blocks)),
      random_(options.seed) {}

Scheduler& Scheduler::active() { return *active_scheduler; }

std::vector<std::uint32_t> Scheduler::start_order() {
  std::vector<std::uint32_t> order(device::volume(launch_->blocks) / launch_->cluster_blocks);
  std::iota(order.begin(), order.end(), 0);
  if (order_ == BlockOrder::kReversed) std::reverse(order.begin(), order.end());
  if (order_ == BlockOrder::kShuffled) std::shuffle(order.begin(), order.end(), random_);
  return order;
}

// At least one cluster is resident, however large it is.
void Scheduler::form_clusters() {
  const std::size_t each = launch_->cluster_blocks;
  clusters_.assign(std::max<std::size_t>(resident_blocks_ / each, 1), {});
  blocks_.resize(clusters_.size() * each);
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    EmulatedBlock& block = blocks_[i];
    block.unfinished = 0;
    block.runnable.clear();
    block.cluster = &clusters_[i / each];
    block.cluster->blocks.push_back(&block);
  }
}

void Scheduler::run(const device::EmulatedKernel& kernel, const Launch& launch) {
  active_scheduler = this;
  kernel_ = &kernel;
  launch_ = &launch;
  fault_ = nullptr;
  polling_.clear();
  object_offsets_.clear();
  users_objects_.clear();
  object_bytes_ = 0;
  form_clusters();

  const std::vector<std::uint32_t> order = start_order();
  auto next = order.begin();
  std::vector<EmulatedBlock*> ready;
  do {
    ready.clear();
    for (EmulatedCluster& cluster : clusters_) {
      if (cluster.unfinished == 0 && next != order.end()) {
        std::uint32_t index = *next++ * launch.cluster_blocks;
        cluster.arrivals = 0;
        for (EmulatedBlock* block : cluster.blocks) start_block(*block, index++);
      }
      for (EmulatedBlock* block : cluster.blocks) {
        if (!block->runnable.empty()) ready.push_back(block);
      }
    }
    if (!ready.empty()) run_stretch(*ready[pick(ready.size())]);
  } while (!ready.empty());

  if (const std::string waits = describe_deadlock(); !waits.empty()) {
    fail(ErrorCode::kDevice, "emulator: deadlock:{}", waits);
  }
}

void Scheduler::start_block(EmulatedBlock& block, std::uint32_t index) {
  const std::uint32_t threads = device::volume(launch_->threads);
  block.threads.resize(threads);
  block.unfinished = threads;
  ++block.cluster->unfinished;
  block.barrier = block.team_barrier = {};
  block.is_forked = false;
  block.meeting_lanes.assign((threads + device::kWarpSize - 1) / device::kWarpSize, 0);
  block.converging.clear();
  block.loads.clear();
  block.shared.reset(object_bytes_, launch_->shared_bytes);
  for (std::uint32_t rank = 0; rank < threads; ++rank) {
    EmulatedThread& thread = block.threads[rank];
    thread.place = {rank, index, launch_->blocks, block.shared.dynamic()};
    thread.block = &block;
    thread.cluster_arrivals = 0;
    thread.must_wait_for_cluster = false;
    thread.batches = 0;
    thread.loads.clear();
    thread.stores.clear();
    thread.fiber.restart(&thread_main);
    wake(thread);
  }
}

// Stretches range from one step to a whole block's life, so that some blocks overtake others.
void Scheduler::run_stretch(EmulatedBlock& block) {
  for (steps_left_ = std::size_t{1} << pick(13); steps_left_ > 0 && !block.runnable.empty();) {
    --steps_left_;
    std::swap(block.runnable[pick(block.runnable.size())], block.runnable.back());
    current_ = block.runnable.back();
    block.runnable.pop_back();
    current_->fiber.resume();
    if (fault_ != nullptr) {
      fail(ErrorCode::kDevice, "emulator: thread {} of block {} {}{}", current_->place.thread,
           current_->place.block, fault_, fault_subject_);
    }
    if (!block.converging.empty()) release_converged_lanes(block);
  }
  if (block.unfinished != 0) return;
  --block.cluster->unfinished;
  if (block.shared.was_overrun()) {
    fail(ErrorCode::kDevice, "emulator: block {} wrote past its shared memory",
         current_->place.block);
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

void Scheduler::sleep() {
  constexpr int kTurns = 16;
  for (int turn = 0; turn < kTurns; ++turn) {
    steps_left_ = 0;
    yield();
  }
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
void Scheduler::wait_for_write(const void* address) {
  polling_[address].push_back(current_);
  wait_at(current_->block->shared.holds(address, 1)
              ? "a poll of shared memory, such as a region's or a split barrier"
              : "a poll of global memory, such as the grid's barrier");
}

void Scheduler::announce_write(const void* address) {
  const auto pollers = polling_.extract(address);
  if (pollers.empty()) return;
  for (EmulatedThread* thread : pollers.mapped()) wake(*thread);
}

void* Scheduler::shared_object(const void* key, std::size_t bytes, std::size_t alignment,
                               bool is_users) {
  const auto [found, is_new] = object_offsets_.try_emplace(key);
  if (is_new) {
    alignment = std::max<std::size_t>(alignment, device::kVectorBytes);
    found->second = (object_bytes_ + alignment - 1) / alignment * alignment;
    const std::size_t end = found->second + bytes;
    if (end > SharedMemory::kObjectBytes) fault("has more than 48 KiB of WF_SHARED objects");
    for (EmulatedBlock& block : blocks_) {
      if (block.unfinished != 0) block.shared.poison(object_bytes_, end);
    }
    object_bytes_ = end;
    if (is_users) users_objects_.emplace_back(found->second, end);
  }
  return current_->block->shared.objects() + found->second;
}

void Scheduler::discard_users_shared() {
  SharedMemory& shared = current_->block->shared;
  for (const auto& [first, end] : users_objects_) shared.poison(first, end);
  shared.poison(SharedMemory::kObjectBytes, SharedMemory::kObjectBytes + launch_->shared_bytes);
}

void Scheduler::fault(const char* what, const char* subject) {
  fault_ = what;
  fault_subject_ = subject;
  current_->fiber.suspend();
}

std::string Scheduler::describe_deadlock() const {
  std::string text;
  for (const EmulatedBlock& block : blocks_) {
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
