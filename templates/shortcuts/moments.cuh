// A piece's count, mean and squared distances from it, in two passes with no division in them.
// product.cuh says what a shortcut is.
#pragma once

#include "arithmetic.cuh"

namespace warpfold::device {

template <class Fields, class T = decltype(Fields::mean)>
struct MomentsShortcut {
  static WF_CONSTANT bool kScans = false;

  WF_DEVICE static Fields normalised(const Fields& item) { return item; }

  template <class Items>
  WF_DEVICE static bool fold(Fields& total, const Items& piece) {
    const u32 count = piece.count();
    if (count == 0) return true;
    const auto items = static_cast<T>(count);
    bool is_sound = true;
    T first = 0;
    T sum = 0;
    piece.for_each([&](const Fields& item) { first = item.mean; }, 1);
    piece.for_each([&](const Fields& item) {
      is_sound &= item.count == 1;
      sum += item.mean - first;
    });
    const T mean = first + sum / items;
    T left_over = 0;
    T squares = 0;
    T farthest = 0;
    piece.for_each([&](const Fields& item) {
      const T distance = item.mean - mean;
      left_over += distance;
      squares = fma(distance, distance, squares);
      farthest = fmax(farthest, fabs(distance));
    });
    // A wider field keeps squares that underflow here.
    if constexpr (sizeof(total.squares) > sizeof(T))
      is_sound &= farthest == 0 || farthest > 0x1p-40F;
    const T low = left_over / items;
    total = {items, mean, low, fmax(fma(-low, left_over, squares), T(0))};
    return is_sound & (squares < highest<T>());
  }
};

}  // namespace warpfold::device
