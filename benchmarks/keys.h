// The scoreboard's rows for calls by key, and for a partition.
#pragma once

#include <array>

#include "benchmarks/key_peers.h"
#include "benchmarks/measure.h"

namespace warpfold::bench {

// In the order of KeyTask.
inline constexpr std::array kKeyRows{"reduce-by-key", "scan-by-key", "run-lengths", "unique",
                                     "partition"};

// Throws unless Warpfold and CUB give the same bits. The values are small whole numbers, so their
// sums are exact.
Measurement measure_keys(KeyTask task, const std::vector<detail::Tuning>& tunings,
                         cudaStream_t stream);

}  // namespace warpfold::bench
