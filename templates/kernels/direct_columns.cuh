// Scan and reduce of columns whose items go straight into registers, so that a small array takes
// little more than one trip to memory. A scan's column stays in one block.
#pragma once

#include "kernels/held_piece.cuh"
#include "kernels/tile_header.cuh"

namespace warpfold::device {

// Each thread takes `Count` whole columns, and loads them all before it works on any.
template <u32 Count, class Spec, class State = typename Spec::Op::State>
WF_DEVICE void whole_columns(const Call<Spec>& call, const Origin<Spec::kColumnDims>& origin,
                             const typename Call<Spec>::Rows& rows, u32 columns) {
  const u32 column = (Spec::kTurns - Count) * kThreads + thread_index();
  if (column >= columns) return;
  const ColumnPiece piece{static_cast<u32>(call.arguments.row_length), 0};
  HeldColumn<Spec> held(call, origin, column);
  if constexpr (Count == Spec::kTurns) held.await_memory();
  held.load(piece);
  const State seed = call.seed(rows, column);
  if constexpr (Count > 1) whole_columns<Count - 1>(call, origin, rows, columns);
  if constexpr (Spec::kScan) {
    call.finish(rows, column, held.scan(piece, Prefix<State>{seed}, !call.seeded()));
  } else {
    call.finish(rows, column, call.op.combine(seed, held.fold(piece)));
  }
}

// The threads that share a column. Neighbouring threads take 2^width_bits neighbouring columns, and
// the next such threads take the next pieces of those. So a warp reads a compact part of memory
// even where columns lie only two or three abreast.
template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
struct ColumnTeam {
  WF_DEVICE explicit ColumnTeam(const Call<Spec>& call) : op(call.op) {
    const auto& shape = call.arguments.direct;
    const u32 bits = shape.width_bits + shape.rank_bits;
    const u32 across = thread_index() & ((1U << shape.width_bits) - 1);
    column = (thread_index() >> bits << shape.width_bits) + across;
    size = 1U << shape.rank_bits;
    rank = (thread_index() >> shape.width_bits) & (size - 1);
    lanes = {smaller(size, kWarpSize >> shape.width_bits), shape.width_bits};
    warps = larger((1U << bits) / kWarpSize, 1U);
    first_place = ((warp_index() & ~(warps - 1)) << shape.width_bits) + across;
  }

  // The team's first lane in each warp gives that warp's total. Returns the total of all, and in
  // `before` that of the warps before this one. Successive calls alternate their `turn`.
  WF_DEVICE State total_of_warps(const State& own, State& before, u32 turn) const {
    State* totals =
        reinterpret_cast<State*>(shared_memory() + kDirectHeaderBytes) + 2 * first_place + turn % 2;
    const u32 own_warp = warp_index() & (warps - 1);
    if (rank_in(lanes) == 0) totals[2 * own_warp << lanes.gap_bits] = own;
    sync_block();
    State total = totals[0];
    if (!Spec::kScan && rank != 0) return total;
    [[maybe_unused]] constexpr u32 kUnroll = kHasShortcut<Op> ? 1 : 4;
    WF_UNROLL(kUnroll)
    for (u32 warp = 1; warp < warps; ++warp) {
      if (warp == own_warp) before = total;
      total = op.combine(total, totals[2 * warp << lanes.gap_bits]);
    }
    return total;
  }

  // It is right in the thread of rank 0.
  [[nodiscard]] WF_DEVICE State total_of_team(const State& own, u32 turn) const {
    const State total = warp_reduce(op, own, lanes);
    State unused;
    return warps != 1 ? total_of_warps(total, unused, turn) : total;
  }

