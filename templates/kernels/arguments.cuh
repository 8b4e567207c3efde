// What a launch tells the kernels. The planner includes this file too.
#pragma once

#include "thread/fault.cuh"
#include "tile/board_layout.cuh"

namespace warpfold::device {

inline WF_CONSTANT u32 kWarps = 4;
inline WF_CONSTANT u32 kThreads = kWarps * kWarpSize;

// Of a block that loads its columns straight into registers.
inline WF_CONSTANT u32 kMostDirectThreads = 512;
inline WF_CONSTANT u32 kDirectHeaderBytes = 16;  // for its ticket

// A block that walks down its columns has room for this many pieces for each thread.
inline WF_CONSTANT u32 kWalkStages = 2;

// Of the operands, for a number from the host.
inline WF_CONSTANT u32 kValueWords = 2;

// Shared memory starts with a header: a ticket and some words, and `states` states.
inline WF_CONSTANT u32 kHeaderWordBytes = 64;
constexpr u32 header_bytes(u32 state_bytes, u32 states) {
  return (kHeaderWordBytes + states * state_bytes + 127) / 128 * 128;
}

inline WF_CONSTANT u32 kTileHeaderStates = kWarps + kMaxLevels;

// The threads that work on a tile of columns. It has room for only so many large states.
constexpr u32 column_threads(u32 state_bytes) {
  constexpr u32 kRoom = 24576;
  return kThreads * state_bytes <= kRoom ? kThreads : kRoom / state_bytes;
}

// It has a state for each of them, and if it nests one for each level of each column.
inline WF_CONSTANT u32 kColumnLevelStates = 3 * kThreads;
constexpr u32 column_header_states(u32 state_bytes, bool nests) {
  return column_threads(state_bytes) + (nests ? kColumnLevelStates : 0);
}

// The bulk copy engine is up to a sixth slower unless its two addresses are equal modulo a cache
// line. So a run may be staged this far past the start of its area. Many areas have no room.
constexpr u32 skew_room(u32 areas) { return areas <= 4 ? kCacheLineBytes - kVectorBytes : 0; }

// A span of segments is staged from a multiple of this many items, so that it needs no shift.
inline WF_CONSTANT u32 kSpanAlignment = 16;

// What of a tile of columns is consecutive in every array, and as misaligned in each as in the
// others. Such runs are staged with that misalignment, so that they move as vectors.
enum class Runs : u32 { kNone, kLines, kWhole };

// The items are `rows` rows of `row_length`, of which the last may be short. A segment or a column
// counts as a row. For segmented columns these describe the whole columns, and `segmented` the
// cuts.
struct Arguments {
  void* scratch;
  FaultPort port;
  u64 size;
  u64 rows;
  u64 row_length;
  u32 piece;       // consecutive items that one thread combines serially
  u32 warp_bytes;  // shared memory for each warp
  u32 seeded;
  u32 prefetch_distance;  // in items; 0 for none
  // The first `opening_blocks` each ask L2 for `opening_items`, before they wait for earlier
  // kernels.
  u32 opening_items;
  u32 opening_blocks;
  u32 outgrows_l2;  // so that no result can be expected to stay there

  // Rows of one or more tiles.
  u32 tiles_per_row;
  u32 slots_per_row;

