// A product of floats, whose state is `x` * 2^`exponent`.
//
// A shortcut takes a piece in cheaper arithmetic than its operator's `combine`, and says whether
// that was sound. If not, kernels/serial_work.cuh takes the piece again with `combine`. `Fields` is
// the state as the operator's text sees it, and an item is what that text loads.
#pragma once

#include "scaled.cuh"

namespace warpfold::device {

template <class Fields, class T = decltype(Fields::x)>
class ProductShortcut {
  struct Run;

 public:
  static WF_CONSTANT bool kScans = true;

  WF_DEVICE static Fields normalised(const Fields& item) {
    const auto number = Scaled<T>::of(item.x, item.exponent);
    return {number.mantissa, number.exponent};
  }

  // As `combine`, for a chain of up to a warp's states that is normalised at its end.
  WF_DEVICE static Fields chained(const Fields& l, const Fields& r) {
    return {multiply(l.x, r.x), clamped(l.exponent + r.exponent, -kMostExponent, kMostExponent)};
  }

  template <class Items>
  WF_DEVICE static bool fold(Fields& total, const Items& items) {
    const Run run = run_through(items);
    total = normalised({run.value, -kHeadroom});
    return run.is_sound;
  }

  // It multiplies the same mantissas in the same order as `combine`, and so gives the same bits.
  template <class Op, class Prefix>
  class Scan {
   public:
    WF_DEVICE Scan(const Op& op, const Prefix& prefix) : op_(op), prefix_(prefix) {
      const i64 sum = prefix.lifted(i64{-kHeadroom}, [&](const auto& level, i64 exponent) {
        return exponent + op.opened(level).exponent;
      });
      exponent_ = static_cast<i32>(clamped<i64>(sum, -kMostExponent, kMostExponent));
    }

    template <class Items>
    [[nodiscard]] WF_DEVICE bool is_sound(const Items& items) const {
      return run_through(items).is_sound;
    }

    // The state before the piece, in the form that `finished` gives.
    template <class State>
    [[nodiscard]] WF_DEVICE State start(const State& exact) const {
      return exact;
    }

    template <class... Items>
    WF_DEVICE T take(i64 index, Items... items) {
      run_.take(op_.raw_load(index, items...));
      return prefix_.near.lifted(run_.value, *this);
    }

    template <class State>
    WF_DEVICE T operator()(const State& level, T value) const {
      return multiply(op_.opened(level).x, value);
    }

    [[nodiscard]] WF_DEVICE auto finished(T value) const {
      return op_.closed({(*this)(prefix_.outermost, value), exponent_});
    }

   private:
    const Op& op_;
    const Prefix& prefix_;
    Run run_;
    i32 exponent_;
  };

 private:
  using Format = FloatFormat<T>;

  // A run starts high, since most products fall. Its bounds leave room for the levels' mantissas.
  static WF_CONSTANT i32 kHeadroom = Format::kBias * 5 / 8;
  static WF_CONSTANT i32 kBound = Format::kBias - 32;

  struct Run {
    WF_DEVICE void take(const Fields& item) {
      const T next = value * item.x;
      const bool is_exact_zero = (value == T(0)) | (item.x == T(0));
      is_sound &= (item.exponent == 0) & (magnitude(next) <= Format::power(kBound)) &
                  (is_exact_zero | (magnitude(next) >= Format::power(-kBound)));
      value = next;
    }

    T value = Format::power(kHeadroom);
    bool is_sound = true;
  };

  template <class Items>
  WF_DEVICE static Run run_through(const Items& items) {
    Run run;
    items.for_each([&](const Fields& item) { run.take(item); });
    return run;
  }
};

}  // namespace warpfold::device
