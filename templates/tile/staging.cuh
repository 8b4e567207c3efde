// A warp moves a run of items between global memory and its own part of shared memory, with 16-byte
// accesses at any alignment. Nothing outside the run is touched in global memory.
//
// The first item always ends up on a 16-byte boundary. So the code that combines items is the same
// for every pointer alignment and architecture, and so are its bits. A staging area needs one spare
// vector after the run.
#pragma once

#include "tile/strided.cuh"

namespace warpfold::device {

using Vector = Pack<u32, 4>;

// A run of global memory, cut at 16-byte boundaries into a head, a body of whole vectors and a
// tail.
struct Run {
  WF_DEVICE Run(const void* start, u32 size)
      : bytes(size),
        head(smaller((kVectorBytes - misalignment(start)) % kVectorBytes, size)),
        body((size - head) & ~(kVectorBytes - 1)) {}

  u32 bytes;
  u32 head;
  u32 body;
};

// Half the lanes copy a byte of the head and half a byte of the tail.
WF_DEVICE void copy_edges(u8* to, const u8* from, const Run& run) {
  const u32 lane = lane_index();
  const bool in_head = lane < kVectorBytes;
  const u32 index = in_head ? lane : run.head + run.body + lane - kVectorBytes;
  if (index < (in_head ? run.head : run.bytes)) to[index] = from[index];
}

// The 16 bytes that start `shift` bytes into pair[0], where `shift` is a multiple of `Granule`.
// Selecting twice, rather than indexing, keeps the words in registers.
template <u32 Granule>
WF_DEVICE Vector read_shifted(const Vector* pair, u32 shift) {
  const Vector low = pair[0];
  const Vector high = pair[1];
  const bool by_two = (shift & 8) != 0;
  const u32 a = by_two ? low.item[2] : low.item[0];
  const u32 b = by_two ? low.item[3] : low.item[1];
  const u32 c = by_two ? high.item[0] : low.item[2];
  const u32 d = by_two ? high.item[1] : low.item[3];
  const u32 e = by_two ? high.item[2] : high.item[0];
  const bool by_one = Granule < 8 && (shift & 4) != 0;
  const Vector words{{by_one ? b : a, by_one ? c : b, by_one ? d : c, by_one ? e : d}};
  if constexpr (Granule < 4) {
    const u32 next = by_one ? (by_two ? high.item[3] : high.item[1]) : e;
    const u32 bits = 8 * (shift & 3);
    return {{funnel_shift(words.item[0], words.item[1], bits),
             funnel_shift(words.item[1], words.item[2], bits),
             funnel_shift(words.item[2], words.item[3], bits),
             funnel_shift(words.item[3], next, bits)}};
  } else {
    return words;
  }
}

// Moves `bytes` bytes that start `shift` bytes into `staged` down to its start.
template <u32 Granule>
WF_DEVICE void shift_down(Vector* staged, u32 bytes, u32 shift) {
  const u32 vectors = (bytes + kVectorBytes - 1) / kVectorBytes;
  WF_UNROLL(1)
  for (u32 first = 0; first < vectors; first += kWarpSize) {
    const u32 index = first + lane_index();
    const Vector shifted = read_shifted<Granule>(staged + smaller(index, vectors - 1), shift);
    sync_warp();
    if (index < vectors) staged[index] = shifted;
  }
  sync_warp();
}

// Starts to load a run, by the copy engine if `InBulk`. It arrives as misaligned as it is in global
// memory. `barrier` serves one call.
template <bool InBulk, class T>
WF_DEVICE void warp_load(T* staged, const T* global, u32 count, u64* barrier) {
  const Run run(global, count * sizeof(T));
  u8* to = reinterpret_cast<u8*>(staged) + misalignment(global);
  const auto* from = reinterpret_cast<const u8*>(global);
  if constexpr (InBulk) {
    if (run.body != 0 && lane_index() == 0) {
      bulk_load(to + run.head, from + run.head, run.body, barrier);
    }
  } else {
    gather<Vector>(
        lane_index(), run.body / kVectorBytes, kWarpSize,
        [&](u32 i) { return reinterpret_cast<Vector*>(to + run.head) + i; },
        [&](u32 i) { return reinterpret_cast<const Vector*>(from + run.head) + i; });
  }
  copy_edges(to, from, run);
}

// Waits for the run and shifts it into place, after which every lane may read all of it. A
// gather_wait and a sync_warp must come between warp_load and this.
template <bool InBulk, class T>
WF_DEVICE void warp_load_wait(T* staged, const T* global, u32 count, u64* barrier) {
  const Run run(global, count * sizeof(T));
  if constexpr (InBulk) {
    if (run.body != 0) bulk_load_wait(barrier);
  }
  const u32 shift = misalignment(global);
  if (shift != 0) shift_down<sizeof(T)>(reinterpret_cast<Vector*>(staged), run.bytes, shift);
}

// Comes between the lanes' writes to shared memory and warp_store.
WF_DEVICE void warp_store_fence() {
  if constexpr (kHasBulkCopy) fence_for_bulk_copy();
  sync_warp();
}

// The lanes may not write to `staged` again, nor end, before warp_store_wait.
template <class T>
WF_DEVICE void warp_store(T* global, const T* staged, u32 count, bool evicts_first) {
  const Run run(global, count * sizeof(T));
  auto* to = reinterpret_cast<u8*>(global);
  copy_edges(to, reinterpret_cast<const u8*>(staged), run);
  if (!kHasBulkCopy || run.head != 0) {
    const auto* vectors = reinterpret_cast<const Vector*>(staged);
    WF_UNROLL(1)
    for (u32 index = lane_index(); index < run.body / kVectorBytes; index += kWarpSize) {
      reinterpret_cast<Vector*>(to + run.head)[index] =
          read_shifted<sizeof(T)>(vectors + index, run.head);
    }
  } else if constexpr (kHasBulkCopy) {
    if (run.body != 0 && lane_index() == 0) bulk_store(to, staged, run.body, evicts_first);
  }
}

WF_DEVICE void warp_store_wait() {
  if constexpr (kHasBulkCopy) bulk_store_wait();
  sync_warp();
}

}  // namespace warpfold::device
