#include "runtime/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/fail.h"
#include "runtime/signal_mask.h"

namespace warpfold::runtime {

std::size_t default_thread_count() {
  cpu_set_t allowed;
  const std::size_t cores = ::sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                                ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                : std::thread::hardware_concurrency();
  return std::clamp<std::size_t>(cores, 1, 32);
}

void run_in_parallel(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t)>& task) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        rethrow_if_thread_is_ending();
        failures[index] = std::current_exception();
      }
    }
  };

  std::vector<std::jthread> helpers;
  try {
    const SignalsBlocked blocked;
    while (helpers.size() + 1 < std::min(count, threads)) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
  }
  work();
  helpers.clear();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace warpfold::runtime
