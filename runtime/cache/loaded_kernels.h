// The code that this process has loaded.
#pragma once

#include "runtime/backend.h"
#include "runtime/cache/entry.h"

namespace warpfold::runtime {

// Loads the entry's binary, unless some engine has, and then loads it into the queue's context. A
// driver may find fault with a binary at either step.
LoadedKernel load_kernel(Backend& backend, const Queue& queue, const Entry& entry);

}  // namespace warpfold::runtime
