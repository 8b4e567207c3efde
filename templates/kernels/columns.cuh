// Scan and reduce along an axis whose items lie far apart, while neighbouring rows lie close. Such
// rows are called columns here.
//
// A tile is some steps along the axis of some columns. Tiles side by side come first in the order
// of tickets, so with many columns those that a tile looks back at have long been published.
#pragma once

#include "kernels/column_tile.cuh"
#include "kernels/prefetch.cuh"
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
      call.finish(origin, column, tile.scan(piece, seed, !call.seeded()));
    } else {
      call.finish(origin, column, call.op.combine(seed, tile.fold(piece)));
    }
  }
  if constexpr (Spec::kScan) tile.store();
}

// The total of the tiles before this one, in this thread's column. The threads of a column share
// the levels, and trade what they find through `states`. Every thread calls it.
template <class Spec, class Op, class State>
WF_DEVICE State total_above(const Call<Spec>& call, const LookBack<Op, ColumnReader>& look_back,
                            State* states, u32 column, u32 rank, bool is_active) {
  const auto& shape = call.arguments.columns;
  const u32 share = (shape.levels + shape.pieces - 1) / shape.pieces;
  State total = call.op.identity();
  if (is_active) {
    WF_UNROLL(1)
    for (u32 level = rank * share; level < smaller((rank + 1) * share, shape.levels); ++level) {
      total = call.op.combine(look_back.total_at(level), total);
    }
  }
  sync_block();
  states[thread_index()] = total;
  sync_block();
  total = states[column];
  WF_UNROLL(1)
  for (u32 other = 1; other * share < shape.levels; ++other) {
    total = call.op.combine(states[other * shape.width + column], total);
  }
  return total;
}

// Several threads share a column of the tile, a piece each.
template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void long_columns(const Call<Spec>& call) {
  const Arguments& arguments = call.arguments;
  const auto& shape = arguments.columns;
  const Op& op = call.op;
  constexpr u32 kHeaderBytes = header_bytes(sizeof(State), kThreads);
  auto* states = reinterpret_cast<State*>(shared_memory() + kHeaderBytes) - kThreads;

  Ticket ticket{block_index(), 0};
  if constexpr (Spec::kLooksBack) {
    ticket = share_ticket(arguments.scratch, *reinterpret_cast<Ticket*>(shared_memory()));
  }
  const u32 position = ticket.tile / shape.strips;
  const u32 strip = ticket.tile % shape.strips;
  const u64 first_column = static_cast<u64>(strip) * shape.width;
  const u32 columns = items_before(arguments.rows, first_column, shape.width);
  const u32 height = shape.pieces * arguments.piece;
  const u64 first_step =
      static_cast<u64>(in_scan_order<Spec>(position, arguments.tiles_per_row)) * height;
  const u32 steps = items_before(arguments.row_length, first_step, height);
  const ColumnTile<Spec> tile(call, kHeaderBytes, first_column, columns, first_step, steps);
  // Between them, the tiles side by side ask for all of their lines.
  if (Spec::kPrefetches && thread_index() == 0) {
    prefetch_ahead_of(call, typename Spec::Inputs{},
                      first_step * arguments.rows + first_column * steps, columns * steps);
  }

  const u32 column = thread_index() % shape.width;
  const u32 rank = thread_index() / shape.width;
  const bool is_active = column < columns && rank < shape.pieces;
  const bool closes_tile = is_active && rank == shape.pieces - 1;
  const u32 offset = is_active ? in_scan_order<Spec>(rank, shape.pieces) * arguments.piece : steps;
  const Column piece{offset * shape.pitch + column, items_before(steps, offset, arguments.piece),
                     static_cast<i64>(first_step + offset), shape.pitch};
  const auto origin = call.rows_from(first_column);
  State carry = call.seed(origin, smaller(column, columns - 1));
  tile.wait();

  const State own = tile.fold(piece);
  states[thread_index()] = own;
  sync_block();
  State before = op.identity();
  if (Spec::kScan ? is_active : closes_tile) {
    WF_UNROLL(4)
    for (u32 other = column; other < thread_index(); other += shape.width) {
      before = op.combine(before, states[other]);
    }
  }

  const bool is_last = position == arguments.tiles_per_row - 1;
  if constexpr (Spec::kLooksBack) {
    const LookBack<Op, ColumnReader> look_back(
        op, arguments.scratch, first_column * arguments.slots_per_row + column, ticket.tag,
        position, arguments.tiles_per_row, columns);
    if (closes_tile) look_back.publish(op.combine(before, own));
    if (!Spec::kScan && !is_last) return;
    carry = op.combine(carry, total_above(call, look_back, states, column, rank, is_active));
  }
  carry = op.combine(carry, before);

  if constexpr (Spec::kScan) {
    const bool starts_row = piece.index == 0;
    const bool ends_row = first_step + offset + piece.count == arguments.row_length;
    const State after =
        tile.scan(piece, carry, (Spec::kReverse ? ends_row : starts_row) && !call.seeded());
    if (piece.count != 0 && (Spec::kReverse ? starts_row : ends_row)) {
      call.finish(origin, column, after);
    }
    tile.store();
  } else if (closes_tile) {
    call.finish(origin, column, op.combine(carry, own));
  }
}

template <class Spec>
WF_DEVICE void columns(const Call<Spec>& call) {
  if constexpr (Spec::kSharesRows) {
    long_columns(call);
  } else {
    short_columns(call);
  }
}

}  // namespace warpfold::device
