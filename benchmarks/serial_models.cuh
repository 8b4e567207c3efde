// What each task should give, in f64 or exact integers.
//
// A model has a State, which `of(place, index)` makes of an item and `join` combines. `is_right`
// says whether the result at a place is what a state calls for.
#pragma once

#include <cstdint>
#include <type_traits>

namespace warpfold::bench {

template <class T>
__device__ bool is_close(T got, double expected) {
  return fabs(static_cast<double>(got) - expected) <=
         (sizeof(T) == 2 ? 4.1e-3 : 5e-5) * expected + 1e-15;
}

template <class In, class Out>
struct SumModel {
  using State = std::conditional_t<std::is_integral_v<In>, std::uint64_t, double>;
  __device__ static State nothing() { return 0; }
  __device__ static State join(State l, State r) { return l + r; }
  __device__ State of(std::int64_t place, std::int64_t) const {
    return static_cast<State>(input[place]);
  }
  __device__ bool is_right(std::int64_t place, State total) const {
    if constexpr (std::is_integral_v<Out>) {
      return output[place] == static_cast<Out>(total);
    } else {
      return is_close(output[place], total);
    }
  }

  const In* input;
  const Out* output;
};

// The items lie in [0, 1), so plain formulas are accurate in f64.
struct LogSumExpModel : SumModel<float, float> {
  __device__ State of(std::int64_t place, std::int64_t) const { return exp(double{input[place]}); }
  __device__ bool is_right(std::int64_t place, State total) const {
    return fabs(output[place] - log(total)) <= 5e-5;
  }
};

template <class T>
struct VarModel : SumModel<T, T> {
  using State = double3;  // the sums of 1, x and x^2
  __device__ static State nothing() { return {}; }
  __device__ static State join(State l, State r) { return {l.x + r.x, l.y + r.y, l.z + r.z}; }
  __device__ State of(std::int64_t place, std::int64_t) const {
    const double x = static_cast<float>(this->input[place]);
    return {1, x, x * x};
  }
  __device__ bool is_right(std::int64_t place, State sums) const {
    return is_close(this->output[place], (sums.z - sums.y * sums.y / sums.x) / sums.x);
  }
};

template <class T>
struct RecurrenceModel : SumModel<T, T> {
  using State = double2;
  __device__ static State nothing() { return {1, 0}; }
  __device__ static State join(State l, State r) { return {l.x * r.x, r.x * l.y + r.y}; }
  __device__ State of(std::int64_t place, std::int64_t) const {
    return {static_cast<float>(gains[place]), static_cast<float>(this->input[place])};
  }
  __device__ bool is_right(std::int64_t place, State map) const {
    return is_close(this->output[place], map.y);
  }

  const T* gains;
};

// `output` is null for an argmax, and `indices` for a max.
template <class T>
struct MaxModel : SumModel<T, T> {
  struct State {
    float value;
    std::int64_t index;
  };
  __device__ static State nothing() { return {-1, -1}; }
  __device__ static State join(State l, State r) { return r.value > l.value ? r : l; }
  __device__ State of(std::int64_t place, std::int64_t index) const {
    return {static_cast<float>(this->input[place]), index};
  }
  __device__ bool is_right(std::int64_t place, State best) const {
    return (indices == nullptr || indices[place] == best.index) &&
           (this->output == nullptr || static_cast<float>(this->output[place]) == best.value);
  }

  const std::int64_t* indices;
};

// Checked as a scan that counts the items kept.
struct SelectModel : SumModel<float, float> {
  __device__ State of(std::int64_t place, std::int64_t) const { return input[place] < 0.5F; }
  __device__ bool is_right(std::int64_t place, State kept) const {
    const auto so_far = static_cast<std::int64_t>(kept);
    return (input[place] >= 0.5F || output[so_far - 1] == input[place]) &&
           (place != size - 1 || *count == so_far);
  }

  const std::int64_t* count;
  std::int64_t size;
};

}  // namespace warpfold::bench
