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

}  // namespace warpfold::detail
