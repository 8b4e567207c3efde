// How the threads of a tile, and the tiles along an axis, share long columns.
#pragma once

#include "kernels/call.cuh"
#include "kernels/tile_header.cuh"

namespace warpfold::device {

// Where this block's tile of long columns lies, and this thread's place in it. Several threads
// share a column, a piece each.
template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
struct ColumnShare {
  static WF_CONSTANT u32 kStates = column_header_states(sizeof(State), Op::kNests);
  static WF_CONSTANT u32 kHeaderBytes = header_bytes(sizeof(State), kStates);

  // Every thread of the block makes one.
  WF_DEVICE explicit ColumnShare(const Call<Spec>& given) : call(given) {
    const auto& shape = call.arguments.columns;
    if constexpr (Spec::kLooksBack) {
      ticket = share_ticket(call.arguments.scratch, *reinterpret_cast<Ticket*>(shared_memory()));
    }
    position = ticket.tile / shape.strips;
    first_column = static_cast<u64>(ticket.tile % shape.strips) * shape.width;
    columns = items_before(call.arguments.rows, first_column, shape.width);
    height = shape.pieces * call.arguments.piece;
    column = thread_index() % shape.width;
    rank = thread_index() / shape.width;
    is_active = column < columns && rank < shape.pieces;
    closes_tile = is_active && rank == shape.pieces - 1;
  }

  [[nodiscard]] WF_DEVICE static State* states() {
    return reinterpret_cast<State*>(shared_memory() + kHeaderBytes) - kStates;
  }

  [[nodiscard]] WF_DEVICE static State* levels() { return states() + (Op::kNests ? kThreads : 0); }

  WF_DEVICE static void give(const State& state) {
    if (kStates >= kThreads || thread_index() < kStates) states()[thread_index()] = state;
  }

  // This thread's, of the `steps` lines that are staged from `first_step` on.
  [[nodiscard]] WF_DEVICE Column piece(u64 first_step, u32 steps) const {
    const auto& shape = call.arguments.columns;
    const u32 length = call.arguments.piece;
    const u32 offset = is_active ? in_scan_order<Spec>(rank, shape.pieces) * length : steps;
    return {offset * shape.pitch + column, items_before(steps, offset, length),
            static_cast<i64>(first_step + offset), shape.pitch};
  }

  // Between them, the tiles side by side ask for all of their lines.
  WF_DEVICE void prefetch_ahead_of(u64 first_step, u32 steps) const {
    if (Spec::kPrefetches && warp_index() == 0) {
      call.prefetch_ahead_of(first_step * call.arguments.rows + first_column * steps,
                             columns * steps);
    }
  }

  // Every thread gives the total of its piece. One that `wants` gets that of those before its own,
  // from the `first_rank` on.
  [[nodiscard]] WF_DEVICE State pieces_before(const State& own, bool wants,
                                              u32 first_rank = 0) const {
    const u32 width = call.arguments.columns.width;
    give(own);
    sync_block();
    State before = call.op.identity();
    if (!wants) return before;
    [[maybe_unused]] constexpr u32 kUnroll = sizeof(State) > 32 ? 1 : 4;
    WF_UNROLL(kUnroll)
    for (u32 other = first_rank * width + column; other < thread_index(); other += width) {
      before = call.op.combine(before, states()[other]);
    }
    return before;
  }

  [[nodiscard]] WF_DEVICE LookBack<Op, ColumnReader> look_back() const {
    const Arguments& arguments = call.arguments;
    return {call.op,    arguments, first_column * arguments.slots_per_row + column,
            ticket.tag, position,  arguments.tiles_per_row,
            columns};
  }

  // The tiles from `since` up to this one, in this thread's column. The threads of a column share
  // the levels, and trade what they find. Unless the operator nests, each combines its share first.
  // Every thread calls it.
  [[nodiscard]] WF_DEVICE LevelTable<State> levels_above(u32 since = 0) const {
    const auto& shape = call.arguments.columns;
    const u32 share = (shape.levels + shape.pieces - 1) / shape.pieces;
    State total = call.op.identity();
    if (is_active) {
      // Low levels are published first, and high ones mostly long before. So a thread that has
      // several fills the wait for the low ones with the others.
      // A larger state would need local memory to be chosen by its address.
      const bool descends = share > 2 && sizeof(State) <= 32;
      const u32 count = items_before(shape.levels, rank * share, share);
      WF_UNROLL(1)
      for (u32 step = 0; step < count; ++step) {
        const u32 level = rank * share + (descends ? count - 1 - step : step);
        const State found = look_back().total_at(level, since);
        if constexpr (Op::kNests) {
          levels()[level * shape.width + column] = found;
        } else {
          total = call.op.combine(descends ? total : found, descends ? found : total);
        }
      }
    }
    if constexpr (!Op::kNests) {
      sync_block();
      give(total);
    }
    sync_block();
    return {levels() + column, Op::kNests ? shape.levels : (shape.levels + share - 1) / share,
            shape.width};
  }

  const Call<Spec>& call;
  Ticket ticket{block_index(), 0};
  u32 position = 0;  // of the tile along the axis, in the order of the scan
  u64 first_column = 0;
  u32 columns = 0;
  u32 height = 0;  // the most lines that are staged at a time
  u32 column = 0;
  u32 rank = 0;  // among the threads of that column
  bool is_active = false;
  bool closes_tile = false;
};

}  // namespace warpfold::device
