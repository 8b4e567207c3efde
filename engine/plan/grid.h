// The grids of users' kernels and loops: pure functions of the options and of what can be resident.
#pragma once

#include "engine/call/program_problem.h"
#include "runtime/backend.h"

namespace warpfold::detail {

struct Grid {
  runtime::Launch launch;  // bar its arguments
  std::uint32_t blocks;    // that the source sees
};

// Whether plan_grid has a use for the residency.
bool needs_residency(const Program& program, const GridOptions& options);

// The options must have been checked.
Grid plan_grid(const Program& program, const ProgramSpec& spec, const GridOptions& options,
               const runtime::Residency& residency);

}  // namespace warpfold::detail
