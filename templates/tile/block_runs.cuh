// A block moves runs of items between global and shared memory, where each is as misaligned as in
// the other. So all but their ends move as vectors, and nothing outside them is touched.
//
// gather_wait and a sync must follow a load. fence_for_bulk_copy and a sync must precede a store.
#pragma once

#include "tile/staging.cuh"
#include "tile/strided.cuh"

namespace warpfold::device {

template <bool Loads, class Unit, class InShared, class InGlobal>
WF_DEVICE void copy_units(u32 first, u32 end, u32 step, InShared staged, InGlobal global) {
  if constexpr (Loads) {
    gather<Unit>(first, end, step, staged, global);
  } else {
    scatter<Unit>(first, end, step, global, staged);
  }
}

template <u32 Threads, bool Loads, class T>
WF_DEVICE void copy_run(T* staged, T* global, u32 count) {
  const Run run(global, count * sizeof(T));
  auto* near = reinterpret_cast<u8*>(staged);
  auto* far = reinterpret_cast<u8*>(global);
  if constexpr (kHasBulkCopy && !Loads) {
    if (thread_index() == Threads - 1 && run.body != 0) {
      bulk_store(far + run.head, near + run.head, run.body);
      bulk_store_wait();
    }
  } else {
    copy_units<Loads, Vector>(
        thread_index(), run.body / kVectorBytes, Threads,
        [&](u32 i) { return reinterpret_cast<Vector*>(near + run.head) + i; },
        [&](u32 i) { return reinterpret_cast<Vector*>(far + run.head) + i; });
  }
  if (warp_index() == 0) copy_edges(Loads ? near : far, Loads ? far : near, run);
}

// `lines` runs of `count` items, which is at most `Threads`. They are `pitch` items apart in shared
// memory, and `stride` bytes in global memory. Lines that are a vector's items apart are aligned
// alike, so a thread takes the same part of several.
template <u32 Threads, class T>
WF_DEVICE void load_lines(T* staged, const T* global, u32 pitch, u64 stride, u32 count, u32 lines) {
  constexpr u32 kItems = kVectorBytes / sizeof(T);
  const auto in_global = [&](u32 line) {
    return reinterpret_cast<const u8*>(global) + static_cast<i64>(line * stride);
  };
  const auto copy_down = [&]<class Unit>(List<Unit>, u32 first, u32 step, u32 byte) {
    gather<Unit>(
        first, lines, step,
        [&](u32 line) {
          return reinterpret_cast<Unit*>(reinterpret_cast<u8*>(staged + line * pitch) + byte);
        },
        [&](u32 line) { return reinterpret_cast<const Unit*>(in_global(line) + byte); });
  };

  u32 across = Threads / kItems;
  while (across > 1 && across * kItems >= 2 * count) across /= 2;
  u32 first = thread_index() / across;
  const Run body(in_global(first), count * sizeof(T));
  if (const u32 byte = thread_index() % across * kVectorBytes; byte < body.body) {
    copy_down(List<Vector>{}, first, Threads / across, body.head + byte);
  }

  constexpr u32 kAcrossEnds = Threads / kVectorBytes;
  first = thread_index() / kAcrossEnds;
  const Run ends(in_global(first), count * sizeof(T));
  WF_UNROLL(1)
  for (u32 byte = thread_index() % kAcrossEnds * sizeof(T); byte < ends.bytes - ends.body;
       byte += kAcrossEnds * sizeof(T)) {
    copy_down(List<T>{}, first, kVectorBytes, byte < ends.head ? byte : byte + ends.body);
  }
}

}  // namespace warpfold::device
