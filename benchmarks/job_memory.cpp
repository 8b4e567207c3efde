#include "benchmarks/job_memory.h"

#include <algorithm>

#include "benchmarks/cuda_support.h"

namespace warpfold::bench {
namespace {

constexpr std::size_t kOutgrowsL2 = 128 << 20;

// As PyTorch's allocator aligns them.
std::size_t padded(std::size_t bytes) { return (bytes + 511) / 512 * 512; }

}  // namespace

template <class T>
T* JobMemory::allocate(std::size_t count) {
  return reinterpret_cast<T*>(arrays_.emplace_back(device_bytes(count * sizeof(T))).get());
}

template <class T>
T* JobMemory::upload(const std::vector<T>& values) {
  T* array = allocate<T>(values.size());
  check(cudaMemcpyAsync(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice,
                        job_.stream));
  check(cudaStreamSynchronize(job_.stream));
  return array;
}

JobMemory::JobMemory(const Workload& work, cudaStream_t stream)
    : job_{work, nullptr, nullptr, stream} {
  if (work.ragged != Ragged::kNo) {
    const std::vector<std::int32_t> offsets = ragged_offsets(work);
    job_.offsets = upload(offsets);
    job_.segments = std::ssize(offsets) - 1;
    for (std::size_t i = 1; i < offsets.size(); ++i) {
      job_.longest_segment =
          std::max<std::int64_t>(job_.longest_segment, offsets[i] - offsets[i - 1]);
    }
    if (work.by_flags) {
      std::vector<std::uint8_t> flags(work.size() + 1);
      for (const std::int32_t head : offsets) flags[head] = 1;
      job_.flags = upload(flags);
    }
  }
  const std::int64_t items =
      work.strides == Strides::kSliced ? work.rows * work.spacing().row : work.size();
  input_pitch_ = padded(items * size_of(work.input));
  output_pitch_ = padded(job_.results() * size_of(work.output));
  if (work.method == Method::kInGraph) {
    copies_ = std::max<std::size_t>(kOutgrowsL2 / least_bytes() + 1, 4);
    floor_ = allocate<char>(2 * copies_ * padded(least_bytes() / 2));
  }
  const auto shifted = [&](std::size_t pitch, DType type) {
    const std::size_t shift = work.offset * size_of(type);
    return allocate<char>(shift + copies_ * pitch) + shift;
  };
  job_.input = shifted(input_pitch_, work.input);
  job_.output = shifted(output_pitch_, work.output);
  const auto all_items = static_cast<std::int64_t>(copies_ * input_pitch_ / size_of(work.input));
  fill_random(job_.input, work.input, all_items, 0, stream);
  if (work.task == Task::kRecurrence) {
    job_.gains = allocate<char>(input_pitch_);
    fill_random(job_.gains, work.input, items, 1, stream);
  }
  if (work.task == Task::kMaxWithIndex) job_.indices = allocate<std::int64_t>(items);
  if (work.task == Task::kSelect) job_.indices = allocate<std::int64_t>(1);
}

Job JobMemory::job(std::size_t copy) const {
  Job job = job_;
  job.input = static_cast<char*>(job.input) + copy * input_pitch_;
  job.output = static_cast<char*>(job.output) + copy * output_pitch_;
  return job;
}

void JobMemory::run_floor(std::size_t copy) const {
  const std::size_t bytes = least_bytes() / 2;
  char* from = floor_ + 2 * copy * padded(bytes);
  negate(from, from + padded(bytes), bytes, job_.stream);
}

std::size_t JobMemory::least_bytes() const {
  const Workload& work = job_.workload;
  const std::size_t size = work.size();
  const std::size_t results = work.task == Task::kSelect ? size / 2 : job_.results();
  std::size_t bytes = size * size_of(work.input) + results * size_of(work.output);
  if (work.task == Task::kRecurrence) bytes += size * size_of(work.input);
  if (work.task == Task::kMaxWithIndex) bytes += size * sizeof(std::int64_t);
  if (work.ragged != Ragged::kNo)
    bytes += work.by_flags ? size : (job_.segments + 1) * sizeof(std::int32_t);
  return bytes;
}

}  // namespace warpfold::bench
