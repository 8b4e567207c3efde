// Compiles kernels for a GPU. It needs neither a driver nor any of the toolkit's headers.
#pragma once

#include <optional>
#include <span>

#include "runtime/compiler.h"
#include "runtime/cuda/nvrtc_library.h"

namespace warpfold::runtime {

// An exact cubin, else one for a lower minor version, else PTX. Throws kNoCompiler if the driver
// could load none of them.
std::string choose_target(int architecture, std::span<const int> supported, int nvrtc_version,
                          std::optional<int> driver_version);

class NvrtcCompiler final : public Compiler {
 public:
  // Without a driver's version, the binaries are for any driver as new as NVRTC.
  explicit NvrtcCompiler(std::optional<int> driver_version)
      : nvrtc_(load_nvrtc(driver_version)), driver_version_(driver_version) {}

  [[nodiscard]] const NvrtcLibrary& library() const { return nvrtc_; }

  [[nodiscard]] Recipe recipe(int architecture, Effort effort) const override;
  [[nodiscard]] std::string compile(const KernelSource& source,
                                    const Recipe& recipe) const override;

 private:
  NvrtcLibrary nvrtc_;
  std::optional<int> driver_version_;
};

}  // namespace warpfold::runtime
