#include <warpfold/device.h>

#include "runtime/cuda/cuda_backend.h"
#include "runtime/cuda/nvrtc_search.h"
#include "runtime/emulator/host_compiler.h"
#include "runtime/fail.h"
#include "runtime/parse_number.h"

namespace warpfold {

Device parse_device(std::string_view name) {
  if (name == "emulator") return Device::emulator();
  if (name == "cuda") return Device::cuda();
  constexpr std::string_view kPrefix = "cuda:";
  if (name.starts_with(kPrefix)) {
    const int ordinal = runtime::parse_number<int>(name.substr(kPrefix.size())).value_or(-1);
    if (ordinal >= 0) return Device::cuda(ordinal);
  }
  runtime::fail(ErrorCode::kInvalidArgument,
                "unknown device '{}'; the devices are cuda, cuda:N and emulator", name);
}

std::optional<std::string> why_unusable(const Device& device) {
  try {
    if (device.is_emulator()) {
      const runtime::HostCompiler compiler;
    } else {
      runtime::check_cuda_usable(device.ordinal().value_or(0));
    }
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

void add_nvrtc_directory(const std::filesystem::path& directory) {
  runtime::add_nvrtc_directory(directory);
}

}  // namespace warpfold
