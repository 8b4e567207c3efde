// Scan and reduce along an axis whose items lie far apart, while neighbouring rows lie close. Such
// rows are called columns here.
//
// A tile is some steps along the axis of some columns. Tiles side by side come first in the order
// of tickets, so with many columns those that a tile looks back at have long been published.
#pragma once

#include "kernels/column_tile.cuh"
#include "kernels/tile_header.cuh"

namespace warpfold::device {

// Each thread takes whole columns.
template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void short_columns(const Call<Spec>& call) {
  const u32 width = call.arguments.columns.width;
  const u32 length = static_cast<u32>(call.arguments.row_length);
  const u64 first_column = static_cast<u64>(block_index()) * width;
  const u32 columns = items_before(call.arguments.rows, first_column, width);
  const ColumnTile<Spec> tile(call, 0, first_column, columns, 0, length);
  const auto origin = call.rows_from(first_column);
  tile.wait();
  WF_UNROLL(1)
  for (u32 column = thread_index(); column < columns; column += kThreads) {
    const Column piece{column, length, 0, call.arguments.columns.pitch};
    const State seed = call.seed(origin, column);
    if constexpr (Spec::kScan) {
      call.finish(origin, column, tile.scan(piece, Prefix<State>{seed}, !call.seeded()));
    } else {
      call.finish(origin, column, call.op.combine(seed, tile.fold(piece)));
    }
  }
  if constexpr (Spec::kScan) tile.store();
}

// Where this block's tile of long columns lies, and this thread's place in it. Several threads
// share a column, a piece each.
template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
struct ColumnShare {
  static WF_CONSTANT u32 kStates = column_header_states(Op::kNests);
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

  // This thread's, of the `steps` lines that are staged from `first_step` on.
  [[nodiscard]] WF_DEVICE Column piece(u64 first_step, u32 steps) const {
    const auto& shape = call.arguments.columns;
    const u32 length = call.arguments.piece;
    const u32 offset = is_active ? in_scan_order<Spec>(rank, shape.pieces) * length : steps;
    return {offset * shape.pitch + column, items_before(steps, offset, length),
            static_cast<i64>(first_step + offset), shape.pitch};
  }

  // Every thread gives the total of its piece. One that `wants` gets that of those before its own.
  [[nodiscard]] WF_DEVICE State pieces_before(const State& own, bool wants) const {
    states()[thread_index()] = own;
    sync_block();
    State before = call.op.identity();
    if (!wants) return before;
    WF_UNROLL(4)
    for (u32 other = column; other < thread_index(); other += call.arguments.columns.width) {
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

  // The tiles before this one, in this thread's column. The threads of a column share the levels,
  // and trade what they find. Unless the operator nests, each combines its share first. Every
  // thread calls it.
  [[nodiscard]] WF_DEVICE LevelTable<State> levels_above() const {
    const auto& shape = call.arguments.columns;
    const u32 share = (shape.levels + shape.pieces - 1) / shape.pieces;
    State total = call.op.identity();
    if (is_active) {
      // Low levels are published first, and high ones mostly long before. So a thread that has
      // several fills the wait for the low ones with the others.
      const bool descends = share > 2;
      const u32 count = items_before(shape.levels, rank * share, share);
      WF_UNROLL(1)
      for (u32 step = 0; step < count; ++step) {
        const u32 level = rank * share + (descends ? count - 1 - step : step);
        const State found = look_back().total_at(level);
        if constexpr (Op::kNests) {
          levels()[level * shape.width + column] = found;
        } else {
          total = call.op.combine(descends ? total : found, descends ? found : total);
        }
      }
    }
    if constexpr (!Op::kNests) {
      sync_block();
      states()[thread_index()] = total;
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

template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void scan_long_columns(const Call<Spec>& call) {
  const Arguments& arguments = call.arguments;
  const auto& op = call.op;
  const ColumnShare<Spec> share(call);
  const u64 first_step =
      static_cast<u64>(in_scan_order<Spec>(share.position, arguments.tiles_per_row)) * share.height;
  const u32 steps = items_before(arguments.row_length, first_step, share.height);
  const ColumnTile<Spec> tile(call, share.kHeaderBytes, share.first_column, share.columns,
                              first_step, steps);
  // Between them, the tiles side by side ask for all of their lines.
  if (Spec::kPrefetches && warp_index() == 0) {
    call.prefetch_ahead_of(first_step * arguments.rows + share.first_column * steps,
                           share.columns * steps);
  }
  const Column piece = share.piece(first_step, steps);
  const auto origin = call.rows_from(share.first_column);
  const State seed = call.seed(origin, smaller(share.column, share.columns - 1));
  tile.wait();

  const State own = tile.fold(piece);
  const State before = share.pieces_before(own, share.is_active);
  const auto before_tile = [&] {
    if constexpr (Spec::kLooksBack) {
      if (share.closes_tile) share.look_back().publish(op.combine(before, own));
      return prefix_of_tile<3, true>(op, seed, share.levels_above());
    } else {
      return Prefix<State>{seed};
    }
  }();
  const bool starts_row = piece.index == 0;
  const bool ends_row = static_cast<u64>(piece.index) + piece.count == arguments.row_length;
  const State after = tile.scan(piece, extended(op, before_tile, before),
                                (Spec::kReverse ? ends_row : starts_row) && !call.seeded());
  if (piece.count != 0 && (Spec::kReverse ? starts_row : ends_row)) {
    call.finish(origin, share.column, after);
  }
  tile.store();
}

// A reduce need not keep its items, so its tile is staged in several rounds. They share one ticket,
// and one slot for each column.
template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void reduce_long_columns(const Call<Spec>& call) {
  const Arguments& arguments = call.arguments;
  const auto& op = call.op;
  const ColumnShare<Spec> share(call);
  const auto& shape = arguments.columns;
  u32 rounds = shape.rounds;
  u64 first_step = static_cast<u64>(share.position) * shape.tile_stride * share.height;
  const u64 jump = static_cast<u64>(shape.round_stride) * share.height;
  State total = op.identity();
  WF_UNROLL(1)
  for (; rounds != 0 && first_step < arguments.row_length; --rounds, first_step += jump) {
    const u32 steps = items_before(arguments.row_length, first_step, share.height);
    const ColumnTile<Spec> tile(call, share.kHeaderBytes, share.first_column, share.columns,
                                first_step, steps);
    tile.wait();
    const State own = tile.fold(share.piece(first_step, steps));
    total = op.combine(total, op.combine(share.pieces_before(own, share.closes_tile), own));
  }
  if constexpr (Spec::kLooksBack) {
    if (share.closes_tile) share.look_back().publish(total);
    if (share.position != arguments.tiles_per_row - 1) return;
    total =
        total_through(op, prefix_of_tile<0, true>(op, op.identity(), share.levels_above()), total);
  }
  if (!share.closes_tile) return;
  const auto origin = call.rows_from(share.first_column);
  call.finish(origin, share.column, op.combine(call.seed(origin, share.column), total));
}

template <class Spec>
WF_DEVICE void columns(const Call<Spec>& call) {
  call.await_memory();
  if constexpr (!Spec::kSharesRows) {
    short_columns(call);
  } else if constexpr (Spec::kScan) {
    scan_long_columns(call);
  } else {
    reduce_long_columns(call);
  }
}

}  // namespace warpfold::device
