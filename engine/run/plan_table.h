// The plans of the calls that an engine has made lately.
#pragma once

#include <mutex>

#include "engine/plan/call_plan.h"
#include "runtime/fork.h"

namespace warpfold::detail {

// Safe to use from many threads. It holds up to 1,024, and a new one may push out an old one.
class PlanTable {
 public:
  // Null if it has none.
  PlanHandle find(const Call& call) {
    const std::uint64_t hash = hash_of(call);
    runtime::enter_library();
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : set_of(hash)) {
      if (entry.is_for(call, hash)) return entry.plan;
    }
    return nullptr;
  }

  // In place of any for that call on another device.
  void add(PlanHandle plan) {
    const std::uint64_t hash = hash_of(plan->call);
    const std::lock_guard lock(mutex_);
    auto& set = set_of(hash);
    auto* old = std::find_if(set.begin(), set.end() - 1,
                             [&](const Entry& entry) { return entry.is_for(plan->call, hash); });
    std::rotate(set.begin(), old, old + 1);
    set[0].hash = hash;
    set[0].plan.swap(plan);  // so that the old one ends after the lock
  }

 private:
  struct Entry {
    [[nodiscard]] bool is_for(const Call& call, std::uint64_t its_hash) const {
      return hash == its_hash && plan && plan->call == call;
    }

    std::uint64_t hash = 0;
    PlanHandle plan;
  };

  std::array<Entry, 4>& set_of(std::uint64_t hash) { return sets_[hash >> 56]; }

  std::mutex mutex_;
  std::array<std::array<Entry, 4>, 256> sets_;
};

}  // namespace warpfold::detail