  const Op& op;
  u32 column;  // in the block
  u32 size;
  u32 rank;
  SpacedLanes lanes;  // of the team in this warp
  u32 warps;
  u32 first_place;
};

// In each round the team takes a piece each, one after another.
template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void scan_shared_column(const Call<Spec>& call, const ColumnTeam<Spec>& team,
                                  HeldColumn<Spec>& held, const typename Call<Spec>::Rows& rows,
                                  u32 row, u32 length) {
  const Op& op = call.op;
  const u32 rounds = call.arguments.direct.rounds;
  const State seed = call.seed(rows, row);
  State carry = Op::kNests ? op.identity() : seed;
  WF_UNROLL(1)
  for (u32 round = 0; round < rounds; ++round) {
    const u32 first = in_scan_order<Spec>(round * team.size + team.rank, rounds * team.size) *
                      call.arguments.piece;
    const ColumnPiece piece{items_before(length, first, call.arguments.piece), first};
    held.load(piece);
    State lanes = op.identity();
    State warps = op.identity();
    State total = op.identity();
    const bool folds = Op::kNests || kHasShortcut<Op> || team.size != 1;
    if (folds) {
      total = held.fold(piece);
      if (team.lanes != 1) {
        total = scan_lanes(op, total, team.lanes);
        lanes = warp_shift_scan(op, total, team.lanes);
        total = shuffle(total, lane_at(team.lanes, team.lanes - 1));
      }
      if (team.warps != 1) total = team.total_of_warps(total, warps, round);
    }
    const auto prefix = [&] {
      if constexpr (Op::kNests) {
        return extended(op, extended(op, extended(op, Prefix<State>{seed}, carry), warps), lanes);
      } else {
        return Prefix<State>{folds ? op.combine(op.combine(carry, warps), lanes) : carry};
      }
    }();
    const bool starts_row = first == 0;
    const bool ends_row = first + piece.count == length;
    const State after =
        held.scan(piece, prefix, (Spec::kReverse ? ends_row : starts_row) && !call.seeded());
    if (piece.count != 0 && (Spec::kReverse ? starts_row : ends_row)) call.finish(rows, row, after);
    carry = folds ? op.combine(carry, total) : after;
  }
}

// Of the column's `tile`th part. Where order is free the team takes turns item by item, which reads
// memory in the longest runs. Otherwise each thread takes consecutive pieces.
template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE State total_of_column(const Call<Spec>& call, const ColumnTeam<Spec>& team,
                                HeldColumn<Spec>& held, u32 tile, u32 length) {
  const auto& shape = call.arguments.direct;
  const u32 jump_bits = Spec::kCommutes ? shape.rank_bits : 0;
  const u32 own_items = shape.rounds * call.arguments.piece;
  u32 first = tile * team.size * own_items + team.rank * (Spec::kCommutes ? 1 : own_items);
  State total = call.op.identity();
  WF_UNROLL(1)
  for (u32 round = 0; round < shape.rounds && first < length; ++round) {
    const u32 count = smaller(((length - first - 1) >> jump_bits) + 1, call.arguments.piece);
    const ColumnPiece piece{count, first, 1U << jump_bits};
    held.load(piece);
    total = call.op.combine(total, held.fold(piece));
    first += count << jump_bits;
  }
  return team.total_of_team(total, 0);
}

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void shared_columns(const Call<Spec>& call) {
  const Arguments& arguments = call.arguments;
  Ticket ticket{block_index(), 0};
  if constexpr (Spec::kLooksBack) {
    call.await_memory();
    ticket = share_ticket(arguments.scratch, *reinterpret_cast<Ticket*>(shared_memory()));
  }
  const u32 tile = Spec::kLooksBack ? ticket.tile / arguments.direct.strips : 0;
  const u64 first_column =
      static_cast<u64>(ticket.tile - tile * arguments.direct.strips) * arguments.direct.columns;
  const u32 columns = items_before(arguments.rows, first_column, arguments.direct.columns);
  const auto rows = call.rows_from(first_column);
  const ColumnTeam<Spec> team(call);
  // Threads past the last column take part in the exchanges, with no items.
  const bool has_column = team.column < columns;
  const u32 column = smaller(team.column, columns - 1);
  const u32 length = has_column ? static_cast<u32>(arguments.row_length) : 0;
  HeldColumn<Spec> held(call, {call.operands.word + 1, first_column}, column);
  if constexpr (!Spec::kLooksBack) held.await_memory();
  if constexpr (Spec::kScan) {
    scan_shared_column(call, team, held, rows, column, length);
  } else {
    const State seed = call.seed(rows, column);
    State total = total_of_column(call, team, held, tile, length);
    if constexpr (Spec::kLooksBack) {
      const u32 tiles = arguments.tiles_per_row;
      const LookBack<Op> slots(call.op, arguments, first_column * tiles + column, ticket.tag, tile,
                               tiles, columns);
      if (has_column && team.rank == 0) slots.post(total);
      if (!slots.is_last()) return;
      total = has_column ? slots.share_of_tiles(team.rank, team.size) : call.op.identity();
      sync_warp();
      total = team.total_of_team(total, 1);
    }
    if (has_column && team.rank == 0) call.finish(rows, column, call.op.combine(seed, total));
  }
}

template <class Spec>
WF_DEVICE void direct_columns(const Call<Spec>& call) {
  if constexpr (Spec::kSharesRows) {
    shared_columns(call);
  } else {
    const u64 first = static_cast<u64>(block_index()) * kThreads * Spec::kTurns;
    whole_columns<Spec::kTurns>(call, {call.operands.word + 1, first}, call.rows_from(first),
                                items_before(call.arguments.rows, first, kThreads * Spec::kTurns));
  }
}

}  // namespace warpfold::device
