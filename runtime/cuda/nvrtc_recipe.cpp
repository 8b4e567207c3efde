#include "runtime/cuda/nvrtc_recipe.h"

#include <algorithm>

#include "runtime/cuda/driver.h"
#include "runtime/fail.h"
#include "runtime/parse_number.h"

namespace warpfold::runtime {
namespace {

constexpr std::string_view kCompilerPrefix = "NVRTC ";

// These are numbered among a family's chips but are not of it, so their code serves no other GPU.
bool stands_apart(int architecture) {
  return architecture == 87 || architecture == 88 || architecture == 101;
}

bool can_load(Target target, int architecture, int nvrtc_version, std::optional<int> driver) {
  const int driver_version = driver.value_or(nvrtc_version);
  if (target.architecture == 0 || target.architecture > architecture) return false;
  if (target.architecture != architecture && stands_apart(target.architecture)) return false;
  if (target.is_cubin && target.architecture != architecture && stands_apart(architecture)) {
    return false;
  }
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
  for (const bool is_cubin : {true, false}) {
    int best = 0;
    for (const int candidate : supported) {
      if (can_load({is_cubin, candidate}, architecture, nvrtc_version, driver_version)) {
        best = std::max(best, candidate);
      }
    }
    if (best != 0) return {is_cubin, best};
  }
  fail(
      ErrorCode::kNoCompiler,
      "NVRTC {} cannot build for an sm_{} GPU under a CUDA {} driver; it takes an NVRTC that knows "
      "the GPU and is no newer than the driver, so {}",
      cuda_version_text(nvrtc_version), architecture,
      cuda_version_text(driver_version.value_or(nvrtc_version)), how_to_get_nvrtc(driver_version));
}

std::string how_to_get_nvrtc(std::optional<int> driver_version) {
  std::string package = "nvidia-cuda-nvrtc";
  if (driver_version) {
    package = fmt::format("'{}{}=={}.*'", package, *driver_version < 13000 ? "-cu12" : "",
                          cuda_version_text(*driver_version));
  }
  return fmt::format(
      "run `pip install {}` or install the CUDA toolkit, and outside Python set WARPFOLD_NVRTC to "
      "its libnvrtc.so",
      package);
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
