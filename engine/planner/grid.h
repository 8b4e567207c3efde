// The grids of users' kernels and loops: pure functions of the options and of what can be resident.
#pragma once

#include <warpfold/loop.h>

#include "engine/programs/variant.h"
#include "runtime/backend.h"

namespace warpfold::detail {

struct Grid {
  runtime::Launch launch;  // bar its arguments
  std::uint32_t blocks;    // that the source sees
};

// These put into `variant` what the options decide, and throw if one is wrong. The variant must
// have its feature level.
void apply_options(Variant& variant, const KernelOptions& options);
void apply_options(Variant& variant, const LoopOptions& options);

// Whether plan_grid has a use for the residency.
bool needs_residency(const KernelOptions& options);

Grid plan_grid(const Variant& variant, const KernelOptions& options,
               const runtime::Residency& residency);
Grid plan_grid(const LoopBytes& bytes, const LoopOptions& options,
               const runtime::Residency& residency);

}  // namespace warpfold::detail
