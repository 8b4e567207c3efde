#include "benchmarks/measure.h"

#include <algorithm>
#include <sstream>

#include "benchmarks/compile_time.h"
#include "benchmarks/cub_peers.h"
#include "benchmarks/cuda_support.h"
#include "benchmarks/job_memory.h"
#include "benchmarks/timing.h"
#include "engine/run/engine_state.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/cuda/driver.h"
#include "runtime/fail.h"
#include "runtime/files.h"
#include "runtime/parallel.h"
#include "runtime/process.h"
#include "tests/support/forwarding_backend.h"

namespace warpfold::bench {
namespace {

constexpr int kCompiles = 5;

// Pads each block's shared memory, so that an SM holds no more than that many.
class CappedBackend : public test::ForwardingBackend {
 public:
  explicit CappedBackend(std::uint32_t blocks)
      : ForwardingBackend(runtime::make_cuda_backend(std::nullopt)), blocks_(blocks) {}

  void launch(const Queue& queue, runtime::LoadedKernel kernel,
              const runtime::Launch& launch) override {
    runtime::Launch padded = launch;
    padded.shared_bytes =
        residency(queue, kernel, {launch.threads}).max_shared_bytes / (blocks_ + 1) + 1024;
    ForwardingBackend::launch(queue, kernel, padded);
  }

