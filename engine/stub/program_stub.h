// The source that is compiled for a user's kernel or loop.
#pragma once

#include "engine/programs/variant.h"
#include "runtime/compiler.h"

namespace warpfold::detail {

runtime::KernelSource generate_source(const Variant& variant, const Program& program);

}  // namespace warpfold::detail
