// Addresses that the driver has placed within a GPU's reach. A framework's pool hands out the same
// ones again and again, and asking each time would slow a short call.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace warpfold::runtime {

// Safe to use from many threads. A new address may push out an old one.
class KnownAddresses {
 public:
  [[nodiscard]] bool has(const void* address) const {
    return slots_[slot_of(address)].load(std::memory_order_relaxed) == address;
  }

  void add(const void* address) {
    slots_[slot_of(address)].store(address, std::memory_order_relaxed);
  }

 private:
  static std::size_t slot_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15ULL >> 56;
  }

  std::array<std::atomic<const void*>, 256> slots_{};
};

}  // namespace warpfold::runtime
