// Runs a grid of emulated threads on the calling thread, interleaved by a seeded generator.
#pragma once

#include <warpfold/engine.h>

#include <array>
#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "runtime/backend.h"
#include "runtime/emulator/fiber.h"
#include "thread/emulator_hooks.cuh"

namespace warpfold::runtime {

// What fills memory that nothing has written yet. As a float it is a large negative number.
inline constexpr int kPoison = 0xee;

struct EmulatedBlock;

// An asynchronous copy that has been started. It lands only when a thread waits for it.
struct PendingCopy {
  void* to;
  const void* from;
  std::uint32_t bytes;
  const void* barrier;
};

struct EmulatedThread {
  device::ThreadPlace place{};
  EmulatedBlock* block = nullptr;
  Fiber fiber;
  const char* waits_at = nullptr;  // the name of what blocks it
  const device::u64* polled = nullptr;
  std::uint32_t shuffled_word = 0;
  std::uint32_t shuffle_source = 0;
  std::vector<PendingCopy> loads;
  std::vector<PendingCopy> stores;
};

struct EmulatedBlock {
  struct alignas(128) SharedLine {
    std::array<device::u8, 128> bytes;
  };

  std::deque<EmulatedThread> threads;
  std::vector<EmulatedThread*> runnable;
  std::uint32_t unfinished = 0;
  std::uint32_t at_barrier = 0;
  std::vector<std::uint32_t> at_warp_barrier;
  std::vector<SharedLine> shared;
  std::vector<PendingCopy> loads;
};

// For one thread at a time.
class Scheduler {
 public:
  explicit Scheduler(const EmulatorOptions& options);

  // Throws kDevice if the kernel deadlocks or breaks one of the hardware's rules.
  void run(const device::EmulatedKernel& kernel, const Launch& launch);

  // The rest is for the hooks, which run on the current thread's fiber.

  static Scheduler& active();
  EmulatedThread& current() { return *current_; }
  [[nodiscard]] const Launch& launch() const { return *launch_; }

  // Lets other threads run first.
  void yield();

  // Suspends the current thread until another wakes it.
  void wait_at(const char* name);
  static void wake(EmulatedThread& thread);

  void wait_for_write(const device::u64* address);
  void announce_write(const device::u64* address);

  // Ends the launch with an error. `what` must outlive the launch.
  void fault(const char* what);

 private:
  static void thread_main();
  void start_block(EmulatedBlock& block, std::uint32_t index);
  void run_stretch(EmulatedBlock& block);
  void check_finished(const EmulatedBlock& block) const;
  [[nodiscard]] std::vector<std::uint32_t> start_order();
  [[nodiscard]] std::string describe_deadlock() const;
  std::size_t pick(std::size_t count) { return random_() % count; }

  BlockOrder order_;
  std::mt19937_64 random_;
  std::vector<EmulatedBlock> resident_;
  std::vector<EmulatedThread*> polling_;
  const device::EmulatedKernel* kernel_ = nullptr;
  const Launch* launch_ = nullptr;
  EmulatedThread* current_ = nullptr;
  const char* fault_ = nullptr;
};

}  // namespace warpfold::runtime
