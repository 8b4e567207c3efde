// The ways to time a call. Each gives medians, in microseconds.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <vector>

namespace warpfold::bench {

using Call = std::function<void()>;

double median(std::vector<double> samples);

double wall_time(const Call& call);

// On the host's clock, after one call to warm up.
double median_wall_time(const Call& call);

// Between two events, behind another such call so that the host's time is hidden.
double device_time(const Call& call, cudaStream_t stream, int count = 15);

// For one of the calls, which are captured in one graph. Each has run before.
double graph_time(const std::vector<Call>& calls, cudaStream_t stream);

// For one of many calls in a row, until the last has finished. The calls take turns, a batch each,
// so that a drift in the host's speed affects all alike.
std::vector<double> back_to_back_times(const std::vector<Call>& calls, cudaStream_t stream);

// The same, but only until the last has been queued.
std::vector<double> host_times(const std::vector<Call>& calls, cudaStream_t stream);

}  // namespace warpfold::bench
