// Runs long tasks side by side.
#pragma once

#include <cstddef>
#include <functional>

namespace warpfold::runtime {

inline constexpr std::size_t kMaxThreads = 256;

// The cores that this process may use, but at most 32: each compile takes some 100 MB.
std::size_t default_thread_count();

// Runs `task(0)` to `task(count - 1)` on up to `threads` threads, this one among them. All run even
// if some throw, and then the first of those is thrown again. No thread outlives the call.
void run_in_parallel(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t)>& task);

}  // namespace warpfold::runtime
