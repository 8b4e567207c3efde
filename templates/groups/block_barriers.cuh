// The block's barriers, as a user's source has them.
#pragma once

#include "groups/leavers.cuh"

namespace warpfold::device::for_users {

WF_DEVICE void sync_block() {
  if constexpr (kIsInLoop) {
    sync_block_count_diverged(false);
  } else {
    device::sync_block();
  }
}

WF_DEVICE u32 sync_block_count(bool vote) {
  if constexpr (kIsInLoop) {
    // The barrier's own count is taken by those that have left.
    if (sync_block_count_diverged(false) != 0) {
      auto& votes = shared_object<u32>(Fault{});
      write_atomically(&votes, 0U);
      sync_block();
      fetch_add(&votes, vote ? 1U : 0U);
      sync_block();
      return read_atomically(&votes);
    }
    return sync_block_count_diverged(vote);
  } else {
    return device::sync_block_count(vote);
  }
}

WF_DEVICE bool sync_block_any(bool vote) { return sync_block_count(vote) != 0; }
WF_DEVICE bool sync_block_all(bool vote) { return sync_block_count(!vote) == 0; }

}  // namespace warpfold::device::for_users
