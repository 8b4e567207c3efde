// A constant that is made when it is first used.
#pragma once

#include <atomic>
#include <memory>

namespace warpfold::runtime {

// Unlike a static local's, its value is never destroyed, for calls that are made while the process
// exits, and it has no guard that a fork could leave locked. Threads that race may each make one.
template <class T>
class Once {
 public:
  template <class Make>
  const T& get(const Make& make) {
    const T* value = value_.load(std::memory_order_acquire);
    if (value == nullptr) {
      auto made = std::make_unique<const T>(make());
      if (value_.compare_exchange_strong(value, made.get())) value = made.release();
    }
    return *value;
  }

 private:
  std::atomic<const T*> value_ = nullptr;
};

}  // namespace warpfold::runtime
