// The scoreboard's rows for iterate_until.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>
#include <vector>

#include "benchmarks/measure.h"

namespace warpfold::bench {

struct LoopMeasurement {
  double microseconds = 0;
  std::vector<Timing> peers = {};
  std::int64_t rounds = 0;
};

struct LoopRow {
  std::string id;
  std::function<LoopMeasurement(cudaStream_t)> measure;  // throws if any result is wrong
};

std::vector<LoopRow> loop_rows();

}  // namespace warpfold::bench
