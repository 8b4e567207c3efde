// Engines that plan small inputs as others plan large ones.
#pragma once

#include "engine/run/engine_state.h"
#include "tests/support/harness.h"

namespace warpfold::test {

inline constexpr std::size_t kSmallTileBytes = std::size_t{device::kThreads} * device::kVectorBytes;

inline constexpr detail::Tuning kSmallTiles{.short_row_bytes = 512,
                                            .single_tile_packs = 1,
                                            .tile_packs = 1,
                                            .few_reduce_tiles = 20,
                                            .column_tile_bytes = kSmallTileBytes,
                                            .input_per_scratch = 0,
                                            .least_column_tiles = 12,
                                            .segment_tile_bytes = kSmallTileBytes,
                                            .direct_rounds = 0,
                                            .least_warps = 1};

enum class Tiles {
  kUsual,
  kSmall,       // as small as they can be, which reaches deep levels
  kFull,        // staged, and as large as those of a large array
  kFewThreads,  // each takes many pieces of a column
  kWalked,      // blocks walk down the columns of a scan, in the shortest pieces
};

inline detail::Tuning tuning_of(Tiles tiles) {
  const std::array<detail::Tuning, 5> all{
      {{},
       kSmallTiles,
       {.least_tiles = 1, .least_tile_bytes = 1 << 20, .direct_rounds = 0, .least_warps = 1},
       {.direct_rounds = 64,
        .least_direct_threads = 256,
        .most_direct_threads = 256,
        .unsplit_rounds = 64},
       {.least_walked_columns = 1,
        .least_walked_steps = 1,
        .least_walked_items = 1,
        .walk_threads = 600,
        .walk_stage_bytes = 0}}};
  return all.at(static_cast<std::size_t>(tiles));
}

// Small tiles are portable as on sm_80, and others as on sm_75.
const Engine& engine_with(Tiles tiles, bool portable = false);

inline Engine small_tile_engine(const EngineOptions& options = {.device = test::device()}) {
  return detail::make_tuned_engine(options, kSmallTiles);
}

}  // namespace warpfold::test
