// Kernels that check themselves, and the engines and loops that several tests share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/harness.h"

namespace warpfold::test {

using Numbers = std::vector<std::int64_t>;

// Its body may use EXPECT(condition), the array `work` of 4,096 i64 zeros, the array `bytes`, in
// which item i is u8(7 * i), and Span, an interval that `joined` combines only with the next one.
Kernel checked_kernel(const std::string& body, const std::string& helpers = "");

// Fails the test unless some thread met an EXPECT, and each that did found it true.
void check_on_device(const Kernel& kernel, const KernelOptions& options,
                     const Engine& on = engine());

// An engine and a way to sync, none of which may change a loop's result.
struct Setting {
  Engine engine;
  GridSync sync;
  std::string name;
};

// Both ways to sync. On the emulator, with several schedules and numbers of resident blocks.
const std::vector<Setting>& loop_settings();

LoopStatus run_loop(const Loop& loop, const KernelArguments& arguments, const LoopOptions& options,
                    const Engine& on = engine());

// Each round adds to each item of `x` the sum of all as a share of 1, so its bits depend on how
// that sum is grouped. It stops after `wanted` rounds.
const Loop& feedback_loop();
std::vector<float> feedback_input(std::size_t size);

}  // namespace warpfold::test
