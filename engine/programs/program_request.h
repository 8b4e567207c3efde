// A call of a user's kernel or loop, as it was made. It borrows everything.
#pragma once

#include <variant>

#include "engine/programs/variant.h"

namespace warpfold::detail {

class EngineState;

struct ProgramRequest {
  const Program* program;
  const KernelArguments* arguments;
  std::variant<const KernelOptions*, const LoopOptions*> options;
};

// Adds what the device and the options decide to a variant from bind(). Throws if an option is
// wrong.
void complete_variant(Variant& variant, const ProgramRequest& request, int architecture,
                      bool portable);

// Engine::launch and Engine::prepare.
void launch_kernel(EngineState& engine, const Kernel& kernel, const KernelArguments& arguments,
                   const KernelOptions& options);
GridPlan prepare_program(EngineState& engine, const ProgramRequest& request);

}  // namespace warpfold::detail
