// Compiles kernels for a GPU. It needs neither a driver nor any of the toolkit's headers.
#pragma once

#include <mutex>
#include <optional>

#include "runtime/compiler.h"
#include "runtime/cuda/nvrtc_library.h"

namespace warpfold::runtime {

// NVRTC is loaded when a recipe or a compile first needs it.
class NvrtcCompiler final : public Compiler {
 public:
  // Without a driver's version, the binaries are for any driver as new as NVRTC.
  explicit NvrtcCompiler(std::optional<int> driver_version) : driver_version_(driver_version) {}

  [[nodiscard]] const NvrtcLibrary& library() const;

  [[nodiscard]] Recipe recipe(int architecture) const override;
  [[nodiscard]] std::optional<Recipe> likely_recipe(int architecture) const override;
  [[nodiscard]] int suitability(const Recipe& other, int architecture) const override;
  [[nodiscard]] Binary compile(const Stub& source, const Recipe& recipe) const override;

 private:
  struct Installed {
    int likely_version;
    std::string build;
  };

  std::optional<int> driver_version_;

  // Apart, so that a load holds up no cache hit.
  mutable std::once_flag searched_;
  mutable std::optional<Installed> installed_;
  mutable std::mutex load_mutex_;
  mutable std::optional<NvrtcLibrary> nvrtc_;
};

}  // namespace warpfold::runtime
