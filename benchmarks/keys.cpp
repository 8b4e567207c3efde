#include "benchmarks/keys.h"

#include <random>

#include "benchmarks/cuda_support.h"
#include "benchmarks/timing.h"
#include "engine/run/engine_state.h"

namespace warpfold::bench {
namespace {

constexpr int kKeyItems = 1 << 28;
constexpr std::size_t kKeyBytes = std::size_t{4} * kKeyItems;

// Runs of 1 to 15 keys, and values from 0 to 15.
struct KeyInput {
  KeyInput() {
    std::mt19937_64 random(1);
    std::vector<int> host_keys;
    for (int key = 0; std::ssize(host_keys) < kKeyItems; ++key) {
      host_keys.resize(host_keys.size() + 1 + random() % 15, key);
    }
    std::vector<float> host_values(kKeyItems);
    for (float& value : host_values) value = static_cast<float>(random() % 16);
    check(cudaMemcpy(keys.get(), host_keys.data(), kKeyBytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(values.get(), host_values.data(), kKeyBytes, cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  std::shared_ptr<char> keys = device_bytes(kKeyBytes);
  std::shared_ptr<char> values = device_bytes(kKeyBytes);
};

struct KeyResults {
  explicit KeyResults(const KeyJob& given) : job(given) {
    check(cudaMemsetAsync(memory.get(), 0, kBytes, job.stream));
    job.first = reinterpret_cast<int*>(memory.get());
    job.second = job.first + kKeyItems;
    job.count = reinterpret_cast<std::int64_t*>(job.second + kKeyItems);
  }

  static constexpr std::size_t kBytes = 2 * kKeyBytes + sizeof(std::int64_t);
  std::shared_ptr<char> memory = device_bytes(kBytes);
  KeyJob job;
};

Call warpfold_key_call(const Engine& engine, const KeyJob& job) {
  const Predicate low({.inputs = {{"x"}},
                       .keep = "return x < limit;",
                       .parameters = {{"limit", {}, kPartitionLimit}}});
  return [engine, job, low] {
    const Dims shape{job.size};
    const View keys{job.keys, i32, shape};
    const View values{job.values, f32, shape};
    const View unique{job.first, i32, shape};
    const View sums{job.second, f32, shape};
    const View count{job.count, i64, {}};
    const ReduceOptions options{.stream = job.stream};
    switch (job.task) {
      case KeyTask::kReduce:
        return engine.reduce_by_key(keys, values, unique, sums, count, ops::sum, options);
      case KeyTask::kScan:
        return engine.scan(values, sums, ops::sum, {.over = by_key(keys), .stream = job.stream});
      case KeyTask::kRunLengths:
        return engine.unique_consecutive(keys, unique, {job.second, i32, shape}, count, options);
      case KeyTask::kUnique: return engine.unique_consecutive(keys, unique, unused, count, options);
      case KeyTask::kPartition:
        return engine.partition(values, {job.first, f32, shape}, sums, count, low,
                                {.stream = job.stream});
    }
  };
}

// CUB puts the rejected items after the kept ones, in reverse.
void lay_out_as_cub(const Engine& engine, const KeyJob& job) {
  std::int64_t kept = 0;
  check(cudaMemcpyAsync(&kept, job.count, sizeof(kept), cudaMemcpyDeviceToHost, job.stream));
  check(cudaStreamSynchronize(job.stream));
  const Dims shape{job.size - kept};
  engine.scan({job.second, i32, shape}, {job.first + job.size - 1, i32, shape, {-1}}, ops::sum,
              {.over = blocks(1), .stream = job.stream});
  check(cudaMemsetAsync(job.second, 0, kKeyBytes, job.stream));
}

}  // namespace

Measurement measure_keys(KeyTask task, const std::vector<detail::Tuning>& tunings,
                         cudaStream_t stream) {
  static const KeyInput input;
  const KeyJob job{task, kKeyItems, reinterpret_cast<int*>(input.keys.get()),
                   reinterpret_cast<float*>(input.values.get()), stream};
  const KeyResults theirs(job);
  const Peer peer = cub_key_peer(theirs.job);
  Measurement result{.peers = {{peer.usage, device_time(peer.run, stream)}}};
  for (const detail::Tuning& tuning : tunings) {
    const Engine engine = detail::make_tuned_engine({}, tuning);
    const KeyResults ours(job);
    result.microseconds.push_back(device_time(warpfold_key_call(engine, ours.job), stream));
    if (task == KeyTask::kPartition) lay_out_as_cub(engine, ours.job);
    if (!have_same_results(ours.job, theirs.job)) {
      throw std::runtime_error(std::string(kKeyRows.at(static_cast<std::size_t>(task))) +
                               ": Warpfold and CUB differ");
    }
  }
  return result;
}

}  // namespace warpfold::bench
