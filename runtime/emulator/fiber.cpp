// makecontext starts a fiber, and _longjmp switches to it from then on: swapcontext would make a
// system call at every shuffle. The fortified _longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "runtime/emulator/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <utility>

#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

constexpr std::size_t kGuardBytes = 64 << 10;  // at least a page everywhere
constexpr std::size_t kStackBytes = 128 << 10;

}  // namespace

Fiber::Fiber()
    : mapping_(static_cast<char*>(::mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0))) {
  if (mapping_ == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    fail(ErrorCode::kOutOfMemory, "cannot allocate a stack for an emulated thread");
  }
  ::mprotect(mapping_, kGuardBytes, PROT_NONE);
}

Fiber::~Fiber() { ::munmap(mapping_, kGuardBytes + kStackBytes); }

bool Fiber::has_on_stack(std::uintptr_t address) const {
  return address - reinterpret_cast<std::uintptr_t>(mapping_ + kGuardBytes) < kStackBytes;
}

void Fiber::start() {
  ucontext_t context;
  ::getcontext(&context);
  context.uc_stack.ss_sp = mapping_ + kGuardBytes;
  context.uc_stack.ss_size = kStackBytes;
  context.uc_link = nullptr;
  ::makecontext(&context, std::exchange(unstarted_body_, nullptr), 0);
  ::setcontext(&context);
}

void Fiber::resume() {
  if (_setjmp(outside_) != 0) return;
  if (unstarted_body_ != nullptr) start();
  _longjmp(inside_, 1);
}

void Fiber::suspend() {
  if (_setjmp(inside_) == 0) _longjmp(outside_, 1);
}

}  // namespace warpfold::runtime
