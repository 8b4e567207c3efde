// The built-in operators as their gradients need them. engine/compose/ says in which scans and
// reduces. Here g is the gradient of an output y.
#pragma once

#include "convert.cuh"
#include "scaled.cuh"

namespace warpfold::device {

template <class Result, class Value>
WF_DEVICE void put(Result& result, Value value) {
  result = convert<Result>(value);
}

template <class Mean>
struct Counting : Mean {
  template <class T>
  WF_DEVICE void finish(const typename Mean::State& state, T& count) const {
    count = state.count;
  }
};

// An item's gradient is g * scale * (x - mean - low).
template <class Variance>
struct Centring : Variance {
  template <class T>
  WF_DEVICE void finish(const typename Variance::State& state, T& mean, T& low, T& scale) const {
    mean = state.mean;
    low = state.low;
    scale = 2 / fmax(state.count - this->parameter0, T(0));
  }
};

// exp(x - y) is share * exp(x - peak).
template <class LogSumExp>
struct Peaks : LogSumExp {
  template <class T>
  WF_DEVICE void finish(const typename LogSumExp::State& state, T& peak, T& share) const {
    peak = state.peak;
    share = state.peak == highest<T>() ? T(1) : 1 / (1 + state.rest);
  }
};

// The same for each item, with g in the share.
template <class LogSumExp, class State = typename LogSumExp::State, class T = decltype(State::peak)>
struct Weighing : LogSumExp {
  template <class X, class G>
  [[nodiscard]] WF_DEVICE State load(i64 index, X x, G /*g*/) const {
    return LogSumExp::load(index, convert<T>(x));
  }

  template <class X, class G, class Peak>
  WF_DEVICE void store(const State& state, i64 /*index*/, X /*x*/, G g, T& weight,
                       Peak& peak) const {
    weight = state.peak == highest<T>() ? convert<T>(g) : convert<T>(g) / (1 + state.rest);
    put(peak, state.peak);
  }
};

// A product in which a zero outweighs an infinity, and whose results keep their exponents.
template <class Product, class State = typename Product::State,
          class T = decltype(Product::Fields::x)>
struct WideProduct : Product {
  [[nodiscard]] WF_DEVICE Scaled<T> number_of(const State& state) const {
    return {this->opened(state).x, this->opened(state).exponent};
  }

  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    const Scaled<T> product = times(number_of(l), number_of(r));
    return this->closed({product.mantissa, product.exponent});
  }

  template <class X>
  WF_DEVICE void store(const State& state, i64 /*index*/, X /*x*/, T& mantissa,
                       i32& exponent) const {
    mantissa = number_of(state).mantissa;
    exponent = number_of(state).exponent;
  }
};

// In a reverse, exclusive scan from g. `before` * 2^`shift` is the product of all before the item.
template <class Product, class State = typename Product::State,
          class T = decltype(Product::Fields::x)>
struct ProductAdjoint : WideProduct<Product> {
  template <class X>
  [[nodiscard]] WF_DEVICE auto raw_load(i64 index, X x, T /*before*/, i32 /*shift*/) const {
    return Product::raw_load(index, convert<T>(x));
  }

  template <class X>
  [[nodiscard]] WF_DEVICE State load(i64 index, X x, T /*before*/, i32 /*shift*/) const {
    return Product::load(index, convert<T>(x));
  }

  template <class X, class Result>
  WF_DEVICE void store(const State& state, i64 /*index*/, X /*x*/, T before, i32 shift,
                       Result& dx) const {
    const Scaled<T> after = this->number_of(state);
    put(dx,
        times(Scaled<T>::of(before, shift), Scaled<T>::of(after.mantissa, after.exponent)).value());
  }
};

}  // namespace warpfold::device
