// Waits, with a bound, for what sends no notice: another process, mostly.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>

namespace warpfold::runtime {

// Calls `is_done` until it is true, or `limit` has passed. Returns its last answer.
inline bool poll_until(std::chrono::milliseconds limit, const std::function<bool()>& is_done) {
  using std::chrono::milliseconds;
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    const auto waited =
        std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - start);
    if (waited >= limit) return false;
    // A short wait ends soon after its cause, and a long one spares a file server.
    std::this_thread::sleep_for(std::clamp(waited / 8, milliseconds(2), milliseconds(200)));
  }
  return true;
}

}  // namespace warpfold::runtime
