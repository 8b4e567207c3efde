#include "runtime/fork.h"

#include <pthread.h>

#include <atomic>

#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

enum class State { kUnused, kUsed, kForked };

std::atomic<State> state = State::kUnused;

void watch_for_forks() {
  ::pthread_atfork(nullptr, nullptr, [] {
    if (state == State::kUsed) state = State::kForked;
  });
  state = State::kUsed;
}

}  // namespace

void enter_library() {
  if (state.load(std::memory_order_acquire) == State::kUsed) return;
  if (is_forked_child()) {
    fail(ErrorCode::kNoDevice,
         "Warpfold cannot be used in a process that was forked after its first use; fork earlier, "
         "or spawn a new process");
  }
  // Unlike the guard of a static variable, this starts again in a child that is forked meanwhile.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, &watch_for_forks);
}

bool is_forked_child() noexcept { return state.load(std::memory_order_relaxed) == State::kForked; }

}  // namespace warpfold::runtime
