// The layout of the scratch memory through which tiles share their totals. The planner, which sizes
// it, includes this file too.
#pragma once

#include "types.cuh"

namespace warpfold::device {

// Each level of the look-back groups 32 nodes of the level below, one for each lane of a warp.
// The top level is one group however many it has, which is more than 32 only past 2^20 tiles.
inline WF_CONSTANT u32 kRadixBits = 5;
inline WF_CONSTANT u32 kMaxLevels = 4;

// A tile of columns has a slot for each, and one thread reads a group. So its groups are smaller.
inline WF_CONSTANT u32 kColumnRadixBits = 3;

// The first 64-bit word is the ticket counter, and the second is set once a tile has given up a
// wait. They have a cache line to themselves. Then come the rows' slots, level by level. A node has
// a slot only if a later tile will read it, so a row of n tiles has (n - 1) >> (radix bits * level)
// of them at each level. A column has n - 1 in all: see look_back.cuh.
inline WF_CONSTANT u32 kCounterWords = 16;

// The 64-bit words of a slot: one for each 32 bits of the state's fields.
constexpr u32 slot_words(u32 field_bytes) { return (field_bytes + 3) / 4; }

}  // namespace warpfold::device
