// What the CUB peers share.
#pragma once

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "benchmarks/cub_peers.h"
#include "benchmarks/cuda_support.h"

namespace warpfold::bench {

struct RowOfItem {
  unsigned length;
  int shift;  // if the length is a power of two, else -1
  __host__ __device__ unsigned operator()(unsigned item) const {
    return shift >= 0 ? item >> shift : item / length;
  }
};

// A key for each item, made on the fly.
inline auto row_keys(int length) {
  const int shift = (length & (length - 1)) == 0 ? __builtin_ctz(length) : -1;
  return thrust::make_transform_iterator(thrust::make_counting_iterator(0U),
                                         RowOfItem{unsigned(length), shift});
}

// `call(storage, bytes)` follows CUB's habit: with no storage it only reports the size.
template <class Call>
Peer make_peer(std::string usage, Call call) {
  std::size_t bytes = 0;
  call(nullptr, bytes);
  return {std::move(usage), [call, bytes, storage = device_bytes(bytes)] {
            std::size_t size = bytes;
            call(storage.get(), size);
          }};
}

// For ragged segments, and for tasks other than a sum.
std::vector<Peer> cub_task_peers(const Job& job);

}  // namespace warpfold::bench
