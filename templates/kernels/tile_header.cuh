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
// a level of its own, or if tiles `are_few` for a group of them, so the round trips to L2 overlap.
template <class Op, class State>
WF_DEVICE LevelTable<State> earlier_tiles(const LookBack<Op>& look_back, bool publishes,
                                          const State& tile_total, u32 since,
                                          bool are_few = false) {
  static_assert(kMaxLevels == kWarps);
  auto& header = TileHeader<State>::get();
  // The last warp publishes because its level is the one least often in use.
  look_back.climb(
      publishes && warp_index() == kWarps - 1, tile_total,
      [&](u32 level) { return are_few || level == warp_index(); },
      [&](u32 /*level*/, const State& total) { header.level_total[warp_index()] = total; }, since,
      are_few ? warp_index() : kAllLevels);
  sync_block();
  const u32 differences = look_back.position() > since ? look_back.position() ^ since : 0;
  return {header.level_total,
          smaller((bit_width(differences) + kRadixBits - 1) / kRadixBits, kMaxLevels)};
}

// Publishes the tile's total, and gives the seed and the row's tiles before it. Tiles `are_few` if
// there is a thread for each. They all end at about the same time, and the total of a group would
// come a trip to L2 later than those of its tiles, so each tile totals the groups itself.
template <class Op, class State>
WF_DEVICE auto prefix_in_row(const Op& op, const LookBack<Op>& look_back, bool are_few,
                             const State& seed, const State& tile_total) {
  const LevelTable<State> found = earlier_tiles(look_back, true, tile_total, 0, are_few);
  const u32 own = are_few ? look_back.position() / kWarpSize : 0;
  State second = are_few ? op.identity() : found.at(op, 1);
  WF_UNROLL(kWarps)
  for (u32 group = 0; group < kWarps - 1; ++group) {
    if (group < own) second = op.combine(second, found.first[group]);
  }
  const LevelTable<State> upper{found.first + 2, larger(found.count, 2U) - 2};
  const auto start = extended(op, prefix_of_tile<kMaxLevels - 2, false>(op, seed, upper), second);
  return extended(op, start, found.count == 0 ? op.identity() : found.first[own]);
}

}  // namespace warpfold::device
