// Which target and options an NVRTC gets, and whose binaries a GPU can run. All of it is pure.
// Versions are 13000 for 13.0. With no driver's version, the driver is as new as NVRTC.
#pragma once

#include <optional>
#include <span>

#include "runtime/compiler.h"

namespace warpfold::runtime {

struct Target {
  bool is_cubin = true;  // or else PTX
  int architecture = 0;

  [[nodiscard]] std::string name() const;
};

// From "sm_90" or "compute_90".
std::optional<Target> parse_target(std::string_view name);

// An exact cubin, else one for an earlier GPU of the same family, else PTX. Throws kNoCompiler if
// the driver could load none of them.
Target choose_target(int architecture, std::span<const int> supported, int nvrtc_version,
                     std::optional<int> driver_version);

// For a message. It names the package that suits the driver.
std::string how_to_get_nvrtc(std::optional<int> driver_version);

Recipe nvrtc_recipe(int nvrtc_version, const std::string& build, Target target);

// See Compiler::suitability.
int nvrtc_suitability(const Recipe& recipe, int architecture, std::optional<int> driver_version);

}  // namespace warpfold::runtime
