#include <thrust/equal.h>
#include <thrust/execution_policy.h>

#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "benchmarks/cub_support.cuh"
#include "benchmarks/key_peers.h"

namespace warpfold::bench {
namespace {

struct IsKept {
  __device__ bool operator()(float x) const { return x < kPartitionLimit; }
};

cudaError_t run_cub(const KeyJob& job, void* storage, std::size_t& bytes) {
  float* sums = reinterpret_cast<float*>(job.second);
  switch (job.task) {
    case KeyTask::kReduce:
      return cub::DeviceReduce::ReduceByKey(storage, bytes, job.keys, job.first, job.values, sums,
                                            job.count, cuda::std::plus<>{}, job.size, job.stream);
    case KeyTask::kScan:
      return cub::DeviceScan::InclusiveSumByKey(storage, bytes, job.keys, job.values, sums,
                                                job.size, cuda::std::equal_to<>{}, job.stream);
    case KeyTask::kRunLengths:
      return cub::DeviceRunLengthEncode::Encode(storage, bytes, job.keys, job.first, job.second,
                                                job.count, job.size, job.stream);
    case KeyTask::kUnique:
      return cub::DeviceSelect::Unique(storage, bytes, job.keys, job.first, job.count, job.size,
                                       job.stream);
    default:
      return cub::DevicePartition::If(storage, bytes, job.values,
                                      reinterpret_cast<float*>(job.first), job.count, job.size,
                                      IsKept{}, job.stream);
  }
}

}  // namespace

Peer cub_key_peer(const KeyJob& job) {
  return make_peer(
      "CUB", [job](void* storage, std::size_t& bytes) { check(run_cub(job, storage, bytes)); });
}

bool have_same_results(const KeyJob& a, const KeyJob& b) {
  const auto on_stream = thrust::cuda::par.on(a.stream);
  return thrust::equal(on_stream, a.first, a.first + a.size, b.first) &&
         thrust::equal(on_stream, a.second, a.second + a.size, b.second) &&
         thrust::equal(on_stream, a.count, a.count + 1, b.count);
}

}  // namespace warpfold::bench
