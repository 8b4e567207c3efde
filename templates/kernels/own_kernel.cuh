// What runs around the body of a user's kernel.
#pragma once

#include "kernels/operands.cuh"
#include "library_scope.cuh"

namespace warpfold::device {

template <class Body>
WF_DEVICE void own_kernel([[maybe_unused]] void* scratch, Body body) {
  constexpr bool kIsCooperative = kGridKind == GridKind::kCooperative;
  if (thread_index() == 0) {
    Block::set_up();
    if constexpr (kIsCooperative) GridGroup<GridKind::kCooperative>::set_up(scratch);
  }
  sync_block();
  Cluster::meet();
  body();
  Cluster::meet();
  if constexpr (kIsCooperative) {
    if (thread_index() == 0) leave_grid(scratch);
  }
}

}  // namespace warpfold::device
