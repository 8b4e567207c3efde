// What the warps of a tile tell each other, when each takes a span of consecutive items.
#pragma once

#include "kernels/arguments.cuh"
#include "tile/look_back.cuh"

namespace warpfold::device {

template <class State>
struct TileHeader {
  static WF_CONSTANT u32 kBytes = header_bytes(sizeof(State), kTileHeaderStates);

  WF_DEVICE static TileHeader& get() {
    static_assert(sizeof(TileHeader) <= kBytes);
    return *reinterpret_cast<TileHeader*>(shared_memory());
  }

  Ticket ticket;
  u32 since;             // segments only: the tile in which the first span's segment began
  u32 restarts[kWarps];  // segments only: whether the span has a boundary
  State warp_total[kWarps];
  State level_total[kMaxLevels];
};

// Every thread of the block calls it, and gets the same.
WF_DEVICE Ticket share_ticket(void* scratch, Ticket& shared) {
  if (thread_index() == 0) shared = draw_ticket(static_cast<u64*>(scratch));
  sync_block();
  return shared;
}

// Puts the tiles from `since` on in front of `local`, and if it `publishes` posts `tile_total`.
// Each warp waits for a level of its own, so the levels' round trips to L2 overlap.
template <class Op, class State>
WF_DEVICE State prepend_earlier_tiles(const Op& op, const LookBack<Op>& look_back, bool publishes,
                                      const State& tile_total, State local, u32 since = 0) {
  auto& header = TileHeader<State>::get();
  // The last warp publishes because its level is the one least often in use.
  look_back.climb(
      publishes && warp_index() == kWarps - 1, tile_total,
      [](u32 level) { return level % kWarps == warp_index(); },
      [&](u32 level, const State& total) { header.level_total[level] = total; }, since);
  sync_block();
  u32 node = look_back.position();
  WF_UNROLL(1)
  for (u32 level = 0; node > since; ++level, node >>= kRadixBits, since >>= kRadixBits) {
    local = op.combine(header.level_total[level], local);
  }
  return local;
}

// The same where there is a thread for each tile. All tiles of such a row end at about the same
// time, and the total of a group would come a trip to L2 later than those of its tiles.
template <class Op, class State>
WF_DEVICE State prepend_few_tiles(const Op& op, const LookBack<Op>& look_back,
                                  const State& tile_total, State local) {
  auto& header = TileHeader<State>::get();
  if (thread_index() == kThreads - 1) look_back.publish_own(tile_total);
  const State group = look_back.total_of_tiles(warp_index() * kWarpSize);
  if (lane_index() == 0) header.level_total[warp_index()] = group;
  sync_block();
  WF_UNROLL(kWarps)
  for (u32 warp = 1; warp <= kWarps; ++warp)
    local = op.combine(header.level_total[kWarps - warp], local);
  return local;
}

}  // namespace warpfold::device
