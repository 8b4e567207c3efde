// A group's copies from global to shared memory, which run while its threads do other work.
#pragma once

#include "groups/group.cuh"

namespace warpfold::device {

// Each thread copies its share of the bytes, as whole units where it can. Both addresses are
// equally far from a unit's boundary.
template <class Unit, class Threads>
WF_DEVICE void copy_in_units(const Threads& group, u8* to, const u8* from, u32 bytes) {
  constexpr u32 kUnit = sizeof(Unit);
  const u32 head = smaller((kVectorBytes - misalignment(to)) % kUnit, bytes);
  const u32 tail = head + (bytes - head) / kUnit * kUnit;
  for (u32 at = head + group.rank() * kUnit; at < tail; at += group.size() * kUnit) {
    if constexpr (kHasAsyncCopy && kUnit >= sizeof(u32)) {
      async_load(reinterpret_cast<Unit*>(to + at), reinterpret_cast<const Unit*>(from + at));
    } else {
      *reinterpret_cast<Unit*>(to + at) = *reinterpret_cast<const Unit*>(from + at);
    }
  }
  for (u32 edge = group.rank(); edge < head + bytes - tail; edge += group.size()) {
    const u32 at = edge < head ? edge : edge - head + tail;
    to[at] = from[at];
  }
}

// Starts to copy `count` items. It is quickest if both addresses are equally far from a 16-byte
// boundary. If they do not agree to 4 bytes, or below sm_80, the threads copy before they return.
template <class Threads, class T>
WF_DEVICE void copy_async(const Threads& group, T* shared, const T* global, i64 count) {
  auto* to = reinterpret_cast<u8*>(shared);
  const auto* from = reinterpret_cast<const u8*>(global);
  const auto bytes = static_cast<u32>(larger<i64>(count, 0) * sizeof(T));
  const u32 disagreement = misalignment(to) ^ misalignment(from);
  if (disagreement == 0) {
    copy_in_units<Pack<u32, 4>>(group, to, from, bytes);
  } else if (disagreement % 8 == 0) {
    copy_in_units<u64>(group, to, from, bytes);
  } else if (alignof(T) >= 4 || disagreement % 4 == 0) {
    copy_in_units<u32>(group, to, from, bytes);
  } else if (alignof(T) == 2 || disagreement % 2 == 0) {
    copy_in_units<u16>(group, to, from, bytes);
  } else {
    copy_in_units<u8>(group, to, from, bytes);
  }
  if constexpr (kHasAsyncCopy) async_load_commit();
}

// After it the group's threads may read all that it copied, bar the last `Pending` copies.
template <u32 Pending, class Threads>
WF_DEVICE void wait_prior(const Threads& group) {
  if constexpr (kHasAsyncCopy) async_load_wait_prior<Pending>();
  group.sync();
}

template <class Threads>
WF_DEVICE void wait_copies(const Threads& group) {
  wait_prior<0>(group);
}

}  // namespace warpfold::device
