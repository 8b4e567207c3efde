// Scan of columns so many that a few threads for each keep memory busy. A block walks down its
// columns in rounds, a piece for each thread, so no block waits for another.
#pragma once

#include "kernels/column_ring.cuh"

namespace warpfold::device {

// The total of the round in this thread's column, and in `before` that of the pieces before its
// own. A sync must separate two calls.
template <class Op, class State>
WF_DEVICE State total_of_round(const Op& op, const State& own, State& before, u32 width) {
  if (width == kThreads) return own;
  auto* totals = reinterpret_cast<State*>(shared_memory());
  totals[thread_index()] = own;
  sync_block();
  u32 thread = thread_index() & (width - 1);
  State total = totals[thread];
  WF_UNROLL(1)
  while ((thread += width) < kThreads) {
    if (thread == thread_index()) before = total;
    total = op.combine(total, totals[thread]);
  }
  return total;
}

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void walked_columns(const Call<Spec>& call) {
  // Rounds are totalled in groups, which keeps the chain of roundings short.
  constexpr u32 kGroupRounds = 64;
  const Op& op = call.op;
  const u32 width = 1U << call.arguments.walk.width_bits;
  const u64 first_column = static_cast<u64>(block_index()) * width;
  const u32 columns = items_before(call.arguments.rows, first_column, width);
  const u32 column = smaller(thread_index() & (width - 1), columns - 1);
  const ColumnRing<Spec> ring(call, {call.operands.word + 1, first_column}, columns);
  const auto rows = call.rows_from(first_column);
  call.await_memory();
  const State seed = call.seed(rows, column);
  State groups = op.identity();
  State rounds = op.identity();
  auto before_group = extended(op, Prefix<State>{seed}, groups);
  ring.for_each_piece([&](const Column& piece, u32 round) {
    State pieces = op.identity();
    const State total = total_of_round(op, ring.fold(piece), pieces, width);
    const bool starts_row = piece.index == 0;
    const bool ends_row = static_cast<u64>(piece.index) + piece.count == call.arguments.row_length;
    const State after = ring.scan(piece, extended(op, extended(op, before_group, rounds), pieces),
                                  (Spec::kReverse ? ends_row : starts_row) && !call.seeded());
    if (piece.count != 0 && (Spec::kReverse ? starts_row : ends_row))
      call.finish(rows, column, after);
    rounds = op.combine(rounds, total);
    if ((round + 1) % kGroupRounds == 0) {
      groups = op.combine(groups, rounds);
      before_group = extended(op, Prefix<State>{seed}, groups);
      rounds = op.identity();
    }
  });
}

}  // namespace warpfold::device