 private:
  std::uint32_t blocks_;
};

Engine engine_for(const Workload& work, const detail::Tuning& tuning) {
  return Engine(std::make_shared<detail::EngineState>(
      EngineOptions{.portable_kernels = work.portable}, tuning,
      work.blocks_per_sm != 0 ? std::make_unique<CappedBackend>(work.blocks_per_sm) : nullptr));
}

Partition partition_of(const Job& job) {
  const Workload& work = job.workload;
  if (work.by_flags) return head_flags({job.flags, u8, {1, work.size(), 1}});
  return job.offsets != nullptr ? segments({job.offsets, i32, {job.segments + 1}}) : axis(1);
}

Op operator_of(Task task) {
  if (task != Task::kUserSum) return parse_op(name_of(task));
  return Op(
      {.state = {{"total"}}, .identity = "{-0.0f}", .combine = "return {l.total + r.total};"});
}

// Views and options are built in each call, as a user's would be.
Call warpfold_call(const Engine& engine, const Job& job) {
  if (job.workload.task == Task::kSelect) {
    return [engine, job, low = Predicate({.inputs = {{"x"}}, .keep = "return x < 0.5f;"})] {
      const Dims shape{job.workload.size()};
      engine.select({job.input, f32, shape}, {job.output, f32, shape}, {job.indices, i64, {}}, low,
                    {.stream = job.stream});
    };
  }
  return [engine, job, op = operator_of(job.workload.task)] {
    const Workload& work = job.workload;
    const Dims shape{work.rows, work.length, work.columns};
    const Workload::Spacing spacing = work.spacing();
    Views inputs;
    if (job.gains != nullptr) inputs.push_back({job.gains, work.input, shape});
    inputs.push_back({static_cast<char*>(job.input) + spacing.first * size_of(work.input),
                      work.input,
                      shape,
                      {spacing.row, spacing.step, 1}});
    if (work.is_scan) {
      Views outputs{job.output, work.output, shape};
      if (job.indices != nullptr) outputs.push_back({job.indices, i64, shape});
      engine.scan(inputs, outputs, op,
                  {.over = partition_of(job), .reverse = work.reverse, .stream = job.stream});
    } else {
      const Dims reduced =
          job.offsets != nullptr ? Dims{job.segments} : Dims{work.rows, work.columns};
      engine.reduce(inputs, {job.output, work.output, reduced}, op,
                    {.over = partition_of(job), .stream = job.stream});
    }
  };
}

void check_results(const Job& job, const std::string& who, const Call& call) {
  check(
      cudaMemsetAsync(job.output, 0xff, job.results() * size_of(job.workload.output), job.stream));
  if (job.indices != nullptr) check(cudaMemsetAsync(job.indices, 0xff, 8, job.stream));
  call();
  if (const std::uint64_t wrong = count_wrong_results(job)) {
    runtime::fail(ErrorCode::kDevice, "{}: {} gave {} wrong results", job.workload.id, who, wrong);
  }
}

// As the job's own call, but between other arrays each time.
Call with_new_addresses(const Engine& engine, const Job& job) {
  constexpr std::size_t kArrays = 1 << 14;
  const std::int64_t items = job.workload.size();
  const auto memory = std::make_shared<Buffer>(engine.allocate(kArrays * items * sizeof(float)));
  return [engine, memory, items, stream = job.stream, next = std::size_t{0}]() mutable {
    float* first = static_cast<float*>(memory->data()) + (next += 2) % kArrays * items;
    engine.scan({first, f32, {items}}, {first + items, f32, {items}}, ops::sum, {.stream = stream});
  };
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
  const int architecture = runtime::query_gpu(runtime::gpu_handle(0)).architecture;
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
  Measurement result{.peers = {{"CUB through NVRTC", median(theirs)}}};
  for (const auto& samples : ours) result.microseconds.push_back(median(samples));
  return result;
}

// Each sample is a process of its own, since a process shares loaded kernels among its engines.
Measurement measure_cache_hit(const Workload& workload, std::size_t tunings) {
  constexpr int kHitsForEachCompile = 3;
  std::vector<double> misses;
  std::vector<double> hits;
  for (int sample = 0; sample < kCompiles; ++sample) {
    const runtime::TemporaryDirectory cache;
    for (int run = 0; run <= kHitsForEachCompile; ++run) {
      const runtime::ProcessResult child =
          runtime::run_process({std::filesystem::read_symlink("/proc/self/exe"), "--first-call",
                                cache.path(), workload.id});
      FirstCall first;
      std::istringstream(child.output) >> first.microseconds >> first.compiles;
      if (child.exit_code != 0 || first.compiles != (run == 0 ? 1 : 0)) {
        runtime::fail(ErrorCode::kDevice, "{}: run {} made {} compiles. {}", workload.id, run,
                      first.compiles, child.errors);
      }
      (run == 0 ? misses : hits).push_back(first.microseconds);
    }
  }
  return {.microseconds = std::vector(tunings, median(hits)),
          .peers = {{"an empty cache", median(misses)}}};
}

std::vector<double> time_calls(const Job& job, const std::vector<Call>& calls) {
  if (job.workload.method == Method::kBackToBack) return back_to_back_times(calls, job.stream);
  if (job.workload.method == Method::kHostTime) return host_times(calls, job.stream);
  std::vector<double> times(calls.size());
  std::transform(calls.begin(), calls.end(), times.begin(),
                 [&](const Call& call) { return device_time(call, job.stream); });
  return times;
}

// The results that are checked are those of the graph's last copy.
Measurement measure_in_graph(const JobMemory& memory, const std::vector<detail::Tuning>& tunings,
                             bool with_peers) {
  const Job last = memory.job(memory.copies() - 1);
  const auto time = [&](const std::string& who, const auto& call_of) {
    std::vector<Call> calls(memory.copies());
    for (std::size_t copy = 0; copy < calls.size(); ++copy) calls[copy] = call_of(copy);
    calls[0]();
    double microseconds = 0;
    const auto run = [&] { microseconds = graph_time(calls, last.stream); };
    who.empty() ? run() : check_results(last, who, run);
    return microseconds;
  };
  Measurement result{.bytes = memory.least_bytes()};
  result.floor_microseconds =
      time("", [&](std::size_t copy) { return [&memory, copy] { memory.run_floor(copy); }; });
  for (const detail::Tuning& tuning : tunings) {
    const Engine engine = engine_for(last.workload, tuning);
    result.microseconds.push_back(time(
        "Warpfold", [&](std::size_t copy) { return warpfold_call(engine, memory.job(copy)); }));
  }
  const std::vector<Peer> peers = with_peers ? checked_peers(last) : std::vector<Peer>{};
  for (std::size_t i = 0; i < peers.size(); ++i) {
    const auto call_of = [&](std::size_t copy) { return cub_peers(memory.job(copy))[i].run; };
    result.peers.push_back({peers[i].usage, time(peers[i].usage, call_of)});
  }
  return result;
}

}  // namespace

void compile_ahead(const std::vector<Workload>& workloads,
                   const std::vector<detail::Tuning>& tunings) {
  std::vector<Engine> engines;
  engines.reserve(tunings.size());
  for (const detail::Tuning& tuning : tunings) engines.push_back(engine_for({}, tuning));
  runtime::run_in_parallel(
      workloads.size() * engines.size(), runtime::default_thread_count(), [&](std::size_t index) {
        const Workload& work = workloads[index % workloads.size()];
        if (work.task > Task::kLogSumExp || work.ragged != Ragged::kNo) return;
        const Engine& engine = engines[index / workloads.size()];
        const View input{nullptr, work.input, {work.rows, work.length, work.columns}};
        const Op op = operator_of(work.task);
        if (work.is_scan) {
          std::ignore = engine.plan_scan(input, {nullptr, work.output, input.shape()}, op,
                                         {.over = axis(1), .reverse = work.reverse});
        } else {
          std::ignore = engine.plan_reduce(input, {nullptr, work.output, {work.rows, work.columns}},
                                           op, {.over = axis(1)});
        }
      });
}

double measure_copy(cudaStream_t stream) {
  constexpr std::size_t kBytes = std::size_t{1} << 30;
  const auto from = device_bytes(kBytes);
  const auto to = device_bytes(kBytes);
  fill_random(from.get(), f32, kBytes / 4, 0, stream);
  const auto copy = [&] {
    check(cudaMemcpyAsync(to.get(), from.get(), kBytes, cudaMemcpyDeviceToDevice, stream));
  };
  device_time(copy, stream);  // brings the clocks up
  return 2.0 * kBytes / device_time(copy, stream);
}

FirstCall measure_first_call(const Workload& workload, const std::string& cache,
                             cudaStream_t stream) {
  const JobMemory memory(workload, stream);
  std::optional<Engine> engine;
  FirstCall first;
  check_results(memory.job(), "Warpfold", [&] {
    check(cudaStreamSynchronize(stream));
    first.microseconds = wall_time([&] {
      engine.emplace(EngineOptions{.cache = {.directory = cache}});
      warpfold_call(*engine, memory.job())();
      engine->synchronize(stream);
    });
    first.compiles = engine->stats().compiles;
  });
  return first;
}

Measurement measure(const Workload& workload, const std::vector<detail::Tuning>& tunings,
                    bool with_peers, cudaStream_t stream) {
  if (workload.method == Method::kCacheHit) return measure_cache_hit(workload, tunings.size());
  const JobMemory memory(workload, stream);
  const Job job = memory.job();
  if (workload.method == Method::kInGraph) return measure_in_graph(memory, tunings, with_peers);
  if (workload.method == Method::kCompile) return measure_compile(job, tunings);

  Measurement result{.bytes = memory.least_bytes()};
  std::vector<Call> calls;
  for (const detail::Tuning& tuning : tunings) {
    const Engine engine = engine_for(workload, tuning);
    check_results(job, "Warpfold", calls.emplace_back(warpfold_call(engine, job)));
    if (workload.method == Method::kHostTime) calls.back() = with_new_addresses(engine, job);
    if (calls.size() == 1) result.scratch_bytes = engine.stats().scratch_bytes;
  }
  const std::vector<Peer> peers = with_peers ? checked_peers(job) : std::vector<Peer>{};
  for (const Peer& peer : peers) calls.push_back(peer.run);

  const std::vector<double> times = time_calls(job, calls);
  result.microseconds.assign(times.begin(), times.begin() + std::ssize(tunings));
  for (std::size_t i = 0; i < peers.size(); ++i) {
    result.peers.push_back({peers[i].usage, times[tunings.size() + i]});
  }
  return result;
}

}  // namespace warpfold::bench
