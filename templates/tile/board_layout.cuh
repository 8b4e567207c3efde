// The layout of the scratch memory through which tiles share their totals. The planner, which sizes
// it, includes this file too.
#pragma once

#include "types.cuh"

namespace warpfold::device {

// Each level of the look-back groups 32 nodes of the level below, one for each lane of a warp.
inline WF_CONSTANT u32 kRadixBits = 5;
inline WF_CONSTANT u32 kMaxLevels = 7;  // enough for the largest grid, 2^31 - 1 tiles

// A tile of columns has a slot for each, and one thread reads a group. So its groups are smaller.
inline WF_CONSTANT u32 kColumnRadixBits = 3;

// The first 64-bit word is the ticket counter. It has a cache line to itself. Then come the rows'
// slots, level by level. A node has a slot only if a later tile will read it, so a row of n tiles
// has (n - 1) >> (radix bits * level) of them at each level.
inline WF_CONSTANT u32 kCounterWords = 16;

// The 64-bit words of a slot: one for each 32 bits of the state, in pairs if there are several.
constexpr u32 slot_words(u32 state_bytes) {
  return state_bytes <= 4 ? 1 : (state_bytes + 7) / 8 * 2;
}

}  // namespace warpfold::device
