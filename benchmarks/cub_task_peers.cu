// CUB on ragged segments, and on tasks other than a sum. Where CUB has no such algorithm it is
// given an operator like Warpfold's, so that it too makes one pass.
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/tabulate_output_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#if CUB_VERSION >= 300500
#include <cub/device/device_segmented_scan.cuh>
#endif

#include "benchmarks/cub_support.cuh"

namespace warpfold::bench {
namespace {

// Each of these makes a State of the item at a place, joins two, and writes one.
struct Arrays {
  const float* input;
  float* output;
  const float* gains;
  std::int64_t* indices;
};

struct Variance : Arrays {
  using State = float3;  // the count, the mean, and the squared distances from it
  __device__ State load(int i) const { return {1, input[i], 0}; }
  __device__ static State join(State l, State r) {
    const float count = l.x + r.x;
    const float gap = r.y - l.y;
    const float step = gap * __fdividef(r.x, fmaxf(count, 1));
    return {count, l.y + step, l.z + r.z + gap * step * l.x};
  }
  __device__ void store(int i, State state) const { output[i] = state.z / state.x; }
};

struct LogSumExp : Arrays {
  using State = float2;  // the peak, and the sum of exp(x - peak)
  __device__ State load(int i) const { return {input[i], 1}; }
  __device__ static State join(State l, State r) {
    const float scale = l.x == r.x ? 1 : __expf(-fabsf(l.x - r.x));
    return l.x > r.x ? State{l.x, l.y + r.y * scale} : State{r.x, r.y + l.y * scale};
  }
  __device__ void store(int i, State state) const { output[i] = state.x + __logf(state.y); }
};

struct MaxWithIndex : Arrays {
  struct alignas(8) State {
    float value;
    int index;
  };
  __device__ State load(int i) const { return {input[i], i}; }
  __device__ static State join(State l, State r) { return r.value > l.value ? r : l; }
  __device__ void store(int i, State state) const {
    output[i] = state.value;
    indices[i] = state.index;
  }
};

struct Recurrence : Arrays {
  using State = float2;
  // A gain of 0 at the start of a row makes one flat scan of all the rows.
  __device__ State load(int i) const { return {(i & (length - 1)) == 0 ? 0 : gains[i], input[i]}; }
  __device__ static State join(State l, State r) { return {l.x * r.x, r.x * l.y + r.y}; }
  __device__ void store(int i, State state) const { output[i] = state.y; }

  int length;  // a power of two
};

template <class Fused>
struct Load {
  Fused fused;
  __device__ typename Fused::State operator()(int i) const { return fused.load(i); }
};

template <class Fused>
struct Store {
  Fused fused;
  __device__ void operator()(std::ptrdiff_t i, typename Fused::State state) const {
    fused.store(i, state);
  }
};

template <class Fused, class State = typename Fused::State>
struct Join {
  __device__ State operator()(State l, State r) const { return Fused::join(l, r); }
};

// CUB's look-back is several times faster with a state that is one integer.
template <class Fused>
struct InOneWord {
  using State = std::uint64_t;
  using Inner = typename Fused::State;
  template <class To, class From>
  __device__ static To recast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof(To));
    return to;
  }
  __device__ State load(int i) const { return recast<State>(fused.load(i)); }
  __device__ static State join(State l, State r) {
    return recast<State>(Fused::join(recast<Inner>(l), recast<Inner>(r)));
  }
  __device__ void store(int i, State state) const { fused.store(i, recast<Inner>(state)); }

  Fused fused;
};

template <class Inner, class Fused = InOneWord<Inner>>
Peer fused_scan(const Job& job, Inner inner) {
  const Fused fused{inner};
  return make_peer("DeviceScan", [=](void* storage, std::size_t& bytes) {
    check(cub::DeviceScan::InclusiveScan(
        storage, bytes,
        thrust::make_transform_iterator(thrust::make_counting_iterator(0), Load<Fused>{fused}),
        thrust::make_tabulate_output_iterator(Store<Fused>{fused}), Join<Fused>{},
        static_cast<int>(job.workload.size()), job.stream));
  });
}

// A reduce reads fastest from a plain pointer, so the state is made by a transform.
template <class Fused>
struct FromValue {
  __device__ typename Fused::State operator()(float x) const { return Fused{{&x}}.load(0); }
};

