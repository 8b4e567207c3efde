// Has L2 load the input ahead of the tiles, which keeps DRAM busy while they wait for each other.
// Without the bulk copy engine it gained nothing, so there it does nothing. One thread calls these.
#pragma once

#include "kernels/call.cuh"

namespace warpfold::device {

// Asks for whole vectors inside the array. A `first` that has wrapped below 0 lies past its end.
template <bool Dense = true, class T>
WF_DEVICE void prefetch(const T* array, u64 size, u64 first, u32 count) {
  if constexpr (kHasBulkCopy && Dense) {
    if (first >= size) return;
    const auto* start = reinterpret_cast<const u8*>(array + first);
    const u32 head = (0 - misalignment(start)) % kVectorBytes;
    const u32 bytes = static_cast<u32>(smaller<u64>(size - first, count) * sizeof(T));
    if (bytes >= 2 * kVectorBytes)
      bulk_prefetch(start + head, (bytes - head) & ~(kVectorBytes - 1));
  }
}

// A warp's share of the first two distances of input. Asked for before tickets are drawn, it
// arrives before the rest of the first wave, so early tiles finish while later ones still load.
template <class Spec, class... In>
WF_DEVICE void prefetch_start(const Call<Spec>& call, List<In...> /*inputs*/, u32 count) {
  const u64 size = call.arguments.size;
  const u64 at = (static_cast<u64>(block_index()) * kWarps + warp_index()) * count;
  if (at / 2 >= call.arguments.prefetch_distance) return;
  const u64 first = Spec::kReverse ? size - at - count : at;
  (prefetch<In::kStreams>(call.template data<In>(), size, first, count), ...);
}

// As many items as these, a fixed distance ahead of them.
template <class Spec, class... In>
WF_DEVICE void prefetch_ahead_of(const Call<Spec>& call, List<In...> /*inputs*/, u64 first,
                                 u32 count) {
  const u32 distance = call.arguments.prefetch_distance;
  if (distance == 0) return;
  first = Spec::kReverse ? first - distance : first + distance;
  (prefetch<In::kStreams>(call.template data<In>(), call.arguments.size, first, count), ...);
}

}  // namespace warpfold::device
