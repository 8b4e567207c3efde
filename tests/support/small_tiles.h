// An engine whose tiles are as small as they can be, so that small inputs reach deep levels.
#pragma once

#include "engine/run/engine_state.h"
#include "tests/support/harness.h"

namespace warpfold::test {

inline constexpr std::size_t kSmallTileBytes = std::size_t{device::kThreads} * device::kVectorBytes;

inline constexpr detail::Tuning kSmallTiles{.short_row_bytes = 512,
                                            .single_tile_packs = 1,
                                            .tile_packs = 1,
                                            .column_tile_bytes = kSmallTileBytes,
                                            .input_per_scratch = 0,
                                            .least_column_tiles = 12,
                                            .segment_tile_bytes = kSmallTileBytes};

inline Engine small_tile_engine(const EngineOptions& options = {.device = test::device()}) {
  return detail::make_tuned_engine(options, kSmallTiles);
}

}  // namespace warpfold::test
