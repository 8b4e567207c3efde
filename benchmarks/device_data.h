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
};

// Floats are uniform in [0, 1), and integers take any value.
void fill_random(const Job& job);

// Compares every result with a serial sum: exactly for integers, in f64 for floats.
std::uint64_t count_wrong_results(const Job& job);

}  // namespace warpfold::bench
