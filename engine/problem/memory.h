// The checks of a request's pointers, and of the offsets that they lead to.
#pragma once

#include "engine/problem/overlap.h"
#include "engine/problem/problem.h"
#include "runtime/backend.h"

namespace warpfold::detail {

// For an array of at least one item. Throws if its pointer is null or misaligned.
Footprint checked_footprint(std::string_view call, const View& view, const Role& role);

// These throw if an output is read-only or overlaps itself. They look at no pointer.
void check_writable(std::string_view call, const View& view, const Role& role);
void check_outputs(const Request& request);

// The same, and throws unless a kernel may safely be given the pointers. `problem` is the
// request's.
void check_memory(const Request& request, const Problem& problem);

// Throws if the offset is out of range or below `previous`. `subject` starts the message.
void check_offset(std::string_view subject, std::uint64_t index, std::int64_t offset,
                  std::int64_t previous, std::uint64_t items);

// Waits for the queue, and does that for each of the problem's offsets.
void check_offsets(const Problem& problem, std::string_view call, runtime::Backend& backend,
                   const runtime::Queue& queue);

}  // namespace warpfold::detail