template <class Fused>
Peer fused_reduce(const Job& job, Fused fused, typename Fused::State identity) {
  return make_peer("DeviceReduce", [=](void* storage, std::size_t& bytes) {
    check(cub::DeviceReduce::TransformReduce(
        storage, bytes, fused.input, thrust::make_tabulate_output_iterator(Store<Fused>{fused}),
        static_cast<int>(job.workload.size()), Join<Fused>{}, FromValue<Fused>{}, identity,
        job.stream));
  });
}

struct IsLow {
  __device__ bool operator()(float x) const { return x < 0.5F; }
};

Peer segmented_sum(const Job& job, Arrays arrays) {
  return make_peer("DeviceSegmentedReduce", [=](void* storage, std::size_t& bytes) {
    check(cub::DeviceSegmentedReduce::Sum(storage, bytes, arrays.input, arrays.output, job.segments,
                                          job.offsets, job.offsets + 1, job.stream));
  });
}

// The keys are made beforehand, and that is not timed.
Peer scan_by_key(const Job& job, Arrays arrays, int size) {
  const auto memory = device_bytes(sizeof(int) * size);
  const auto items = thrust::make_counting_iterator(0);
  thrust::upper_bound(thrust::cuda::par.on(job.stream), job.offsets, job.offsets + job.segments,
                      items, items + size, reinterpret_cast<int*>(memory.get()));
  return make_peer("DeviceScan by key", [=](void* storage, std::size_t& bytes) {
    check(cub::DeviceScan::InclusiveSumByKey(storage, bytes, reinterpret_cast<int*>(memory.get()),
                                             arrays.input, arrays.output, size,
                                             cuda::std::equal_to<>{}, job.stream));
  });
}

std::vector<Peer> ragged_peers(const Job& job, Arrays arrays, int size) {
  const bool is_scan = job.workload.is_scan;
  std::vector<Peer> peers{is_scan ? scan_by_key(job, arrays, size) : segmented_sum(job, arrays)};
#if CUB_VERSION >= 300500
  if (is_scan) {
    peers.push_back(make_peer("DeviceSegmentedScan", [=](void* storage, std::size_t& bytes) {
      check(cub::DeviceSegmentedScan::InclusiveSegmentedSum(
          storage, bytes, arrays.input, arrays.output, job.offsets, job.offsets + 1, job.segments,
          job.stream));
    }));
  } else {
    // Only this layer takes the hint.
    const auto hinted = [=](void* storage, std::size_t& bytes) {
      check(cub::detail::segmented_reduce::dispatch<float, int>(
          storage, bytes, arrays.input, arrays.output, job.segments, job.offsets, job.offsets + 1,
          cuda::std::plus<>{}, 0.0F, job.longest_segment, job.stream));
    };
    peers.push_back(make_peer("DeviceSegmentedReduce, told the longest", hinted));
  }
#endif
  return peers;
}

}  // namespace

std::vector<Peer> cub_task_peers(const Job& job) {
  const Workload& work = job.workload;
  const Arrays arrays{static_cast<const float*>(job.input), static_cast<float*>(job.output),
                      static_cast<const float*>(job.gains), job.indices};
  const int size = static_cast<int>(work.size());
  switch (work.task) {
    case Task::kVar: return {fused_reduce(job, Variance{arrays}, {})};
    case Task::kLogSumExp:
      return {work.is_scan ? fused_scan(job, LogSumExp{arrays})
                           : fused_reduce(job, LogSumExp{arrays}, {-INFINITY, 0})};
    case Task::kMaxWithIndex: return {fused_scan(job, MaxWithIndex{arrays})};
    case Task::kRecurrence:
      return {fused_scan(job, Recurrence{arrays, static_cast<int>(work.length)})};
    case Task::kArgmax:
      return {
          make_peer("DeviceReduce", [=, best = device_bytes(4)](void* storage, std::size_t& bytes) {
            check(cub::DeviceReduce::ArgMax(
                storage, bytes, arrays.input, reinterpret_cast<float*>(best.get()),
                static_cast<std::int64_t*>(job.output), size, job.stream));
          })};
    case Task::kSelect:
      return {make_peer("DeviceSelect", [=](void* storage, std::size_t& bytes) {
        check(cub::DeviceSelect::If(storage, bytes, arrays.input, arrays.output, job.indices, size,
                                    IsLow{}, job.stream));
      })};
    default: return ragged_peers(job, arrays, size);
  }
}

}  // namespace warpfold::bench
