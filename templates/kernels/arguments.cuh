// What a launch tells the scan and reduce kernels. The planner includes this file too.
#pragma once

#include "types.cuh"

namespace warpfold::device {

inline constexpr u32 kWarps = 4;
inline constexpr u32 kThreads = kWarps * kWarpSize;

// Shared memory is a header, then for each warp its staged input and its staged output.
inline constexpr u32 kHeaderBytes = 256;

// The input is `rows` rows of `row_length` items, of which the last may be short.
struct Arguments {
  const void* input;
  void* output;
  void* scratch;
  u64 size;
  u64 rows;
  u64 row_length;
  u32 piece;             // consecutive items that one thread combines serially
  u32 warp_bytes;        // shared memory for each warp
  u32 warp_input_bytes;  // where the staged output starts in it, unless it replaces the input
  u32 seeded;

  // Short rows only.
  u32 lane_bits;  // 2^lane_bits lanes share a row
  u32 rows_per_warp;

  // Long rows only.
  u32 rounds;  // a warp's part of a tile is this many times 32 pieces
  u32 tiles_per_row;
  u32 slots_per_row;
  u32 prefetch_distance;  // in bytes; 0 for none
};

}  // namespace warpfold::device
