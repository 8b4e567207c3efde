#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <clocale>
#include <csignal>
#include <limits>
#include <locale>
#include <thread>

#include "runtime/cache/entry.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/digest.h"
#include "runtime/environment.h"
#include "runtime/units.h"
#include "tests/child/roles.h"
#include "tests/support/assorted_calls.h"
#include "tests/support/buffers.h"
#include "tests/support/compilers.h"
#include "tests/support/planning.h"

namespace warpfold::test {
namespace {

Engine make_engine() {
  return Engine({.device = parse_device(runtime::environment("WARPFOLD_DEVICE").value_or("cuda"))});
}

template <class T>
T total_of(const Engine& engine, const std::vector<T>& items, DType type, const Seed& init = {}) {
  Buffer x = to_device(items, engine);
  Buffer total = engine.allocate(sizeof(T));
  engine.reduce(view_of(x, type), {total.data(), type, {}}, ops::sum, {.init = init});
  return to_host<T>(total)[0];
}

int sum_three(const Engine& engine) { return total_of<int>(engine, {1, 2, 3}, i32); }

// The child's exit code. One that hangs is killed.
int in_fork(const std::function<int()>& body) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(120);
    ::_exit(body());
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool names_fork(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string_view(error.what()).find("forked") != std::string_view::npos;
  }
  return false;
}

struct Globals {
  std::optional<Engine> engine;
  Buffer data;
  std::optional<Plan> plan;
} globals;

std::atomic<int> signals_with_info = 0;

// Returns false if NVRTC has shut down.
bool compile_tiny(const runtime::NvrtcCompiler& nvrtc) {
  try {
    return !nvrtc.compile(tiny_kernel(1), nvrtc.recipe(90)).code.empty();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNoCompiler) std::abort();
    return false;
  }
}

// It is made before NVRTC is loaded, and so is destroyed after NVRTC is.
struct CompilesAtExit {
  const runtime::NvrtcCompiler* nvrtc = nullptr;

  ~CompilesAtExit() {  // NOLINT(bugprone-exception-escape): that too would abort, and fail the test
    if (nvrtc != nullptr && compile_tiny(*nvrtc)) std::abort();
  }
} compiles_at_exit;

}  // namespace

Json run_calls() {
  const Engine engine = make_engine();
  const std::vector<double> results = run_assorted_calls(engine);
  return {{"results", results},
          {"compiles", engine.stats().compiles},
          {"hits", engine.stats().disk_hits},
          {"nvrtc", has_loaded_nvrtc()}};
}

Json fork_first() {
  const Engine engine = make_engine();
  const Op op({.state = {{"x"}}, .identity = "{0}", .combine = "return {l.x + r.x};"});
  CallList list;
  list.add_scan({nullptr, i32, {3}}, {nullptr, i32, {3}}, op);
  const int in_child = in_fork([&] { return sum_three(engine); });
  return {in_child, sum_three(engine)};
}

// Other threads are inside the library, and hold its locks, at many of the forks.
Json fork_while_busy() {
  const Engine engine = make_engine();
  Buffer x = to_device<int>({1, 2, 3}, engine);
  const Plan plan = engine.plan_scan(view_of(x, i32), view_of(x, i32), ops::max);
  std::atomic<bool> is_done = false;
  const std::jthread warm([&] {
    while (!is_done) plan.launch(view_of(x, i32), view_of(x, i32));
  });
  const std::jthread cold([&] { sum_three(engine); });
  int refused = 0;
  for (int round = 0; round < 20; ++round) {
    refused += in_fork([&] {
      return names_fork([&] { plan.launch(view_of(x, i32), view_of(x, i32)); }) &&
             names_fork([&] { sum_three(engine); }) &&
             names_fork([] { sum_three(make_engine()); }) &&
             engine.stats().scratch_allocations == 0;
    });
  }
  is_done = true;
  return refused;
}

