// Runs a grid of emulated threads on the calling thread, interleaved by a seeded generator.
#pragma once

#include <warpfold/engine.h>

#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/backend.h"
#include "runtime/emulator/threads.h"

namespace warpfold::runtime {

// For one thread at a time.
class Scheduler {
 public:
  explicit Scheduler(const EmulatorOptions& options);

  // Throws kDevice if the kernel deadlocks or breaks one of the hardware's rules.
  void run(const device::EmulatedKernel& kernel, const Launch& launch);

  // The rest is for the hooks, which run on the current thread's fiber.

  static Scheduler& active();
  EmulatedThread& current() { return *current_; }

  // Lets other threads run first.
  void yield();

  // Lets other blocks run first.
  void sleep();

  // Suspends the current thread until another wakes it.
  void wait_at(const char* name);
  static void wake(EmulatedThread& thread);

  void wait_for_write(const void* address);
  void announce_write(const void* address);

  // The current block's object for `key`. It is at the same place in each block.
  void* shared_object(const void* key, std::size_t bytes, std::size_t alignment, bool is_users);
  void discard_users_shared();

  // Ends the launch with an error. Both texts must outlive the launch.
  void fault(const char* what, const char* subject = "");

 private:
  static void thread_main();
  void form_clusters();
  void start_block(EmulatedBlock& block, std::uint32_t index);
  void run_stretch(EmulatedBlock& block);
  [[nodiscard]] std::vector<std::uint32_t> start_order();
  [[nodiscard]] std::string describe_deadlock() const;
  std::size_t pick(std::size_t count) { return random_() % count; }

  BlockOrder order_;
  std::size_t resident_blocks_;
  std::mt19937_64 random_;
  std::deque<EmulatedBlock> blocks_;
  std::vector<EmulatedCluster> clusters_;
  std::unordered_map<const void*, std::vector<EmulatedThread*>> polling_;
  std::unordered_map<const void*, std::size_t> object_offsets_;
  std::vector<std::pair<std::size_t, std::size_t>> users_objects_;  // where each starts and ends
  std::size_t object_bytes_ = 0;
  const device::EmulatedKernel* kernel_ = nullptr;
  const Launch* launch_ = nullptr;
  EmulatedThread* current_ = nullptr;
  std::size_t steps_left_ = 0;  // of the current block's stretch
  const char* fault_ = nullptr;
  const char* fault_subject_ = nullptr;
};

}  // namespace warpfold::runtime
