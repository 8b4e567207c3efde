// Turns a compiler's log into a message about the user's own lines.
#pragma once

#include "engine/plan/blueprint.h"

namespace warpfold::detail {

// A failed compile of the kernel in those terms, where an error in the log leads to the user's
// source, and any other error as it is. `call` starts the message.
Error explained(const Error& error, std::string_view call, const Blueprint& kernel);

}  // namespace warpfold::detail
