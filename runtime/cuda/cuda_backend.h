// The backend for real GPUs.
#pragma once

#include <memory>
#include <optional>

#include "runtime/backend.h"

namespace warpfold::runtime {

inline constexpr int kOldestArchitecture = 75;

// Device::cuda documents `ordinal`. The driver is not touched until the first call.
std::unique_ptr<Backend> make_cuda_backend(std::optional<int> ordinal);

// Throws the error that a first call on that GPU would, without making a context.
void check_cuda_usable(int ordinal);

}  // namespace warpfold::runtime
