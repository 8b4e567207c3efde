// Chooses the order in which a problem's items are taken, so that memory is read in long runs.
#pragma once

#include "engine/call/problem.h"

namespace warpfold::detail {

// Sets the arrangement, the walks and which arrays are dense. The order of a row's own items is
// kept, unless the operator has said that it does not matter. A problem is `by_axes` if nothing
// cuts its rows.
void arrange(Problem& problem, const Dims& shape, bool by_axes);

}  // namespace warpfold::detail
