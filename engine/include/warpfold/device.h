// Where an engine's kernels run.
#pragma once

#include <warpfold/export.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

struct CUstream_st;

namespace warpfold {

// The same type as CUstream and cudaStream_t. Null is the legacy default stream. The emulator
// ignores it, and finishes each call before it returns.
using Stream = CUstream_st*;

class Device {
 public:
  // The GPU of each call's context: the stream's, else the thread's current one, else the primary
  // context of GPU 0.
  static Device cuda() noexcept { return {false, std::nullopt}; }

  // Only this GPU. A call on a default stream uses the current context if it is on this GPU, and
  // else this GPU's primary context. A stream of another GPU is refused.
  static Device cuda(int ordinal) noexcept { return {false, ordinal}; }

  // The same kernels, built by the host's C++ compiler and run on host memory. For tests.
  static Device emulator() noexcept { return {true, std::nullopt}; }

  [[nodiscard]] bool is_emulator() const noexcept { return is_emulator_; }
  [[nodiscard]] std::optional<int> ordinal() const noexcept { return ordinal_; }

 private:
  Device(bool is_emulator, std::optional<int> ordinal)
      : is_emulator_(is_emulator), ordinal_(ordinal) {}

  bool is_emulator_;
  std::optional<int> ordinal_;
};

// Takes "cuda", "cuda:N" and "emulator". Throws for any other.
[[nodiscard]] WARPFOLD_API Device parse_device(std::string_view name);

// Why an engine on `device` could not compile and run a kernel here, or nothing if it could. For a
// GPU this initialises the driver and loads NVRTC. Kernels that are cached run without NVRTC.
[[nodiscard]] WARPFOLD_API std::optional<std::string> why_unusable(const Device& device);

// Has every engine of the process look for NVRTC there too: after a copy that is loaded already,
// and before the loader's path. For a host that ships its own. WARPFOLD_NVRTC overrides it.
WARPFOLD_API void add_nvrtc_directory(const std::filesystem::path& directory);

}  // namespace warpfold
