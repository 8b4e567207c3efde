// How an Engine makes a Plan.
#pragma once

#include <memory>

#include "engine/engine_state.h"

namespace warpfold::detail {

// Copies all that the request borrows. `op` keeps the request's operator alive.
Plan make_plan(const std::shared_ptr<EngineState>& engine, const DefinitionHandle& op,
               const Request& request);

}  // namespace warpfold::detail
