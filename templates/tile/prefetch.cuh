// Has L2 load an input before the tiles that need it.
#pragma once

#include "thread/thread.cuh"

namespace warpfold::device {

// A warp asks for whole vectors inside the array. A `first` that has wrapped below 0 lies past its
// end.
template <bool Compact = true, class T>
WF_DEVICE void prefetch(const T* array, u64 size, u64 first, u32 count) {
  if (!Compact || first >= size || (kHasBulkCopy && lane_index() != 0)) return;
  const auto* start = reinterpret_cast<const u8*>(array + first);
  const u32 bytes = static_cast<u32>(smaller<u64>(size - first, count) * sizeof(T));
  if constexpr (kHasBulkCopy) {
    const u32 head = (0 - misalignment(start)) % kVectorBytes;
    if (bytes >= 2 * kVectorBytes)
      bulk_prefetch(start + head, (bytes - head) & ~(kVectorBytes - 1));
  } else {
    constexpr u32 kLineBytes = 128;
    WF_UNROLL(1)
    for (u32 byte = lane_index() * kLineBytes; byte < bytes; byte += kWarpSize * kLineBytes) {
      prefetch_line(start + byte);
    }
  }
}

}  // namespace warpfold::device
