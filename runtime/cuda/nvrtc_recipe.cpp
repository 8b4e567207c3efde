#include "runtime/cuda/nvrtc_recipe.h"

#include <algorithm>

#include "runtime/cuda/driver.h"
#include "runtime/fail.h"
#include "runtime/parse_number.h"

namespace warpfold::runtime {
namespace {

constexpr std::string_view kCompilerPrefix = "NVRTC ";

bool can_load(Target target, int architecture, int nvrtc_version, std::optional<int> driver) {
  const int driver_version = driver.value_or(nvrtc_version);
  if (target.architecture == 0 || target.architecture > architecture) return false;
  return target.is_cubin ? target.architecture / 10 == architecture / 10 &&
                               driver_version / 1000 >= nvrtc_version / 1000
                         : driver_version >= nvrtc_version;
}

std::optional<int> version_of(std::string_view compiler) {
  const std::size_t dot = compiler.find('.');
  if (!compiler.starts_with(kCompilerPrefix) || dot == std::string_view::npos) return std::nullopt;
  const auto major =
      parse_number<std::uint8_t>(compiler.substr(0, dot).substr(kCompilerPrefix.size()));
  const auto minor = parse_number<std::uint8_t>(compiler.substr(dot + 1));
  return major && minor ? std::optional(1000 * *major + 10 * *minor) : std::nullopt;
}

}  // namespace

std::string Target::name() const {
  return fmt::format("{}_{}", is_cubin ? "sm" : "compute", architecture);
}

std::optional<Target> parse_target(std::string_view name) {
  const auto number = parse_number<std::uint16_t>(name.substr(name.find('_') + 1));
  const Target target{name.starts_with("sm_"), number.value_or(0)};
  return target.architecture != 0 && target.name() == name ? std::optional(target) : std::nullopt;
}

Target choose_target(int architecture, std::span<const int> supported, int nvrtc_version,
                     std::optional<int> driver_version) {
  int best = 0;
  for (const int candidate : supported) {
    if (candidate <= architecture) best = std::max(best, candidate);
  }
  for (const Target target : {Target{true, best}, Target{false, best}}) {
    if (can_load(target, architecture, nvrtc_version, driver_version)) return target;
  }
  fail(ErrorCode::kNoCompiler,
       "NVRTC {} cannot build for an sm_{} GPU under a CUDA {} driver; set WARPFOLD_NVRTC to an "
       "NVRTC that knows the GPU and is no newer than the driver",
       cuda_version_text(nvrtc_version), architecture,
       cuda_version_text(driver_version.value_or(nvrtc_version)));
}

Recipe nvrtc_recipe(int nvrtc_version, const std::string& build, Target target) {
  Recipe recipe;
  recipe.compiler = std::string(kCompilerPrefix) + cuda_version_text(nvrtc_version);
  recipe.build = build;
  recipe.target = target.name();
  // Contraction is off because it would make bits depend on what the optimiser sees.
  recipe.options = {"--gpu-architecture=" + recipe.target, "--std=c++20", "--fmad=false",
                    "--device-as-default-execution-space", "--modify-stack-limit=false"};
  // It reports the use of registers and memory.
  if (target.is_cubin) recipe.options.emplace_back("--ptxas-options=--verbose");
  if (nvrtc_version >= 12040) recipe.options.emplace_back("--minimal");
  // NVRTC's own cache would initialise the driver, and hold a second copy of every kernel.
  if (nvrtc_version >= 12090) recipe.options.emplace_back("--no-cache");
  return recipe;
}

int nvrtc_suitability(const Recipe& recipe, int architecture, std::optional<int> driver_version) {
  const std::optional<Target> target = parse_target(recipe.target);
  const std::optional<int> version = version_of(recipe.compiler);
  if (!target || !version || !can_load(*target, architecture, *version, driver_version) ||
      recipe != nvrtc_recipe(*version, recipe.build, *target)) {
    return 0;
  }
  // A cubin before PTX, then the nearest architecture, then the newest compiler.
  return (target->is_cubin ? 1 << 30 : 0) + (std::min(target->architecture, 1023) << 20) + *version;
}

}  // namespace warpfold::runtime
