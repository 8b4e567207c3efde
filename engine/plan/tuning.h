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
  // A warp works on as many of them side by side as fit in the second. Both are doubled for a large
  // state.
  std::uint32_t short_row_bytes = 5632;
  std::uint32_t row_round_bytes = 4352;
  // A row that needs no more packs a thread than this is one tile, with no look-back. 23 is the
  // most that fits in the 48 KiB of shared memory which every GPU grants.
  std::uint32_t single_tile_packs = 23;
  // The most packs a thread in a tile of a longer row. An H100 holds five such tiles of 42 KiB on
  // each SM, and scans 1% faster than with seven of 30 KiB.
  std::uint32_t tile_packs = 21;
  // The same for a row of 33 to 128 such tiles, which alone would leave some SMs idle, and for a
  // partition, which it makes 4% faster.
  std::uint32_t few_tile_packs = 17;
  // A reduce of a row with more tiles than this looks back.
  std::uint32_t few_reduce_tiles = 2048;
  // The packs for a scan whose results are staged apart from its input, a round at a time.
  std::uint32_t round_packs = 7;
  std::uint32_t rounds_input_bytes = 28672;

  // A tile of long columns, and the part of it that one step along the axis takes. A scan that
  // nests takes half as much: its taller tiles are 9% faster on an H100.
  std::uint32_t column_tile_bytes = 43008;
  std::uint32_t column_line_bytes = 128;
  // With many columns, or in a reduce, the look-back seldom waits, and longer runs of memory pay.
  std::uint32_t wide_line_bytes = 256;
  // Lines that start anywhere share a sector with the next strip, which is slow to write.
  std::uint32_t odd_line_bytes = 512;
  // Tiles are made narrower and taller until the input is this many times their scratch.
  std::uint32_t input_per_scratch = 20;
  // A reduce's tile is up to this many of those in a row, as long as it leaves that many tiles. On
  // an H100 eight are 4% faster than one, and with fewer tiles the last wave costs more than that.
  std::uint32_t column_rounds = 8;
  std::uint32_t least_column_tiles = 3000;
  // A thread of wide columns takes up to this many steps. The threads come in whole waves of the
  // second number, which is nearly as many as an H100 holds.
  std::uint32_t wide_steps = 512;
  std::uint32_t wide_wave_threads = 98304;
  // A tile of segments.
  std::uint32_t segment_tile_bytes = 30720;
  // Tiles of columns and segments shrink until there are this many, or they are this small.
  std::uint32_t least_tiles = 256;
  std::uint32_t least_tile_bytes = 12288;

  // Columns go straight into registers if no thread would take more than this many pieces. Past the
  // second, or an eighth of it for narrow items, an input whose lines are whole vectors is staged.
  std::uint32_t direct_rounds = 16;
  std::uint32_t direct_mebibytes = 256;
  // Threads share a column until each has this many items, but there are within these numbers of
  // them.
  std::uint32_t direct_thread_items = 64;
  std::uint32_t least_direct_threads = 32768;
  std::uint32_t most_direct_threads = 131072;
  // A block's line is shortened until there are this many blocks, but not below a sector unless the
  // input is no larger than the second.
  std::uint32_t direct_blocks = 128;
  std::uint32_t thin_line_input_bytes = 2 << 20;
  // Where threads are few, blocks share a column if each thread would take more pieces than this.
  std::uint32_t unsplit_rounds = 3;

  // The blocks of a scan walk down its columns if it has this many columns, steps and items. Long
  // columns must be twice as many. Its rules for large inputs also use `direct_mebibytes`.
  std::uint32_t least_walked_columns = 4096;
  std::uint32_t least_walked_steps = 32;
  std::uint32_t least_walked_items = 1 << 20;
  // Up to four threads share a column, while they are no more than this. An H200 does best with
  // three blocks on each SM.
  std::uint32_t walk_threads = 56320;
  // What such a block usually loads at a time.
  std::uint32_t walk_stage_bytes = 16384;

  // These change no result.

  // The least that a block stages of short columns.
  std::uint32_t short_columns_bytes = 16384;
  // What a warp stages of short rows, if they fill it exactly, and otherwise half the least. On an
  // H100 twice as much is 2% slower, but some sizes in between halve the speed of a reduce.
  std::uint32_t short_rows_warp_bytes = 2048;
  // The least shared memory of a block that reduces a row alone, on sm_90. With more than 12 of
  // them on an SM, an H200 loses up to 40% of its speed.
  std::uint32_t least_reduce_block_bytes = 18432;
  // A warp takes fewer short rows than that until there are this many warps.
  std::uint32_t least_warps = 32768;
  // The start of the input that L2 is asked for as a kernel starts, if that is at most a third of
  // it.
  std::uint32_t opening_bytes = 8 << 20;
  // Whether a kernel may start while the one before it ends, and the newest architecture whose
  // instructions it may use.
  std::uint32_t starts_early = 1;
  std::uint32_t feature_level = 90;
  // How far ahead L2 is asked to load, if that is at most an eighth of it. On an H100 half as far
  // costs a flat scan 2%, and 6 MB costs it 1%.
  std::uint32_t prefetch_bytes = 4 << 20;
  std::uint32_t segment_prefetch_bytes = 4 << 20;
  // Of a scan's first tiles, for each SM: how many load at a time, and how many are held to that.
  std::uint32_t loading_tiles = 2;
  std::uint32_t paced_tiles = 6;
};

}  // namespace warpfold::detail
