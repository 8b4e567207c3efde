// The hooks for asynchronous and bulk copies, which land only when they are waited for.
#pragma once

#include "thread/emulator_hooks.cuh"

namespace warpfold::runtime {

void add_copy_hooks(device::EmulatorHooks& hooks);

}  // namespace warpfold::runtime
