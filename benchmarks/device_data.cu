#include <type_traits>

#include "benchmarks/cuda_support.h"
#include "benchmarks/typed_job.cuh"

namespace warpfold::bench {
namespace {

constexpr int kThreads = 128;
constexpr std::int64_t kChunk = 8192;  // items that one thread sums

template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

struct Layout {
  std::int64_t rows;
  std::int64_t length;
  std::int64_t chunks;  // in a row
  bool is_scan;
  bool reverse;

  // Calls `visit` with the place of each of a chunk's items, in the order of the scan.
  template <class Visitor>
  __device__ void for_each(std::int64_t chunk, Visitor visit) const {
    const std::int64_t row_start = chunk / chunks * length;
    const std::int64_t first = chunk % chunks * kChunk;
    for (std::int64_t i = first; i < length && i < first + kChunk; ++i) {
      visit(row_start + (reverse ? length - 1 - i : i));
    }
  }
};

unsigned blocks_for(std::int64_t threads) { return (threads + kThreads - 1) / kThreads; }

__device__ std::int64_t global_index() { return std::int64_t{blockIdx.x} * kThreads + threadIdx.x; }

template <class T>
__global__ void fill(T* items, std::int64_t count) {
  if (global_index() >= count) return;
  std::uint64_t bits = global_index() + 1;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93;
  if constexpr (std::is_integral_v<T>) {
    items[global_index()] = static_cast<T>(bits ^ bits >> 32);
  } else {
    items[global_index()] = static_cast<T>(static_cast<float>(bits >> 40) * 0x1p-24F);
  }
}

template <class T>
__device__ bool matches(T got, Wide<T> expected) {
  if constexpr (std::is_integral_v<T>) {
    return got == static_cast<T>(expected);
  } else {
    return fabs(static_cast<double>(got) - expected) <= (sizeof(T) == 2 ? 4.1e-3 : 5e-5) * expected;
  }
}

template <class In>
__global__ void sum_chunks(Layout layout, const In* input, Wide<In>* totals) {
  if (global_index() >= layout.rows * layout.chunks) return;
  Wide<In> total = 0;
  layout.for_each(global_index(),
                  [&](std::int64_t i) { total += static_cast<Wide<In>>(input[i]); });
  totals[global_index()] = total;
}

// Turns each chunk's total into the total of the chunks before it.
template <class Sum>
__global__ void chain_chunks(Layout layout, Sum* totals) {
  if (global_index() >= layout.rows) return;
  Sum before = 0;
  for (std::int64_t chunk = 0; chunk < layout.chunks; ++chunk) {
    Sum& slot = totals[global_index() * layout.chunks + chunk];
    const Sum total = slot;
    slot = before;
    before += total;
  }
}

template <class In, class Out>
__global__ void compare(Layout layout, const In* input, const Out* output, const Wide<In>* before,
                        unsigned long long* wrong) {
  const std::int64_t chunk = global_index();
  if (chunk >= layout.rows * layout.chunks) return;
  Wide<In> total = before[chunk];
  unsigned long long misses = 0;
  layout.for_each(chunk, [&](std::int64_t i) {
    total += static_cast<Wide<In>>(input[i]);
    if (layout.is_scan && !matches(output[i], total)) ++misses;
  });
  const bool ends_row = chunk % layout.chunks == layout.chunks - 1;
  if (!layout.is_scan && ends_row && !matches(output[chunk / layout.chunks], total)) ++misses;
  if (misses != 0) atomicAdd(wrong, misses);
}

}  // namespace

void fill_random(const Job& job) {
  const std::int64_t count = job.workload.size();
  with_types(job, [&](auto* input, auto* /*output*/) {
    fill<<<blocks_for(count), kThreads, 0, job.stream>>>(input, count);
  });
  check(cudaGetLastError());
}

std::uint64_t count_wrong_results(const Job& job) {
  const Workload& work = job.workload;
  const Layout layout{work.rows, work.length, (work.length + kChunk - 1) / kChunk, work.is_scan,
                      work.reverse};
  const std::int64_t chunks = layout.rows * layout.chunks;
  const auto memory = device_bytes(8 * (chunks + 1));
  auto* wrong = reinterpret_cast<unsigned long long*>(memory.get());
  check(cudaMemsetAsync(wrong, 0, sizeof(*wrong), job.stream));
  with_types(job, [&](auto* input, auto* output) {
    auto* totals = reinterpret_cast<Wide<std::remove_pointer_t<decltype(input)>>*>(wrong + 1);
    sum_chunks<<<blocks_for(chunks), kThreads, 0, job.stream>>>(layout, input, totals);
    chain_chunks<<<blocks_for(layout.rows), kThreads, 0, job.stream>>>(layout, totals);
    compare<<<blocks_for(chunks), kThreads, 0, job.stream>>>(layout, input, output, totals, wrong);
  });
  check(cudaGetLastError());
  std::uint64_t count = 0;
  check(cudaMemcpyAsync(&count, wrong, sizeof(count), cudaMemcpyDeviceToHost, job.stream));
  check(cudaStreamSynchronize(job.stream));
  return count;
}

}  // namespace warpfold::bench