  union {
    struct {
      u32 lane_bits;  // 2^lane_bits lanes share a row
      u32 rows_per_warp;
    } short_rows;
    struct {
      u64 capacity;  // of the outputs of a select, or of a reduce by key
      u32 rounds;    // a warp's part of a tile is this many times 32 pieces
      // Each of the first `paced_tiles` loads only once the tile `pace` before it has its total.
      u32 paced_tiles;
      u32 pace;
      u32 places_offset;  // in bytes, of the area in which a warp lists some of its items
    } long_rows;
    struct {
      u32 width;   // columns in a tile
      u32 pitch;   // and the room for them in each of its lines
      u32 pieces;  // threads that share one of them
      u32 strips;  // tiles side by side
      u32 levels;  // of the look-back
      u32 rounds;  // in which a tile is staged; more than one only for a reduce
      // Round r of tile t takes stage t * tile_stride + r * round_stride along the axis.
      u32 tile_stride;
      u32 round_stride;
      Runs runs;
    } columns;
    struct {
      u32 columns;     // in a block
      u32 strips;      // blocks side by side
      u32 width_bits;  // 2^width_bits neighbouring threads take neighbouring columns
      u32 rank_bits;   // 2^rank_bits threads share one
      u32 rounds;      // each takes that many pieces
    } direct;
    struct {
      u32 width_bits;  // a block has 2^width_bits columns, which its threads share equally
      u32 rounds;      // each takes that many pieces
    } walk;
    struct {
      const void* offsets;
      u32 span;               // items and boundaries that a warp takes
      u32 search_shift;       // the first round of the search probes 2^search_shift offsets apart
      u32 prefetch_distance;  // in offsets
      u32 opening_offsets;    // that each block asks L2 for at its start
    } segments;
    struct {
      u64 steps;          // in each
      u64 count;          // along the axis
      u64 lanes;          // the extent of the last of the columns' dimensions
      u64 warps_in_line;  // that share it
      u64 warps;          // for one chunk of every column
      u32 warps_in_block;
    } chunks;
  };

  i64 first_index;  // of a row's first item, which in a shard follows those of others
  u32 zeroes_gaps;  // a scan writes zeros for the items that are in no segment

  struct {
    u32 blocks;  // that those of the launch stand in for
    u32 wakes_next;
  } standby;

  // A column is one or more lines, end to end.
  struct {
    u32 search_shift;  // as for `segments`
    u64 count;         // of segments in a column
    u64 per_line;
    u64 line_length;
    u64 block_size;     // where no array says where the segments lie
    u32 cuts_end;       // in bytes, of the list of a tile's segments in shared memory
    u32 indexes_lines;  // `index` counts from the start of the line, not of the segment
  } segmented;
};

// A reduce by key marks its heads in a word for each this many packs. An odd number keeps the lanes
// in different banks.
inline WF_CONSTANT u32 kHeadPacks = 7;

// A warp holds this many steps of its chunk's inputs in a window.
inline WF_CONSTANT u32 kWindowSteps = 16;

// Of the entry for each segment in a tile of segmented columns.
inline WF_CONSTANT u32 kCutBytes = 4;

// How a tile of columns is copied. `across` neighbouring threads take neighbouring columns, and
// `down` such groups take neighbouring steps along the axis.
struct CopyPattern {
  u8 across = 0;
  u8 down = 0;
  u16 by_vectors = 0;  // a thread takes 16 bytes at a time, not one item; rows use only this
};

// Said of an output that is not staged in place of an input.
inline WF_CONSTANT u32 kOwnArea = 255;
inline WF_CONSTANT u32 kNoArea = 254;  // nor at all

// What is staged for each item of an input. Gradients, keys and calls with no input need
// the second and the third.
enum class Fetch : u8 {
  kOwn,
  kNext,     // the item after it in the order of the scan; for the last of a row, any bits
  kNothing,  // any bits: the array only gives the problem its shape
  // Only for chunks. The first is an input that is the same at every step, or an output that takes
  // the sum of a chunk's results. The second is an input that is the same for every lane, or an
  // output that takes the sum of a warp's results.
  kOnce,
  kShared,
  kHeld,  // only for chunks: a lane's own input, which it reads a window at a time
};

// What a kernel does to each chunk. In the last, one thread takes all those of its column in turn.
enum class Pass : u8 { kTotals, kScan, kSpans, kGradients, kOrderedGradients };

// The most steps in a chunk of the last three.
inline WF_CONSTANT u32 kGradientChunkSteps = 64;

// The second word of an array that is staged.
struct Staging {
  u32 offset;  // of its area, in bytes
  CopyPattern pattern;
};

}  // namespace warpfold::device
