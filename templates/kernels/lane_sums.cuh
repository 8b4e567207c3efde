// Sums each number of an item over the lanes of a warp, in a fixed order.
#pragma once

#include "warp.cuh"

namespace warpfold::device {

template <class T>
WF_DEVICE auto real_part_of(const T& item) {
  if constexpr (kIsSmall<T>) {
    return real_part_of(item[0]);
  } else if constexpr (kIsComplex<T>) {
    return item.re;
  } else {
    return item;
  }
}

// At each level a lane keeps half of its numbers and hands over the others, so `Count` of them take
// about as many shuffles. Lane n ends with the sum of number n / (32 / Count).
template <u32 Count, u32 Distance = kWarpSize / 2, class Real>
WF_DEVICE Real halved_sums(const Small<Real, Count>& numbers) {
  if constexpr (Distance == 0) {
    return numbers[0];
  } else {
    constexpr u32 kKept = (Count + 1) / 2;
    const bool is_upper = (lane_index() & Distance) != 0;
    Small<Real, kKept> kept;
    for_each_element<Small<Real, kKept>>([&](u32 i) {
      const Real low = numbers[i];
      const Real high = numbers[i + Count / 2];
      kept[i] = (is_upper ? high : low) + shuffle(is_upper ? low : high, lane_index() ^ Distance);
    });
    return halved_sums<kKept, Distance / 2>(kept);
  }
}

// Every lane calls it with the same `place`. One that does not count gives zeros.
template <u32 First = 0, class T>
WF_DEVICE void write_lane_sums(T* place, const T& item, bool counts) {
  using Real = decltype(real_part_of(item));
  constexpr u32 kAll = sizeof(T) / sizeof(Real);  // NOLINT(bugprone-sizeof-expression)
  constexpr u32 kLeft = kAll - First;
  constexpr u32 kCount = kLeft > 16 ? 32 : kLeft > 8 ? 16 : kLeft > 4 ? 8 : kLeft > 2 ? 4 : kLeft;
  const auto all = bit_cast<Small<Real, kAll>>(item);
  Small<Real, kCount> numbers;
  for_each_element<Small<Real, kCount>>([&](u32 i) {
    numbers[i] = counts && i < kLeft ? all[smaller(First + i, kAll - 1)] : Real(0);
  });
  const Real sum = halved_sums(numbers);
  const u32 number = lane_index() / (kWarpSize / kCount);
  if (lane_index() % (kWarpSize / kCount) == 0 && number < kLeft) {
    reinterpret_cast<Real*>(place)[First + number] = sum;
  }
  if constexpr (kLeft > kCount) write_lane_sums<First + kCount>(place, item, counts);
}

}  // namespace warpfold::device
