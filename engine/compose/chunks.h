// The stages of a call whose threads each take a chunk of one line: see
// templates/kernels/chunk.cuh.
#pragma once

#include "engine/compose/sequence.h"

namespace warpfold::detail {

// Whether the call has items, and its lines lie along one axis and share their segments.
bool has_chunks(const Call& call, const Rows& rows);

// The axis for the lanes, if the call has chunks and enough lines to fill warps.
std::optional<std::size_t> lane_axis_of(const Call& call, const Dims& shape, const Rows& rows);

// Adds `stage` as the pass that leaves a state for each chunk, and then the scan of those. `role`
// is kStarts, or kPulls for a scan the other way. Returns their array, or with one chunk nothing.
OperandList carry_across_chunks(Call stage, Role role, Sequence& sequence);

// Returns false, and adds nothing, unless it is a scan that is best done that way.
bool compose_by_chunks(const Call& call, Sequence& sequence);

}  // namespace warpfold::detail
