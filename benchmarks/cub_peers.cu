#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#if CUB_VERSION >= 300500
#include <cub/device/device_segmented_scan.cuh>
#endif
#include <type_traits>

#include "benchmarks/cub_support.cuh"
#include "benchmarks/typed_job.cuh"

namespace warpfold::bench {
namespace {

// With no more rows than this, one device-wide call for each is worth trying.
constexpr int kFewRows = 64;

struct StartOfRow {
  int length;
  __host__ __device__ int operator()(int row) const { return row * length; }
};

template <class In, class Out>
cudaError_t scan_row(void* storage, std::size_t& bytes, In* input, Out* output, int count,
                     const Job& job) {
  if constexpr (std::is_same_v<In, float>) {
    if (job.workload.reverse) {
      return cub::DeviceScan::InclusiveSum(
          storage, bytes, thrust::make_reverse_iterator(input + count),
          thrust::make_reverse_iterator(output + count), count, job.stream);
    }
  }
  if constexpr (std::is_same_v<In, __nv_bfloat16>) {
    // In f32, as Warpfold does. A sum kept in bf16 would stop growing.
    return cub::DeviceScan::InclusiveScanInit(storage, bytes, input, output,
                                              cuda::std::plus<float>{}, 0.0F, count, job.stream);
  } else if constexpr (std::is_same_v<In, Out>) {
    return cub::DeviceScan::InclusiveSum(storage, bytes, input, output, count, job.stream);
  } else {
    return cub::DeviceScan::InclusiveScanInit(storage, bytes, input, output, cuda::std::plus<>{},
                                              Out{}, count, job.stream);
  }
}

template <class In, class Out>
std::vector<Peer> peers_for(const Job& job, In* input, Out* output) {
  const int rows = static_cast<int>(job.workload.rows);
  const int length = static_cast<int>(job.workload.length);
  const bool is_scan = job.workload.is_scan;
  cudaStream_t stream = job.stream;
  const auto keys = row_keys(length);
  std::vector<Peer> peers;
  const auto add_row_by_row = [&](const char* usage, auto call) {
    if (rows > kFewRows) return;
    peers.push_back(make_peer(usage, [=](void* storage, std::size_t& bytes) {
      for (int row = 0; row < rows; ++row) check(call(storage, bytes, row));
    }));
  };

  if (is_scan) {
    add_row_by_row("DeviceScan", [=](void* storage, std::size_t& bytes, int row) {
      return scan_row(storage, bytes, input + row * length, output + row * length, length, job);
    });
  }
  if constexpr (std::is_same_v<In, Out> && !std::is_same_v<In, __nv_bfloat16> && sizeof(In) < 8) {
    if (is_scan && rows > 1) {
      peers.push_back(make_peer("DeviceScan by key", [=](void* storage, std::size_t& bytes) {
        check(cub::DeviceScan::InclusiveSumByKey(storage, bytes, keys, input, output, rows * length,
                                                 cuda::std::equal_to<>{}, stream));
      }));
    }
  }
  if constexpr (std::is_same_v<In, float>) {
    const auto starts =
        thrust::make_transform_iterator(thrust::make_counting_iterator(0), StartOfRow{length});
#if CUB_VERSION >= 300500
    if (is_scan && !job.workload.reverse) {
      // The public call that takes `run_to_run` allocates each time, and then makes this one.
      add_row_by_row("DeviceScan, reproducible", [=](void* storage, std::size_t& bytes, int row) {
        return cub::detail::scan::dispatch<cub::ForceInclusive::No, true>(
            storage, bytes, input + row * length, output + row * length, cuda::std::plus<>{},
            cub::NullType{}, static_cast<unsigned>(length), stream);
      });
    }
    if (is_scan && rows > kFewRows) {
      peers.push_back(make_peer("DeviceSegmentedScan", [=](void* storage, std::size_t& bytes) {
        check(cub::DeviceSegmentedScan::InclusiveSegmentedSum(storage, bytes, input, output, starts,
                                                              starts + 1, rows, stream));
      }));
    }
    if (!is_scan && rows > kFewRows) {
      peers.push_back(make_peer("DeviceSegmentedReduce of one size", [=](void* storage,
                                                                         std::size_t& bytes) {
        check(cub::DeviceSegmentedReduce::Sum(storage, bytes, input, output, rows, length, stream));
      }));
    }
#endif
    if (is_scan) return peers;
    add_row_by_row("DeviceReduce", [=](void* storage, std::size_t& bytes, int row) {
      return cub::DeviceReduce::Sum(storage, bytes, input + row * length, output + row, length,
                                    stream);
    });
    if (rows == 1) return peers;
    peers.push_back(make_peer("DeviceSegmentedReduce", [=](void* storage, std::size_t& bytes) {
      check(cub::DeviceSegmentedReduce::Sum(storage, bytes, input, output, rows, starts, starts + 1,
                                            stream));
    }));
    // For short rows this beats a thread block a segment.
    peers.push_back(make_peer(
        "DeviceReduce by key", [=, runs = device_bytes(4)](void* storage, std::size_t& bytes) {
          check(cub::DeviceReduce::ReduceByKey(
              storage, bytes, keys, thrust::make_discard_iterator(), input, output,
              reinterpret_cast<int*>(runs.get()), cuda::std::plus<>{}, rows * length, stream));
        }));
  }
  return peers;
}

__global__ void do_nothing() {}

}  // namespace

std::vector<Peer> cub_peers(const Job& job) {
  const Workload& work = job.workload;
  if (work.columns != 1 || work.strides != Strides::kRowMajor) return {};
  const bool is_sum = work.task == Task::kSum || work.task == Task::kUserSum;
  if (!is_sum && work.input != f32) return {};
  if (!is_sum || work.ragged != Ragged::kNo) return cub_task_peers(job);
  return with_peer_types(job,
                         [&](auto* input, auto* output) { return peers_for(job, input, output); });
}

std::string cub_version() {
  return std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
         std::to_string(CUB_SUBMINOR_VERSION);
}

cudaFunction_t empty_kernel() {
  cudaFunction_t function = nullptr;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(do_nothing)));
  return function;
}

}  // namespace warpfold::bench
