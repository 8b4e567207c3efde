// Where a thread is in its block, and the block in the grid.
//
// The stub defines WF_GRID as one of GridKind's values.
#pragma once

#include "thread/extras.cuh"

namespace warpfold::device {

enum class GridKind {
  kOrdinary,     // its blocks may run one after another
  kCooperative,  // they are all resident
  kLoop,         // those that are resident stand in for all
};

inline constexpr GridKind kGridKind = GridKind::WF_GRID;

// The block of a loop's grid that this one stands in for at present.
struct StandIn {
  u32 block;
  u32 blocks;
  FaultPort port;
};

WF_DEVICE StandIn& stand_in() { return shared_object<StandIn>(0); }

// A cooperative grid is the first blocks to enter it, which may be of two launches. So each takes
// its place from its rank among them.
WF_DEVICE Dim3& cooperative_position() { return shared_object<Dim3>(GridKind{}); }

WF_DEVICE Dim3 block_shape() { return {kBlockShape.x, kBlockShape.y, kBlockShape.z}; }
WF_DEVICE Dim3 thread_position() { return launched_thread(); }

WF_DEVICE Dim3 grid_shape() {
  if constexpr (kGridKind == GridKind::kLoop) {
    return {stand_in().blocks};
  } else {
    return launched_grid();
  }
}

WF_DEVICE Dim3 block_position() {
  if constexpr (kGridKind == GridKind::kLoop) {
    return {stand_in().block, 0, 0};
  } else if constexpr (kGridKind == GridKind::kCooperative) {
    return cooperative_position();
  } else {
    return launched_block();
  }
}

WF_DEVICE u32 thread_index() { return index_of(thread_position(), block_shape()); }
WF_DEVICE u32 block_index() { return index_of(block_position(), grid_shape()); }
WF_DEVICE u32 block_count() { return volume(grid_shape()); }

WF_DEVICE i64 global_index() { return i64{block_index()} * kBlockThreads + thread_index(); }
WF_DEVICE i64 global_count() { return i64{block_count()} * kBlockThreads; }

WF_DEVICE bool is_first_thread() { return thread_index() == 0 && block_index() == 0; }

// The bytes that the launch asked for, aligned to 128.
template <class T>
WF_DEVICE T* dynamic_shared() {
  return reinterpret_cast<T*>(shared_memory());
}

}  // namespace warpfold::device
