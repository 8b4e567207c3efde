// The hooks at which emulated threads wait for each other.
#pragma once

#include "runtime/emulator/threads.h"

namespace warpfold::runtime {

void add_meeting_hooks(device::EmulatorHooks& hooks);

// After each step of a block in which some thread has asked for its active lanes.
void release_converged_lanes(EmulatedBlock& block);

}  // namespace warpfold::runtime
