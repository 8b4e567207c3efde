// Checks and then times one row.
#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <vector>

#include "benchmarks/workloads.h"
#include "engine/tuning.h"

namespace warpfold::bench {

struct Timing {
  std::string name;
  double microseconds = 0;
};

struct Measurement {
  std::vector<double> microseconds;  // Warpfold's, for each tuning
  Timing peer;
  std::size_t scratch_bytes = 0;  // held by the engine after the row, with the first tuning
};

// Bytes read plus bytes written, a microsecond, by a device-to-device copy of 1 GiB.
double measure_copy(cudaStream_t stream);

// Throws if any result is wrong, Warpfold's or CUB's.
Measurement measure(const Workload& workload, const std::vector<detail::Tuning>& tunings,
                    cudaStream_t stream);

}  // namespace warpfold::bench
