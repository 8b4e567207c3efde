// What runs around the body of a user's kernel.
#pragma once

#include "kernels/operands.cuh"
#include "library_scope.cuh"

namespace warpfold::device {

template <class Body>
WF_DEVICE void own_kernel([[maybe_unused]] void* scratch, Body body) {
  constexpr bool kIsCooperative = kGridKind == GridKind::kCooperative;
  if (thread_index() == 0) {
    clear_split_barriers();
    if constexpr (kIsCooperative) {
      const Enrolment enrolment = enter_grid(scratch, false);
      grid_barrier() = {scratch, enrolment.blocks};
      cooperative_position() = position_of(enrolment.rank, launched_grid());
    }
  }
  sync_block();
  // No block may reach the shared memory of one that has not started, or has ended.
  if constexpr (kClusterBlocks != 1) this_cluster().sync();
  if constexpr (kIsCooperative) {
    if (grid_barrier().blocks() != 0) body();
  } else {
    body();
  }
  if constexpr (kClusterBlocks != 1) this_cluster().sync();
  if constexpr (kIsCooperative) {
    if (thread_index() == 0) leave_grid(scratch);
  }
}

}  // namespace warpfold::device
