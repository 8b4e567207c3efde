// Makes inputs and checks results on the device, where a gigabyte takes milliseconds.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "benchmarks/workloads.h"

namespace warpfold::bench {

struct Job {
  Workload workload;
  void* input;
  void* output;
  cudaStream_t stream;
  void* gains = nullptr;            // a recurrence's first input
  std::int64_t* indices = nullptr;  // of a running maximum, or a select's count
  std::int32_t* offsets = nullptr;
  std::int64_t segments = 0;
  std::uint8_t* flags = nullptr;
  std::int64_t longest_segment = 0;

  [[nodiscard]] std::int64_t results() const {
    if (workload.is_scan) return workload.size();
    return offsets != nullptr ? segments : workload.rows * workload.columns;
  }
};

// Floats are uniform in [0, 1), and integers take any value.
void fill_random(void* items, DType type, std::int64_t count, int seed, cudaStream_t stream);

// The floor of a small job: an elementwise kernel that reads and writes that many bytes each.
void negate(const void* from, void* to, std::size_t bytes, cudaStream_t stream);

// Compares every result with a serial loop: exactly for integers, in f64 for floats.
std::uint64_t count_wrong_results(const Job& job);

}  // namespace warpfold::bench
