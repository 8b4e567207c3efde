// Has L2 load the input ahead of the tiles, which keeps DRAM busy while they wait for each other.
// Without the bulk copy engine it gained nothing, so there it does nothing. One thread calls these.
#pragma once

#include "kernels/call.cuh"
#include "tile/staging.cuh"

namespace warpfold::device {

// Asks for whole vectors inside the array. A `first` that has wrapped below 0 lies past its end.
template <class T>
WF_DEVICE void prefetch(const T* array, u64 size, u64 first, u32 count) {
  if constexpr (kHasBulkCopy) {
    if (first >= size) return;
    const Run run(array + first, items_before(size, first, count) * sizeof(T));
    if (run.body != 0)
      bulk_prefetch(reinterpret_cast<const u8*>(array + first) + run.head, run.body);
  }
}

template <class Spec>
WF_DEVICE void prefetch_inputs(const Call<Spec>& call, u64 first, u32 count) {
  for_each(typename Spec::Inputs{}, [&](auto array) {
    using Array = decltype(array);
    if constexpr (Array::kDense) {
      prefetch(call.template data<Array>(), call.arguments.size, first, count);
    }
  });
}

// A warp's share of the first two distances of input. Asked for before tickets are drawn, it
// arrives before the rest of the first wave, so early tiles finish while later ones still load.
template <class Spec>
WF_DEVICE void prefetch_start(const Call<Spec>& call, u32 span_items) {
  const u64 at = (static_cast<u64>(block_index()) * kWarps + warp_index()) * span_items;
  if (at / 2 >= call.arguments.prefetch_distance) return;
  prefetch_inputs(call, Spec::kReverse ? call.arguments.size - at - span_items : at, span_items);
}

// As many items as these, a fixed distance ahead of them.
template <class Spec>
WF_DEVICE void prefetch_ahead_of(const Call<Spec>& call, u64 first, u32 count) {
  const u32 distance = call.arguments.prefetch_distance;
  if (distance != 0)
    prefetch_inputs(call, Spec::kReverse ? first - distance : first + distance, count);
}

}  // namespace warpfold::device
