// The launches that recent calls came to. A training loop repeats its calls to the address, and
// checking and planning one again would add an eighth to the cost of its launch.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "engine/problem/request.h"
#include "kernels/arguments.cuh"
#include "runtime/backend.h"

namespace warpfold::detail {

// All of a request but its stream.
class CallKey {
 public:
  static constexpr std::size_t kMaxWords = 48;
  using Words = SmallList<std::uint64_t, kMaxWords>;

  explicit CallKey(const Request& request);

  // False for a call that is too large, that has values which change from step to step, or whose
  // offsets are checked.
  [[nodiscard]] bool is_usable() const { return is_usable_; }
  [[nodiscard]] const Words& words() const { return words_; }
  [[nodiscard]] std::uint64_t hash() const { return hash_; }

 private:
  void add(std::uint64_t word);
  void add(std::span<const View> views);

  Words words_;
  std::uint64_t hash_ = 0;
  bool is_usable_ = true;
};

// A call that has passed every check.
struct ReadyCall {
  const void* context = nullptr;  // of the queue that it was planned for
  runtime::Kernel kernel = nullptr;
  runtime::Launch launch;  // without its pointers to the next two
  device::Arguments arguments{};
  SmallList<std::uint64_t, CallKey::kMaxWords> operands;
  SmallList<const void*, CallKey::kMaxWords / 2>
      addresses;  // that the device must be able to reach
};

// Safe to use from many threads. It never waits or allocates: a slot that is in use counts as a
// miss. A new call may push out an old one.
class RecentCalls {
 public:
  // Returns false if there is no such call, and otherwise what `use(call)` does.
  template <class Use>
  bool use(const CallKey& key, Use use) {
    const Lease lease(*this, key);
    return lease.slot != nullptr && lease.slot->is_for(key) && use(lease.slot->call);
  }

  // Calls `fill(call)` on an empty one, if there is a slot for it.
  template <class Fill>
  void add(const CallKey& key, Fill fill) {
    const Lease lease(*this, key);
    if (lease.slot == nullptr) return;
    lease.slot->key = {};
    fill(*std::construct_at(&lease.slot->call));
    lease.slot->key = key.words();
  }

 private:
  static constexpr int kSlotBits = 6;

  struct Slot {
    [[nodiscard]] bool is_for(const CallKey& wanted) const {
      return std::ranges::equal(key, wanted.words());
    }

    std::atomic<bool> is_busy = false;
    CallKey::Words key;
    ReadyCall call;
  };

  struct Lease {
    Lease(RecentCalls& calls, const CallKey& key) {
      Slot& wanted = calls.slots_[key.hash() >> (64 - kSlotBits)];
      if (key.is_usable() && !wanted.is_busy.exchange(true, std::memory_order_acquire))
        slot = &wanted;
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (slot != nullptr) slot->is_busy.store(false, std::memory_order_release);
    }

    Slot* slot = nullptr;
  };

  std::array<Slot, 1 << kSlotBits> slots_;
};

}  // namespace warpfold::detail
