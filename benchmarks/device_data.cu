#include <type_traits>

#include "benchmarks/cuda_support.h"
#include "benchmarks/serial_models.cuh"
#include "benchmarks/typed_job.cuh"

namespace warpfold::bench {
namespace {

using std::int64_t;

constexpr int kThreads = 128;
constexpr int64_t kChunk = 8192;  // items that one thread takes

// A line is a row's column. Threads that are neighbours take neighbouring columns.
struct Layout {
  int64_t lines;
  int64_t length;
  int64_t columns;
  int64_t chunks;  // in a line
  Workload::Spacing spacing;
  bool is_scan;
  bool reverse;
  const std::int32_t* offsets;
  int64_t segments;

  // Calls `visit(input place, index, result place, starts, ends)` on each of a chunk's items, in
  // the order of the scan. The last two are said of the item's segment, or else of its line.
  template <class Visitor>
  __device__ void for_each(int64_t chunk, Visitor visit) const {
    const int64_t line = chunk % lines;
    const int64_t row = line / columns;
    const int64_t first = chunk / lines * kChunk;
    int64_t segment = 0;
    for (int64_t jump = int64_t{1} << 30; offsets != nullptr && jump != 0; jump /= 2) {
      if (segment + jump < segments && offsets[segment + jump] <= first) segment += jump;
    }
    for (int64_t i = first; i < length && i < first + kChunk; ++i) {
      const int64_t index = reverse ? length - 1 - i : i;
      const int64_t place =
          spacing.first + row * spacing.row + index * spacing.step + line % columns;
      const int64_t item = (row * length + index) * columns + line % columns;
      if (offsets == nullptr) {
        visit(place, index, is_scan ? item : line, i == 0, i == length - 1);
      } else {
        while (offsets[segment + 1] <= i) ++segment;
        visit(place, index, is_scan ? item : segment, offsets[segment] == i,
              offsets[segment + 1] == i + 1);
      }
    }
  }
};

template <class Model>
struct Chunk {
  typename Model::State state;
  bool restarts;
};

unsigned blocks_for(int64_t threads) { return (threads + kThreads - 1) / kThreads; }

__device__ int64_t global_index() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }

template <class T>
__global__ void fill(T* items, int64_t count, int64_t seed) {
  if (global_index() >= count) return;
  std::uint64_t bits = global_index() + 1 + (seed << 40);
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93;
  if constexpr (std::is_integral_v<T>) {
    items[global_index()] = static_cast<T>(bits ^ bits >> 32);
  } else {
    items[global_index()] = static_cast<T>(static_cast<float>(bits >> 40) * 0x1p-24F);
  }
}

__global__ void negate_vectors(const float4* from, float4* to, int64_t count) {
  const int64_t first = global_index() + int64_t{blockIdx.x} * kThreads;
  float4 items[2];
  for (int i = 0; i < 2; ++i) {
    if (first + i * kThreads < count) items[i] = from[first + i * kThreads];
  }
  for (int i = 0; i < 2; ++i) {
    const auto [x, y, z, w] = items[i];
    if (first + i * kThreads < count) to[first + i * kThreads] = {-x, -y, -z, -w};
  }
}

template <class Model>
__global__ void total_chunks(Layout layout, Model model, Chunk<Model>* chunks) {
  if (global_index() >= layout.lines * layout.chunks) return;
  Chunk<Model> chunk{Model::nothing(), false};
  layout.for_each(global_index(), [&](int64_t place, int64_t index, int64_t, bool starts, bool) {
    if (starts) chunk = {Model::nothing(), true};
    chunk.state = Model::join(chunk.state, model.of(place, index));
  });
  chunks[global_index()] = chunk;
}

// Turns each chunk's state into the state before it.
template <class Model>
__global__ void chain_chunks(Layout layout, Chunk<Model>* chunks) {
  if (global_index() >= layout.lines) return;
  auto before = Model::nothing();
  for (int64_t step = 0; step < layout.chunks; ++step) {
    Chunk<Model>& slot = chunks[step * layout.lines + global_index()];
    const Chunk<Model> own = slot;
    slot.state = before;
    before = own.restarts ? own.state : Model::join(before, own.state);
  }
}

template <class Model>
__global__ void compare(Layout layout, Model model, const Chunk<Model>* chunks,
                        unsigned long long* wrong) {
  if (global_index() >= layout.lines * layout.chunks) return;
  auto state = chunks[global_index()].state;
  unsigned long long misses = 0;
  layout.for_each(global_index(),
                  [&](int64_t place, int64_t index, int64_t result, bool starts, bool ends) {
                    state = Model::join(starts ? Model::nothing() : state, model.of(place, index));
                    if ((layout.is_scan || ends) && !model.is_right(result, state)) ++misses;
                  });
  if (misses != 0) atomicAdd(wrong, misses);
}

template <class Model>
__global__ void compare_empty_segments(Layout layout, Model model, unsigned long long* wrong) {
  const int64_t segment = global_index();
  if (segment >= layout.segments || layout.offsets[segment] != layout.offsets[segment + 1]) return;
  if (!model.is_right(segment, Model::nothing())) atomicAdd(wrong, 1);
}

template <class Model>
std::uint64_t count_wrong(const Job& job, Model model) {
  const Workload& work = job.workload;
  const Layout layout{work.rows * work.columns,
                      work.length,
                      work.columns,
                      (work.length + kChunk - 1) / kChunk,
                      work.spacing(),
                      work.is_scan,
                      work.reverse,
                      job.offsets,
                      job.segments};
  const int64_t count = layout.lines * layout.chunks;
  const auto memory = device_bytes(16 + sizeof(Chunk<Model>) * count);
  auto* wrong = reinterpret_cast<unsigned long long*>(memory.get());
  auto* chunks = reinterpret_cast<Chunk<Model>*>(memory.get() + 16);
  check(cudaMemsetAsync(wrong, 0, sizeof(*wrong), job.stream));
  total_chunks<<<blocks_for(count), kThreads, 0, job.stream>>>(layout, model, chunks);
  chain_chunks<<<blocks_for(layout.lines), kThreads, 0, job.stream>>>(layout, chunks);
  compare<<<blocks_for(count), kThreads, 0, job.stream>>>(layout, model, chunks, wrong);
  if (job.offsets != nullptr && !work.is_scan) {
    compare_empty_segments<<<blocks_for(job.segments), kThreads, 0, job.stream>>>(layout, model,
                                                                                  wrong);
  }
  check(cudaGetLastError());
  std::uint64_t misses = 0;
  check(cudaMemcpyAsync(&misses, wrong, sizeof(misses), cudaMemcpyDeviceToHost, job.stream));
  check(cudaStreamSynchronize(job.stream));
  return misses;
}

}  // namespace

