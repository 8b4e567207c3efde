// What becomes of a call that waits for threads which have left a part of a loop.
//
// In CUDA a thread that has returned no longer counts at a barrier. One that returns from a part
// lives on, so it answers the others' barriers until they have all left the part too. A call that
// needs its values is a fault, which is reported. Such a call then waits for nobody.
#pragma once

#include "thread/place.cuh"

namespace warpfold::device {

inline constexpr bool kIsInLoop = kGridKind == GridKind::kLoop;

// The emulator sees for itself that lanes wait in vain.
#ifdef __CUDACC__
inline constexpr bool kMarksLanes = kIsInLoop;
#else
inline constexpr bool kMarksLanes = false;
#endif

// A bit for each lane of this warp, which only lanes that have drifted apart set.
struct LaneMarks {
  WF_DEVICE static LaneMarks& get() {
    return shared_object<LaneMarks[(kBlockThreads + kWarpSize - 1) / kWarpSize]>(0)[warp_index()];
  }

  u32 waiting[5];  // by the size of the group, since tiles of several sizes may wait at once
  u32 gone;
};

// Every thread calls it after each part. Returns whether it has answered any barrier.
WF_DEVICE bool leave_part() {
  const bool is_apart = kMarksLanes && active_lanes() != kAllLanes;
  if (is_apart) fetch_or(&LaneMarks::get().gone, 1U << lane_index());
  bool has_answered = false;
  while (sync_block_count_diverged(true) != kBlockThreads) has_answered = true;
  if (is_apart) {
    write_atomically(&LaneMarks::get().gone, 0U);
    sync_lanes(kAllLanes);
  }
  return has_answered;
}

WF_DEVICE bool is_block_whole() {
  if constexpr (kIsInLoop) {
    if (sync_block_count_diverged(false) != 0) {
      report(stand_in().port, Fault::kMissedBarrier);
      return false;
    }
  }
  return true;
}

// Each of `lanes` calls it, unless it has left.
WF_DEVICE bool are_lanes_whole([[maybe_unused]] u32 lanes) {
  if constexpr (kMarksLanes) {
    if ((active_lanes() & lanes) == lanes) return true;
    LaneMarks& marks = LaneMarks::get();
    u32* waiting = &marks.waiting[bit_width(count_ones(lanes) - 1) - 1];
    fetch_or(waiting, 1U << lane_index());
    bool is_whole = true;
    while (is_whole && (read_atomically(waiting) & lanes) != lanes) {
      is_whole = (read_atomically(&marks.gone) & lanes) == 0;
    }
    if (is_whole) sync_lanes(lanes);
    fetch_and(waiting, ~(1U << lane_index()));
    is_whole ? sync_lanes(lanes) : report(stand_in().port, Fault::kMissedBarrier);
    return is_whole;
  }
  return true;
}

}  // namespace warpfold::device
