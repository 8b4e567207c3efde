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

// How many a chunk takes of a small state, if its thread need keep none of them.
std::int64_t light_steps(const Rows& rows);

// Adds both passes of a scan that has its `chunking`.
void add_by_chunks(Call stage, Sequence& sequence);

// Chunks suit a call with an input that is the same at every step, which a tile would stage for
// each, if the lanes can take neighbours in memory.
std::optional<Chunking> chunking_for_fixed_input(const Call& call, const Dims& shape,
                                                 const Rows& rows);

// Returns false, and adds nothing, unless it is a scan that is best done that way.
bool compose_by_chunks(const Call& call, Sequence& sequence);

}  // namespace warpfold::detail
