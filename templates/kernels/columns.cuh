// Scan and reduce along an axis whose items lie far apart, while neighbouring rows lie close. Such
// rows are called columns here.
//
// A tile is some steps along the axis of some columns. Tiles side by side come first in the order
// of tickets, so with many columns those that a tile looks back at have long been published.
#pragma once

#include "kernels/column_share.cuh"
#include "kernels/column_tile.cuh"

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
  share.prefetch_ahead_of(first_step, steps);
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
