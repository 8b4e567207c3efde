// The numbers that the planner works from. `./dev bench --tune` measures others.
#pragma once

#include <cstdint>

namespace warpfold::detail {

// A pack is what a thread takes from shared memory in one access: up to 16 bytes. Counts of packs
// are odd, which puts the lanes of a warp in different banks.
struct Tuning {
  // These decide how items are grouped, and so the bits of float results. They must be the same on
  // every device.

  // Rows up to this many staged bytes are packed several to a thread block.
  std::uint32_t short_row_bytes = 8704;
  // A row that needs no more packs a thread than this is one tile, with no look-back.
  std::uint32_t single_tile_packs = 17;
  // The most packs a thread in a tile of a longer row. 15 makes a tile of 30 KiB.
  std::uint32_t scan_tile_packs = 15;
  std::uint32_t reduce_tile_packs = 15;
  // The same for a scan whose results are staged apart from its input, a round at a time.
  std::uint32_t round_packs = 9;
  std::uint32_t rounds_input_bytes = 28672;

  // These change no result.

  // What a warp stages of short rows, when there are enough of them.
  std::uint32_t short_rows_warp_bytes = 8704;
  // Fewer rows than that are spread over this many warps.
  std::uint32_t spread_warps = 2048;
  // How far ahead L2 is asked to load, if that is at most an eighth of it.
  std::uint32_t scan_prefetch_bytes = 4 << 20;
  std::uint32_t reduce_prefetch_bytes = 0;
  std::uint32_t rows_prefetch_bytes = 0;
  std::uint32_t early_start = 1;
  std::uint32_t experiment = 0;
};

}  // namespace warpfold::detail
