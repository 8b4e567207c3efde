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

// The tiles from `since` on, by level. If it `publishes` it posts `tile_total`. Each warp waits for
// a level of its own, so the levels' round trips to L2 overlap.
template <class Op, class State>
WF_DEVICE LevelTable<State> earlier_tiles(const LookBack<Op>& look_back, bool publishes,
                                          const State& tile_total, u32 since = 0) {
  static_assert(kMaxLevels <= kWarps);
  auto& header = TileHeader<State>::get();
  // The last warp publishes because its level is the one least often in use.
  look_back.climb(
      publishes && warp_index() == kWarps - 1, tile_total,
      [](u32 level) { return level == warp_index(); },
      [&](u32 level, const State& total) { header.level_total[level] = total; }, since);
  sync_block();
  const u32 differences = look_back.position() > since ? look_back.position() ^ since : 0;
  return {header.level_total,
          smaller((bit_width(differences) + kRadixBits - 1) / kRadixBits, kMaxLevels)};
}

// The same where there is a thread for each tile. All tiles of such a row end at about the same
// time, and the total of a group would come a trip to L2 later than those of its tiles.
template <class Op, class State>
WF_DEVICE auto prefix_among_few_tiles(const Op& op, const LookBack<Op>& look_back,
                                      const State& seed, const State& tile_total) {
  auto& header = TileHeader<State>::get();
  if (thread_index() == kThreads - 1) look_back.publish_own(tile_total);
  const State group = look_back.total_of_tiles(warp_index() * kWarpSize);
  if (lane_index() == 0) header.level_total[warp_index()] = group;
  sync_block();
  const u32 own = look_back.position() / kWarpSize;
  State groups = Op::kNests ? op.identity() : seed;
  WF_UNROLL(1)
  for (u32 warp = 0; warp < own + (Op::kNests ? 0 : 1); ++warp) {
    groups = op.combine(groups, header.level_total[warp]);
  }
  if constexpr (Op::kNests) {
    return extended(op, extended(op, Prefix<State>{seed}, groups), header.level_total[own]);
  } else {
    return Prefix<State>{groups};
  }
}

}  // namespace warpfold::device