Json exit_with_work_queued(bool destroy_context) {
  const Engine& engine = globals.engine.emplace(make_engine());
  CUcontext context = nullptr;
  const auto driver_call = []<class Function>(Function, const char* name, int version,
                                              auto... arguments) {
    const runtime::Driver& cuda = runtime::driver();
    cuda.check(reinterpret_cast<Function>(cuda.find(name, version))(arguments...), name);
  };
  if (destroy_context) {
    driver_call(PFN_cuCtxCreate_v3020{}, "cuCtxCreate", 3020, &context, 0U, runtime::gpu_handle(0));
  }
  const bool is_emulated = engine.device_name() == "emulator";
  globals.data = to_device(std::vector<int>(is_emulated ? 20'000 : 1 << 26), engine);
  const View x = view_of(globals.data, i32);
  const Plan& plan = globals.plan.emplace(engine.plan_scan(x, x, ops::sum));
  for (int call = 0; call < (is_emulated ? 1 : 500); ++call) plan.launch(x, x);
  if (destroy_context) driver_call(PFN_cuCtxDestroy_v4000{}, "cuCtxDestroy", 4000, context);
  return engine.stats().launches;
}

Json exit_while_compiling() {
  compiles_at_exit.nvrtc = new runtime::NvrtcCompiler(std::nullopt);
  const bool has_compiled = compile_tiny(*compiles_at_exit.nvrtc);
  for (int thread = 0; thread < 3; ++thread) {
    std::thread([nvrtc = compiles_at_exit.nvrtc] {
      while (compile_tiny(*nvrtc)) {
      }
    }).detach();
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return has_compiled;
}

// A timer sends SIGTERM all through the process's first compile.
Json compile_under_signals() {
  struct sigaction ours {};
  ours.sa_sigaction = [](int, siginfo_t* info, void*) {
    signals_with_info += info->si_code == SI_TIMER ? 1 : 0;
  };
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigaddset(&ours.sa_mask, SIGUSR1);
  const std::array signals{SIGINT, SIGTERM, SIGXFSZ};
  for (const int signal : signals) ::sigaction(signal, &ours, nullptr);
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGTERM;
  timer_t timer{};
  const itimerspec often{{0, 1'000'000}, {0, 1'000'000}};
  ::timer_create(CLOCK_MONOTONIC, &event, &timer);
  ::timer_settime(timer, 0, &often, nullptr);
  const runtime::NvrtcCompiler nvrtc(std::nullopt);
  const runtime::Binary binary = nvrtc.compile(tiny_kernel(1), nvrtc.recipe(90));
  ::timer_delete(timer);

  int intact = 0;
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (const int signal : signals) {
    struct sigaction now {};
    ::sigaction(signal, nullptr, &now);
    intact += now.sa_sigaction == ours.sa_sigaction &&
              (now.sa_flags & ours.sa_flags) == ours.sa_flags &&
              ::sigismember(&now.sa_mask, SIGUSR1) == 1 && ::sigismember(&blocked, signal) == 0;
  }
  return {
      {"intact", intact}, {"handled", signals_with_info > 0}, {"compiled", !binary.code.empty()}};
}

Json use_locale() {
  std::locale::global(std::locale(""));
  const Kernel constants({.outputs = {{"x", f64}, {"n", i64}},
                          .constants = {{"least", i64, std::numeric_limits<std::int64_t>::min()},
                                        {"many", i32, 1'234'567}},
                          .body = "x[0] = 0.25; x[1] = -0.0; x[2] = highest<f64>();"
                                  "x[3] = highest<f64>() * 0; n[0] = least + many;"});
  const runtime::Stub source =
      stub_of(Invocation(constants, {{"x", {nullptr, f64, {4000}}}, {"n", {nullptr, i64, {1}}}},
                         {.blocks = 1, .threads = 1024}));
  const runtime::NvrtcCompiler nvrtc(std::nullopt);
  runtime::Entry entry = runtime::entry_for(source, nvrtc.recipe(90), 90);
  entry.binary = nvrtc.compile(source, entry.recipe);
  return {{"point", std::localeconv()->decimal_point},
          {"entry", runtime::digest_of(runtime::encode_entry(entry))},
          {"size", runtime::size_text(runtime::parse_size("1.5GiB"))},
          {"seeded", total_of<float>(make_engine(), {1}, f32, 0.25)}};
}

}  // namespace warpfold::test
