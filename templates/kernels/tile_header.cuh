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
// time, and the total of a group would come a trip to L2 later than those of its tiles. It gives
// the totals of the groups up to this tile, in order.
template <class Op, class State>
WF_DEVICE LevelTable<State> groups_of_few_tiles(const LookBack<Op>& look_back,
                                                const State& tile_total) {
  auto& header = TileHeader<State>::get();
  if (!Op::kNests && look_back.is_alone()) return {header.level_total, 0};
  if (thread_index() == kThreads - 1) look_back.publish_own(tile_total);
  const State group = look_back.total_of_tiles(warp_index() * kWarpSize);
  if (lane_index() == 0) header.level_total[warp_index()] = group;
  sync_block();
  return {header.level_total, look_back.position() / kWarpSize + 1};
}

template <class Op, class State>
WF_DEVICE auto prefix_of_groups(const Op& op, const State& seed, const LevelTable<State>& groups) {
  State total = Op::kNests ? op.identity() : seed;
  WF_UNROLL(1)
  for (u32 group = 0; group < groups.count - (Op::kNests ? 1 : 0); ++group) {
    total = op.combine(total, groups.first[group]);
  }
  if constexpr (Op::kNests) {
    return extended(op, extended(op, Prefix<State>{seed}, total), groups.first[groups.count - 1]);
  } else {
    return Prefix<State>{total};
  }
}

// The same with two more levels, for a large state. Each copy of its `combine` is slow to compile.
template <class Op, class State>
WF_DEVICE Prefix<State> prefix_in_one_loop(const Op& op, State total,
                                           const LevelTable<State>& groups, State next,
                                           const State& last) {
  WF_UNROLL(1)
  for (u32 level = 0; level < groups.count + 2; ++level) {
    total = op.combine(total, level < groups.count ? State(groups.first[level]) : State(next));
    if (level == groups.count) next = last;
  }
  return {total};
}

}  // namespace warpfold::device
