// Checks and then times one row.
#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <vector>

#include "benchmarks/workloads.h"
#include "engine/plan/tuning.h"

namespace warpfold::bench {

struct Timing {
  std::string name;
  double microseconds = 0;
};

struct Measurement {
  std::vector<double> microseconds = {};  // Warpfold's, for each tuning
  std::vector<Timing> peers = {};         // each way with CUB
  double floor_microseconds = 0;          // in a graph
  std::size_t bytes = 0;                  // the least that the job must move
  std::size_t scratch_bytes = 0;          // held by the engine after the row, with the first tuning
};

// Bytes read plus bytes written, a microsecond, by a device-to-device copy of 1 GiB.
double measure_copy(cudaStream_t stream);

// Throws if any result is wrong, Warpfold's or CUB's.
Measurement measure(const Workload& workload, const std::vector<detail::Tuning>& tunings,
                    bool with_peers, cudaStream_t stream);

// Compiles the kernels of the plain ones side by side, into the cache.
void compile_ahead(const std::vector<Workload>& workloads,
                   const std::vector<detail::Tuning>& tunings);

struct FirstCall {
  double microseconds = 0;
  std::uint64_t compiles = 0;
};

// From making an engine to the finished result, in a process that has only made the input.
FirstCall measure_first_call(const Workload& workload, const std::string& cache,
                             cudaStream_t stream);

}  // namespace warpfold::bench