void fill_random(void* items, DType type, int64_t count, int seed, cudaStream_t stream) {
  const Job job{{"", true, 1, count, 1, type}, items, nullptr, stream};
  with_types(job, [&](auto* input, auto* /*output*/) {
    fill<<<blocks_for(count), kThreads, 0, stream>>>(input, count, seed);
  });
  check(cudaGetLastError());
}

void negate(const void* from, void* to, std::size_t bytes, cudaStream_t stream) {
  const auto count = static_cast<int64_t>(bytes / sizeof(float4));
  negate_vectors<<<blocks_for((count + 1) / 2), kThreads, 0, stream>>>(
      static_cast<const float4*>(from), static_cast<float4*>(to), count);
  check(cudaGetLastError());
}

namespace {

template <class T>
std::uint64_t count_wrong_floats(const Job& job) {
  const SumModel<T, T> arrays{static_cast<const T*>(job.input), static_cast<const T*>(job.output)};
  switch (job.workload.task) {
    case Task::kArgmax:
      return count_wrong(
          job, MaxModel<T>{{arrays.input, nullptr}, static_cast<const int64_t*>(job.output)});
    case Task::kVar: return count_wrong(job, VarModel<T>{arrays});
    case Task::kRecurrence:
      return count_wrong(job, RecurrenceModel<T>{arrays, static_cast<const T*>(job.gains)});
    default: return count_wrong(job, MaxModel<T>{arrays, job.indices});
  }
}

}  // namespace

std::uint64_t count_wrong_results(const Job& job) {
  const SumModel<float, float> floats{static_cast<const float*>(job.input),
                                      static_cast<const float*>(job.output)};
  switch (job.workload.task) {
    case Task::kLogSumExp: return count_wrong(job, LogSumExpModel{floats});
    case Task::kSelect:
      return count_wrong(job, SelectModel{floats, job.indices, job.workload.size()});
    case Task::kSum:
    case Task::kUserSum:
      return with_types(job, [&](auto* input, auto* output) {
        using Model = SumModel<std::remove_pointer_t<decltype(input)>,
                               std::remove_pointer_t<decltype(output)>>;
        return count_wrong(job, Model{input, output});
      });
    default:
      return job.workload.input == bf16 ? count_wrong_floats<__nv_bfloat16>(job)
                                        : count_wrong_floats<float>(job);
  }
}

}  // namespace warpfold::bench
