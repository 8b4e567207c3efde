// The layout of the scratch memory through which tiles share their totals. The planner, which sizes
// it, includes this file too.
#pragma once

#include "types.cuh"

namespace warpfold::device {

// Each level of the look-back groups 32 nodes of the level below, one for each lane of a warp.
inline constexpr u32 kRadixBits = 5;
inline constexpr u32 kMaxLevels = 7;  // enough for the largest grid, 2^31 - 1 tiles

// The first 64-bit word is the ticket counter. It has a cache line to itself. Then come the rows'
// slots, level by level. A node has a slot only if a later tile will read it, so a row of n tiles
// has (n - 1) >> (5 * level) of them at each level.
inline constexpr u32 kCounterWords = 16;

}  // namespace warpfold::device
