// The checks of a request's pointers, and of the offsets that they lead to.
#pragma once

#include "engine/problem/problem.h"
#include "runtime/backend.h"

namespace warpfold::detail {

// Throws if an output is read-only or overlaps itself. It looks at no pointer.
void check_outputs(const Request& request);

// The same, and throws unless a kernel may safely be given the pointers. `problem` is the
// request's.
void check_memory(const Request& request, const Problem& problem);

// Waits for the queue, and throws at the first offset that is out of range or below the last.
void check_offsets(const Problem& problem, std::string_view call, runtime::Backend& backend,
                   const runtime::Queue& queue);

}  // namespace warpfold::detail
