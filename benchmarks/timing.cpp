#include "benchmarks/timing.h"

#include <algorithm>
#include <chrono>

#include "benchmarks/cuda_support.h"

namespace warpfold::bench {
namespace {

constexpr int kSamples = 15;
constexpr int kBatches = 301;     // so many that a short stall of the host cannot set the median
constexpr int kBatchCalls = 250;  // few enough that the driver's queue does not fill

std::vector<double> batch_times(const std::vector<Call>& calls, cudaStream_t stream, bool waits) {
  std::vector<std::vector<double>> samples(calls.size());
  for (int batch = 0; batch < kBatches; ++batch) {
    for (std::size_t which = 0; which < calls.size(); ++which) {
      check(cudaStreamSynchronize(stream));
      const double time = wall_time([&] {
        for (int i = 0; i < kBatchCalls; ++i) calls[which]();
        if (waits) check(cudaStreamSynchronize(stream));
      });
      samples[which].push_back(time / kBatchCalls);
    }
  }
  std::vector<double> medians(calls.size());
  std::transform(samples.begin(), samples.end(), medians.begin(), median);
  return medians;
}

}  // namespace

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

double wall_time(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

double median_wall_time(const Call& call) {
  call();
  std::vector<double> samples(kSamples);
  for (double& sample : samples) sample = wall_time(call);
  return median(samples);
}

double device_time(const Call& call, cudaStream_t stream, int count) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  // Three samples are enough of a call that takes milliseconds.
  std::vector<double> samples;
  while (std::ssize(samples) < count && (samples.size() < 3 || samples.back() < 5000)) {
    call();
    check(cudaEventRecord(start, stream));
    call();
    check(cudaEventRecord(stop, stream));
    check(cudaEventSynchronize(stop));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    samples.push_back(1000.0 * milliseconds);
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  return median(samples);
}

double graph_time(const std::vector<Call>& calls, cudaStream_t stream) {
  constexpr std::size_t kLeastNodes = 32;  // so that the start of the graph counts for little
  const std::size_t nodes = (kLeastNodes + calls.size() - 1) / calls.size() * calls.size();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (std::size_t node = 0; node < nodes; ++node) calls[node % calls.size()]();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph, 0));
  const double time = device_time([&] { check(cudaGraphLaunch(executable, stream)); }, stream, 3);
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
  return time / static_cast<double>(nodes);
}

std::vector<double> back_to_back_times(const std::vector<Call>& calls, cudaStream_t stream) {
  return batch_times(calls, stream, true);
}

std::vector<double> host_times(const std::vector<Call>& calls, cudaStream_t stream) {
  return batch_times(calls, stream, false);
}

}  // namespace warpfold::bench
