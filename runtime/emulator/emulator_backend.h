// The backend that runs kernels on the host.
#pragma once

#include <warpfold/engine.h>

#include <memory>

#include "runtime/backend.h"

namespace warpfold::runtime {

std::unique_ptr<Backend> make_emulator_backend(const EmulatorOptions& options);

}  // namespace warpfold::runtime
