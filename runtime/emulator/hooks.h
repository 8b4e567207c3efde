// What each of the thread layer's primitives does on the emulator.
#pragma once

#include "thread/emulator_hooks.cuh"

namespace warpfold::runtime {

const device::EmulatorHooks& emulator_hooks();

}  // namespace warpfold::runtime
