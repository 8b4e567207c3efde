#include "runtime/cuda/nvrtc_guards.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>

#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/fail.h"
#include "runtime/fork.h"
#include "runtime/poll.h"
#include "runtime/signal_mask.h"

namespace warpfold::runtime {
namespace {

constexpr std::chrono::seconds kExitPatience{10};

// Each costs the process a few bytes, and after this many compiles NVRTC has made its objects.
constexpr int kMostExitHandlers = 256;

std::atomic<int> uses = 0;
std::atomic<bool> is_exiting = false;

struct Shared {
  std::mutex mutex;
  std::set<std::string> started;  // libraries, by path
  int guarding_locale = 0;
  std::string locale;
};

// It is never destroyed, for threads that compile while the process exits.
Shared& shared() {
  static auto* const state = new Shared;
  return *state;
}

// A use counts itself and then reads the flag, and this does the opposite, so one sees the other.
void wait_at_exit() {
  if (is_exiting.exchange(true) || is_forked_child()) return;
  poll_until(kExitPatience, [] { return uses == 0; });
}

}  // namespace

void start_up(const NvrtcLibrary& nvrtc) {
  constexpr std::array kSignals{SIGINT, SIGTERM, SIGXFSZ};
  const LocaleGuard locale(nvrtc);
  const std::lock_guard lock(shared().mutex);
  if (nvrtc.architectures.empty() || !shared().started.insert(nvrtc.path).second) return;

  const SignalsBlocked blocked;
  std::array<struct sigaction, kSignals.size()> saved{};
  for (std::size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], nullptr, &saved[i]);
  const Recipe recipe = nvrtc_recipe(nvrtc.version, "", {false, nvrtc.architectures.back()});
  const std::vector<const char*> options = c_strings(recipe.options);
  nvrtcProgram program = nullptr;
  nvrtc.create_program(&program, "#error\n", "start.cu", 0, nullptr, nullptr);
  nvrtc.compile_program(program, static_cast<int>(options.size()), options.data());
  nvrtc.destroy_program(&program);
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    struct sigaction now {};
    ::sigaction(kSignals[i], nullptr, &now);
    // Another handler means that the host has installed it meanwhile.
    if (now.sa_handler == saved[i].sa_handler) ::sigaction(kSignals[i], &saved[i], nullptr);
  }
}

NvrtcUse::NvrtcUse() {
  ++uses;
  if (!is_exiting) return;
  --uses;
  fail(ErrorCode::kNoCompiler, "NVRTC has shut down, because the process is exiting");
}

NvrtcUse::~NvrtcUse() { --uses; }

void NvrtcUse::guard_exit() {
  static std::atomic<int> handlers = 0;
  if (handlers < kMostExitHandlers && std::atexit(&wait_at_exit) == 0) ++handlers;
}

LocaleGuard::LocaleGuard(const NvrtcLibrary& nvrtc) : is_needed_(nvrtc.version < 12080) {
  if (!is_needed_) return;
  const std::lock_guard lock(shared().mutex);
  if (shared().guarding_locale == 0) shared().locale = std::setlocale(LC_NUMERIC, nullptr);
  ++shared().guarding_locale;
}

LocaleGuard::~LocaleGuard() {
  ::uselocale(of_thread_);
  if (!is_needed_) return;
  const std::lock_guard lock(shared().mutex);
  if (--shared().guarding_locale == 0 && shared().locale != "C") {
    std::setlocale(LC_NUMERIC, shared().locale.c_str());
  }
}

}  // namespace warpfold::runtime
