// warpfold doctor: what is there, and what to do about what is not.
#include <fmt/ranges.h>
#include <unistd.h>

#include <set>

#include "engine/cli/cache/catalogue.h"
#include "engine/cli/commands.h"
#include "engine/cli/output.h"
#include "runtime/cache/settings.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/emulator/host_compiler.h"
#include "runtime/fail.h"
#include "runtime/units.h"

namespace warpfold::cli {
namespace {

namespace fs = std::filesystem;

// The library's own errors say what to do, so a failed probe prints its error.
template <class Probe>
void report(std::string_view name, Probe probe) {
  try {
    fmt::print("{:<9} ok       {}\n", name, probe());
  } catch (const Error& error) {
    fmt::print("{:<9} missing  {}\n", name, error.what());
  }
}

std::string probe_gpus() {
  std::string names;
  for (int ordinal = 0; ordinal < runtime::gpu_count(); ++ordinal) {
    names += fmt::format("{}cuda:{} is {}", ordinal == 0 ? "" : "; ", ordinal,
                         runtime::query_gpu(runtime::gpu_handle(ordinal)).name);
  }
  return names;
}

std::string probe_cache() {
  const runtime::DiskCache cache(runtime::default_cache_directory());
  // A directory that is missing will be made, if the nearest one that exists allows it.
  std::error_code ignored;
  fs::path nearest = fs::absolute(cache.directory(), ignored);
  while (!fs::exists(nearest, ignored) && nearest.has_relative_path()) {
    nearest = nearest.parent_path();
  }
  if (!fs::is_directory(nearest, ignored) || ::access(nearest.c_str(), W_OK | X_OK) != 0) {
    runtime::fail(ErrorCode::kIo,
                  "{} cannot be written, so each run compiles again; set WARPFOLD_CACHE_DIR to a "
                  "directory that can",
                  cache.directory().string());
  }
  const runtime::Amount amount = runtime::amount_of(cache.survey());
  return fmt::format("{} ({}, {})", cache.directory().string(), kernels_text(amount.entries),
                     runtime::size_text(amount.bytes));
}

std::string probe_layer(const fs::path& path) {
  std::error_code ignored;
  const std::vector<Listed> items = fs::is_directory(path, ignored)
                                        ? catalogue(runtime::DiskCache(path))
                                        : catalogue(runtime::Bundle(path));
  std::set<std::string> targets;
  std::uint64_t usable = 0;
  for (const Listed& item : items) {
    if (item.found.state == runtime::EntryState::kNewerFormat || item.is_other_release()) continue;
    if (!item.is_valid()) {
      runtime::fail(ErrorCode::kIo, "entry {} in {} {}", item.file.key, path.string(),
                    item.found.problem);
    }
    targets.insert(printable(item.found.entry.recipe.target));
    ++usable;
  }
  if (usable == 0) {
    runtime::fail(ErrorCode::kIo, "{} has no kernel that this release of Warpfold built",
                  path.string());
  }
  return fmt::format("{} ({} for {})", path.string(), kernels_text(usable),
                     fmt::join(targets, ", "));
}

bool has_gpu(const Device& device) {
  try {
    return !device.is_emulator() && runtime::architecture_of_gpu(device.ordinal().value_or(0)) != 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool doctor(const std::optional<Device>& device) {
  std::optional<int> driver_version;
  report("driver", [&] {
    driver_version = runtime::loaded_driver().version;
    return "CUDA " + runtime::cuda_version_text(*driver_version);
  });
  report("GPU", [&] {
    if (!driver_version) runtime::fail(ErrorCode::kNoDevice, "none can be seen without a driver");
    return probe_gpus();
  });
  report("NVRTC", [&] {
    const runtime::NvrtcLibrary nvrtc = runtime::load_nvrtc(driver_version);
    return fmt::format("{} at {}", runtime::cuda_version_text(nvrtc.version), nvrtc.path);
  });
  report("emulator", [] { return runtime::HostCompiler().recipe(0).compiler; });
  report("cache", probe_cache);
  for (const fs::path& layer : runtime::resolve_settings({}).layers) {
    report("layer", [&] { return probe_layer(layer); });
  }

  const Device first = device.value_or(Device::cuda());
  const std::optional<std::string> problem = why_unusable(first);
  if (!problem) {
    fmt::print("\nKernels will run on {}.\n", first.is_emulator() ? "the emulator" : "the GPU");
    return true;
  }
  if (has_gpu(first)) {
    fmt::print("\nOnly kernels that are cached will run on the GPU, because {}.\n", *problem);
    return false;
  }
  const bool falls_back = !device && !why_unusable(Device::emulator());
  fmt::print("\nKernels {}, because {}.\n",
             falls_back ? "will run on the emulator, which is slow" : "cannot run", *problem);
  return falls_back;
}

}  // namespace warpfold::cli
