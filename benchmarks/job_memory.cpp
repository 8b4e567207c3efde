#include "benchmarks/job_memory.h"

#include "benchmarks/cuda_support.h"

namespace warpfold::bench {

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
    if (work.by_flags) {
      std::vector<std::uint8_t> flags(work.size() + 1);
      for (const std::int32_t head : offsets) flags[head] = 1;
      job_.flags = upload(flags);
    }
  }
  const auto shifted = [&](std::int64_t count, DType type) {
    return allocate<char>((work.offset + count) * size_of(type)) + work.offset * size_of(type);
  };
  const std::int64_t items =
      work.strides == Strides::kSliced ? work.rows * work.spacing().row : work.size();
  job_.input = shifted(items, work.input);
  job_.output = shifted(job_.results(), work.output);
  fill_random(job_.input, work.input, items, 0, stream);
  if (work.task == Task::kRecurrence) {
    job_.gains = allocate<float>(items);
    fill_random(job_.gains, f32, items, 1, stream);
  }
  if (work.task == Task::kMaxWithIndex) job_.indices = allocate<std::int64_t>(items);
  if (work.task == Task::kSelect) job_.indices = allocate<std::int64_t>(1);
}

std::size_t JobMemory::least_bytes() const {
  const Workload& work = job_.workload;
  const std::size_t size = work.size();
  const std::size_t results = work.task == Task::kSelect ? size / 2 : job_.results();
  std::size_t bytes = size * size_of(work.input) + results * size_of(work.output);
  if (work.task == Task::kRecurrence) bytes += size * sizeof(float);
  if (work.task == Task::kMaxWithIndex) bytes += size * sizeof(std::int64_t);
  if (work.ragged != Ragged::kNo)
    bytes += work.by_flags ? size : (job_.segments + 1) * sizeof(std::int32_t);
  return bytes;
}

}  // namespace warpfold::bench
