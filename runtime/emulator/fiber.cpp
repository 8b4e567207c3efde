// makecontext starts a fiber, and a long jump switches to it from then on: swapcontext would make a
// system call at every shuffle. The fortified _longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "runtime/emulator/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <utility>

#include "runtime/fail.h"

// The sanitizers take over the C library's jump, and ThreadSanitizer's cannot change stacks.
#ifdef __x86_64__
#define WF_SET_JUMP(place) __builtin_setjmp(reinterpret_cast<void**>(place))
#define WF_JUMP(place) __builtin_longjmp(reinterpret_cast<void**>(place), 1)
#else
#define WF_SET_JUMP(place) _setjmp(place)
#define WF_JUMP(place) _longjmp(place, 1)
#endif

// Null unless the program has AddressSanitizer, which it may even if this library was built
// without. NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* stack,
                                                  std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** stack,
                                                   std::size_t* bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t bytes);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace warpfold::runtime {
namespace {

constexpr std::size_t kGuardBytes = 64 << 10;  // at least a page everywhere
constexpr std::size_t kStackBytes = 128 << 10;

thread_local Fiber* starting = nullptr;

bool is_sanitized() { return &__asan_unpoison_memory_region != nullptr; }

// Frames that were dropped leave their red zones behind.
void forget_frames(char* mapping) {
  if (is_sanitized()) __asan_unpoison_memory_region(mapping + kGuardBytes, kStackBytes);
}

}  // namespace

Fiber::Fiber()
    : mapping_(static_cast<char*>(::mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0))) {
  if (mapping_ == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    fail(ErrorCode::kOutOfMemory, "cannot allocate a stack for an emulated thread");
  }
  ::mprotect(mapping_, kGuardBytes, PROT_NONE);
}

Fiber::~Fiber() {
  forget_frames(mapping_);
  ::munmap(mapping_, kGuardBytes + kStackBytes);
}

bool Fiber::has_on_stack(std::uintptr_t address) const {
  return address - reinterpret_cast<std::uintptr_t>(mapping_ + kGuardBytes) < kStackBytes;
}

void Fiber::run_body() {
  Fiber& fiber = *starting;
  if (is_sanitized()) {
    __sanitizer_finish_switch_fiber(nullptr, &fiber.outer_stack_, &fiber.outer_stack_bytes_);
  }
  std::exchange(fiber.unstarted_body_, nullptr)();
}

// The compiler's jump may not be in the function that it leads to.
[[gnu::noinline]] void Fiber::enter() {
  if (unstarted_body_ == nullptr) WF_JUMP(inside_);
  forget_frames(mapping_);
  starting = this;
  ucontext_t context;
  ::getcontext(&context);
  context.uc_stack.ss_sp = mapping_ + kGuardBytes;
  context.uc_stack.ss_size = kStackBytes;
  context.uc_link = nullptr;
  ::makecontext(&context, &run_body, 0);
  ::setcontext(&context);
  __builtin_unreachable();
}

[[gnu::noinline]] void Fiber::leave() { WF_JUMP(outside_); }

void Fiber::resume() {
  void* saved = nullptr;
  if (is_sanitized()) __sanitizer_start_switch_fiber(&saved, mapping_ + kGuardBytes, kStackBytes);
  if (WF_SET_JUMP(outside_) == 0) enter();
  if (is_sanitized()) __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
}

void Fiber::suspend() {
  void* saved = nullptr;
  if (is_sanitized()) __sanitizer_start_switch_fiber(&saved, outer_stack_, outer_stack_bytes_);
  if (WF_SET_JUMP(inside_) == 0) leave();
  if (is_sanitized()) __sanitizer_finish_switch_fiber(saved, &outer_stack_, &outer_stack_bytes_);
}

}  // namespace warpfold::runtime
