// The source that is compiled for a kernel: named constants and the operator, over the templates.
#pragma once

#include "engine/operators/definition.h"
#include "engine/planner/kernel_spec.h"
#include "runtime/compiler.h"

namespace warpfold::detail {

// `op` is the one that the spec has the key of.
runtime::KernelSource generate_source(const KernelSpec& spec, const OpDefinition& op);

}  // namespace warpfold::detail
