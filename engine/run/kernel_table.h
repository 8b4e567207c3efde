// The kernels that an engine has loaded, by what they were compiled for.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/backend.h"

namespace warpfold::detail {

// Safe to use from many threads. Only those that want the very same kernel wait for its build, and
// when their patience ends they build it themselves. A failed build leaves it to the next.
class KernelTable {
 public:
  explicit KernelTable(std::chrono::milliseconds patience = std::chrono::minutes(1))
      : patience_(patience) {}

  template <class Build>
  runtime::LoadedKernel obtain(const std::string& key, Build build) {
    std::unique_lock table_lock(mutex_);
    Slot& slot = slots_[key];
    table_lock.unlock();
    std::unique_lock building(slot.building, std::defer_lock);
    if (slot.kernel == nullptr) {
      // ThreadSanitizer does not see a lock that is timed by the steady clock.
      static_cast<void>(building.try_lock_until(std::chrono::system_clock::now() + patience_));
    }
    if (slot.kernel == nullptr) return slot.kernel = build();
    count_hit();
    return slot.kernel;
  }

  // Also for one who has kept a kernel, and uses it again.
  void count_hit() { hits_.fetch_add(1, std::memory_order_relaxed); }

  // It takes no lock, which a fork may have left held.
  [[nodiscard]] std::uint64_t hits() const { return hits_.load(std::memory_order_relaxed); }

 private:
  struct Slot {
    std::atomic<runtime::LoadedKernel> kernel = nullptr;
    std::timed_mutex building;
  };

  std::chrono::milliseconds patience_;
  std::mutex mutex_;
  std::unordered_map<std::string, Slot> slots_;
  std::atomic<std::uint64_t> hits_ = 0;
};

}  // namespace warpfold::detail
