// The source that is compiled for a kernel: named constants and the user's text, over the
// templates.
#pragma once

#include "engine/plan/blueprint.h"
#include "runtime/compiler.h"

namespace warpfold::detail {

// The newest architecture whose instructions the templates may use.
int feature_level(int architecture, bool portable);

// Throws if the kernel needs more than that level has.
runtime::Stub write_stub(const Blueprint& kernel, int level);

// A failed compile of the kernel in those terms, where an error in the log leads to the user's
// source, and any other error as it is. `call` starts the message.
Error explained(const Error& error, std::string_view call, const Blueprint& kernel);

}  // namespace warpfold::detail
