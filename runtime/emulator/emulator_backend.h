// The backend that runs kernels on the host.
#pragma once

#include <warpfold/engine.h>

#include <memory>

#include "runtime/backend.h"

namespace warpfold::runtime {

// An sm_90, so that the tuned path runs. Its L2 is small, so that small inputs prefetch too.
inline constexpr DeviceProperties kEmulatedDevice{90, 512 << 10, 4};

std::unique_ptr<Backend> make_emulator_backend(const EmulatorOptions& options);

}  // namespace warpfold::runtime
