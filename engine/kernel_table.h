// The kernels that an engine has loaded, by what they were compiled for.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string_view>
#include <type_traits>
#include <unordered_map>

#include "runtime/backend.h"

namespace warpfold::detail {

// Safe to use from many threads. Only those that want the very same kernel wait for its build.
template <class Spec>
class KernelTable {
 public:
  template <class Build>
  runtime::Kernel obtain(const Spec& spec, Build build) {
    std::unique_lock table_lock(mutex_);
    Slot& slot = slots_[spec];
    table_lock.unlock();
    if (slot.kernel == nullptr) {
      const std::lock_guard lock(slot.building);
      if (slot.kernel == nullptr) slot.kernel = build();
    }
    return slot.kernel;
  }

 private:
  struct Hash {
    static_assert(std::has_unique_object_representations_v<Spec>);

    std::size_t operator()(const Spec& spec) const noexcept {
      return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&spec), sizeof(spec)});
    }
  };

  struct Slot {
    std::atomic<runtime::Kernel> kernel = nullptr;
    std::mutex building;
  };

  std::mutex mutex_;
  std::unordered_map<Spec, Slot, Hash> slots_;
};

}  // namespace warpfold::detail
