#include "runtime/cuda/nvrtc_compiler.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>
#include <mutex>

#include "runtime/cuda/driver.h"
#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

// The first compile of NVRTC 12.9 and 13.0 puts the host's SIGINT and SIGTERM handlers back without
// their flags. Compiles overlap, so the first to start saves them and the last to end restores
// them.
class SignalHandlerGuard {
 public:
  SignalHandlerGuard() {
    const std::lock_guard lock(shared().mutex);
    if (shared().compiles++ != 0) return;
    for (Saved& saved : shared().saved) ::sigaction(saved.signal, nullptr, &saved.action);
  }
  SignalHandlerGuard(const SignalHandlerGuard&) = delete;
  SignalHandlerGuard& operator=(const SignalHandlerGuard&) = delete;

  ~SignalHandlerGuard() {
    const std::lock_guard lock(shared().mutex);
    if (--shared().compiles != 0) return;
    for (const Saved& saved : shared().saved) {
      struct sigaction now {};
      ::sigaction(saved.signal, nullptr, &now);
      // Another handler means that the host has installed it meanwhile.
      if (now.sa_handler == saved.action.sa_handler) {
        ::sigaction(saved.signal, &saved.action, nullptr);
      }
    }
  }

 private:
  struct Saved {
    int signal;
    struct sigaction action;
  };
  struct Shared {
    std::mutex mutex;
    int compiles = 0;
    std::array<Saved, 2> saved{{{SIGINT, {}}, {SIGTERM, {}}}};
  };

  static Shared& shared() {
    static Shared state;
    return state;
  }
};

}  // namespace

std::string choose_target(int architecture, std::span<const int> supported, int nvrtc_version,
                          std::optional<int> driver_version) {
  int best = 0;
  for (const int candidate : supported) {
    if (candidate <= architecture) best = std::max(best, candidate);
  }
  const int driver = driver_version.value_or(nvrtc_version);
  if (best / 10 == architecture / 10 && driver / 1000 >= nvrtc_version / 1000) {
    return fmt::format("sm_{}", best);
  }
  if (best != 0 && driver >= nvrtc_version) return fmt::format("compute_{}", best);
  fail(ErrorCode::kNoCompiler,
       "NVRTC {} cannot build for an sm_{} GPU under a CUDA {} driver; set WARPFOLD_NVRTC to an "
       "NVRTC that knows the GPU and is no newer than the driver",
       cuda_version_text(nvrtc_version), architecture, cuda_version_text(driver));
}

Recipe NvrtcCompiler::recipe(int architecture, Effort effort) const {
  Recipe recipe;
  recipe.compiler = "NVRTC " + cuda_version_text(nvrtc_.version);
  recipe.target =
      choose_target(architecture, nvrtc_.architectures, nvrtc_.version, driver_version_);
  // Contraction is off because it would make bits depend on what the optimiser sees.
  recipe.options = {"--gpu-architecture=" + recipe.target, "--std=c++20", "--fmad=false",
                    "--device-as-default-execution-space", "--modify-stack-limit=false"};
  if (nvrtc_.version >= 12040) recipe.options.emplace_back("--minimal");
  // NVRTC's own cache would initialise the driver, and hold a second copy of every kernel.
  if (nvrtc_.version >= 12090) recipe.options.emplace_back("--no-cache");
  // The next level up leaves arrays in local memory, and from sm_100 so does this one.
  if (effort == Effort::kQuick && nvrtc_.version >= 13000 && architecture < 100) {
    recipe.options.emplace_back("--Ofast-compile=min");
  }
  return recipe;
}

std::string NvrtcCompiler::compile(const KernelSource& source, const Recipe& recipe) const {
  const auto check = [&](nvrtcResult result, const std::string& log = "") {
    if (result == NVRTC_SUCCESS) return;
    fail(ErrorCode::kCompileFailed, "{} cannot compile {} for {}: {}\n{}", recipe.compiler,
         source.description, recipe.target, nvrtc_.error_string(result), log.c_str());
  };

  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  std::vector<const char*> options;
  options.reserve(recipe.options.size());
  for (const std::string& option : recipe.options) options.push_back(option.c_str());

  const SignalHandlerGuard guard;
  nvrtcProgram program = nullptr;
  check(nvrtc_.create_program(&program, source.text.c_str(), "kernel.cu",
                              static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc_.destroy_program)> owner(
      &program, nvrtc_.destroy_program);
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  };

  const nvrtcResult result =
      nvrtc_.compile_program(program, static_cast<int>(options.size()), options.data());
  check(result, fetch(nvrtc_.get_log_size, nvrtc_.get_log));
  return recipe.target.starts_with("sm_") ? fetch(nvrtc_.get_cubin_size, nvrtc_.get_cubin)
                                          : fetch(nvrtc_.get_ptx_size, nvrtc_.get_ptx);
}

}  // namespace warpfold::runtime
