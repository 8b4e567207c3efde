// CUB's calls by key, and its partition.
#pragma once

#include "benchmarks/cub_peers.h"

namespace warpfold::bench {

enum class KeyTask { kReduce, kScan, kRunLengths, kUnique, kPartition };

// Each array has `size` items of 4 bytes, bar the count.
struct KeyJob {
  KeyTask task;
  int size;
  const int* keys;
  const float* values;
  cudaStream_t stream;
  int* first = nullptr;   // the unique keys, or all of a partition as CUB lays it out
  int* second = nullptr;  // the sums, or the lengths
  std::int64_t* count = nullptr;
};

// A partition keeps the values below this.
inline constexpr float kPartitionLimit = 8;

Peer cub_key_peer(const KeyJob& job);

// Whether the two jobs' outputs have the same bits, those that were not written too.
bool have_same_results(const KeyJob& a, const KeyJob& b);

}  // namespace warpfold::bench
