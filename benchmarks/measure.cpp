#include "benchmarks/measure.h"

#include <algorithm>

#include "benchmarks/compile_time.h"
#include "benchmarks/cub_peers.h"
#include "benchmarks/cuda_support.h"
#include "benchmarks/timing.h"
#include "engine/engine_state.h"
#include "runtime/cuda/driver.h"
#include "runtime/fail.h"
#include "runtime/files.h"

namespace warpfold::bench {
namespace {

constexpr int kCompiles = 5;

std::size_t output_bytes(const Workload& work) { return work.results() * size_of(work.output); }

// Views and options are built in each call, as a user's would be.
Call warpfold_call(const Engine& engine, const Job& job) {
  return [engine, job] {
    const Workload& work = job.workload;
    const View input{job.input, work.input, {work.rows, work.length}};
    if (work.is_scan) {
      engine.scan(input, {job.output, work.output, input.shape()}, ops::sum,
                  {.over = axis(1), .reverse = work.reverse, .stream = job.stream});
    } else {
      engine.reduce(input, {job.output, work.output, {work.rows}}, ops::sum,
                    {.over = axis(1), .stream = job.stream});
    }
  };
}

void check_results(const Job& job, const std::string& who, const Call& call) {
  check(cudaMemsetAsync(job.output, 0xff, output_bytes(job.workload), job.stream));
  call();
  if (const std::uint64_t wrong = count_wrong_results(job)) {
    runtime::fail(ErrorCode::kDevice, "{}: {} gave {} wrong results", job.workload.id, who, wrong);
  }
}

Peer empty_launch(cudaStream_t stream) {
  const auto launch =
      reinterpret_cast<PFN_cuLaunchKernel_v4000>(runtime::driver().find("cuLaunchKernel", 4000));
  return {"an empty cuLaunchKernel", [launch, stream, kernel = empty_kernel()] {
            launch(kernel, 1, 1, 1, 32, 1, 1, 0, stream, nullptr, nullptr);
          }};
}

std::vector<Peer> checked_peers(const Job& job) {
  if (job.workload.method == Method::kHostTime) return {empty_launch(job.stream)};
  std::vector<Peer> peers = cub_peers(job);
  for (Peer& peer : peers) {
    peer.usage = "CUB " + peer.usage;
    check_results(job, peer.usage, peer.run);
  }
  return peers;
}

// From a new engine with an empty cache to the finished result. NVRTC is loaded already, for both.
Measurement measure_compile(const Job& job, const std::vector<detail::Tuning>& tunings) {
  const int architecture = runtime::describe_gpu(runtime::gpu_handle(0)).architecture;
  std::vector<std::vector<double>> ours(tunings.size());
  std::vector<double> theirs;
  for (int sample = 0; sample < kCompiles; ++sample) {
    theirs.push_back(wall_time([&] { compile_cub_scan(architecture); }));
    for (std::size_t which = 0; which < tunings.size(); ++which) {
      const runtime::TemporaryDirectory cache;
      const Engine engine =
          detail::make_tuned_engine({.cache = {.directory = cache.path()}}, tunings[which]);
      check_results(job, "Warpfold", [&] {
        ours[which].push_back(wall_time([&] {
          warpfold_call(engine, job)();
          engine.synchronize(job.stream);
        }));
      });
    }
  }
  Measurement result{{}, {"CUB through NVRTC", median(theirs)}};
  for (const auto& samples : ours) result.microseconds.push_back(median(samples));
  return result;
}

std::vector<double> time_calls(const Job& job, const std::vector<Call>& calls) {
  if (job.workload.method == Method::kBackToBack) return back_to_back_times(calls, job.stream);
  if (job.workload.method == Method::kHostTime) return host_times(calls, job.stream);
  std::vector<double> times(calls.size());
  std::transform(calls.begin(), calls.end(), times.begin(),
                 [&](const Call& call) { return device_time(call, job.stream); });
  return times;
}

}  // namespace

double measure_copy(cudaStream_t stream) {
  constexpr std::size_t kBytes = std::size_t{1} << 30;
  const auto from = device_bytes(kBytes);
  const auto to = device_bytes(kBytes);
  fill_random({{.id = "copy", .length = kBytes / 4}, from.get(), to.get(), stream});
  const auto copy = [&] {
    check(cudaMemcpyAsync(to.get(), from.get(), kBytes, cudaMemcpyDeviceToDevice, stream));
  };
  device_time(copy, stream);  // brings the clocks up
  return 2.0 * kBytes / device_time(copy, stream);
}

Measurement measure(const Workload& workload, const std::vector<detail::Tuning>& tunings,
                    cudaStream_t stream) {
  const std::size_t input_skip = workload.offset * size_of(workload.input);
  const std::size_t output_skip = workload.offset * size_of(workload.output);
  const auto input = device_bytes(input_skip + workload.size() * size_of(workload.input));
  const auto output = device_bytes(output_skip + output_bytes(workload));
  const Job job{workload, input.get() + input_skip, output.get() + output_skip, stream};
  fill_random(job);
  if (workload.method == Method::kCompile) return measure_compile(job, tunings);

  Measurement result;
  std::vector<Call> calls;
  for (const detail::Tuning& tuning : tunings) {
    const Engine engine =
        detail::make_tuned_engine({.portable_kernels = workload.portable}, tuning);
    check_results(job, "Warpfold", calls.emplace_back(warpfold_call(engine, job)));
    if (calls.size() == 1) result.scratch_bytes = engine.stats().scratch_bytes;
  }
  const std::vector<Peer> peers = checked_peers(job);
  for (const Peer& peer : peers) calls.push_back(peer.run);

  const std::vector<double> times = time_calls(job, calls);
  const auto theirs = times.begin() + std::ssize(tunings);
  const auto fastest = std::min_element(theirs, times.end());
  result.microseconds.assign(times.begin(), theirs);
  result.peer = {peers.at(fastest - theirs).usage, *fastest};
  return result;
}

}  // namespace warpfold::bench
