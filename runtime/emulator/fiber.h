// A stack on which one emulated thread runs, a stretch at a time.
#pragma once

#include <csetjmp>
#include <cstddef>
#include <cstdint>

namespace warpfold::runtime {

class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // The next resume() calls `body`, which ends by suspending and never returns. Whatever was on the
  // stack is dropped without being unwound.
  void restart(void (*body)()) { unstarted_body_ = body; }

  // Runs the fiber until it suspends.
  void resume();

  // Called on the fiber.
  void suspend();

  [[nodiscard]] bool has_on_stack(std::uintptr_t address) const;

 private:
  [[noreturn]] void enter();
  [[noreturn]] void leave();
  static void run_body();

  char* mapping_;
  void (*unstarted_body_)() = nullptr;
  std::jmp_buf inside_{};
  std::jmp_buf outside_{};

  // For AddressSanitizer: the stack that resumed this one.
  const void* outer_stack_ = nullptr;
  std::size_t outer_stack_bytes_ = 0;
};

}  // namespace warpfold::runtime
