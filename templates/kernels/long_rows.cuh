// Scan and reduce of rows that take one or more thread blocks each.
//
// A row is cut into tiles from its first item on, a tile into one span for each warp, a span into
// rounds, and a round into one piece for each lane. A reverse scan keeps those cuts and walks them
// backwards, so it is as well aligned as a forward one.
#pragma once

#include "kernels/tile_header.cuh"
#include "kernels/warp_buffer.cuh"

namespace warpfold::device {

// Where this block's tile and this warp's span lie.
struct Span {
  u32 row;
  u32 tiles;     // in this row
  u32 position;  // of the tile among them, in the order of the scan
  u32 tag;
  u64 first;  // the span's first item in the array
  i64 index;  // and in its row
  u32 count;
  u64 rest;  // items from `first` to the end of the row, if `count` is not 0
};

template <class Op>
WF_DEVICE LookBack<Op> look_back_of(const Op& op, const Arguments& arguments, const Span& span) {
  return {op,       arguments,     static_cast<u64>(span.row) * arguments.slots_per_row,
          span.tag, span.position, span.tiles};
}

// In a reduce of one row of few tiles, only the block with the last ticket waits for others, and
// they have all started. So a block may take the tile of its own index, and load it at once.
template <class Spec>
WF_DEVICE bool loads_before_ticket(const Call<Spec>& call) {
  return !Spec::kScan && Spec::kHasFewTiles && call.arguments.rows == 1;
}

// The planner gives a recurrence the kernel for few tiles even then.
template <class Spec>
WF_DEVICE bool has_one_tile_in_a_row(const Call<Spec>& call) {
  return Spec::kScan && Spec::kHasFewTiles && call.arguments.tiles_per_row == 1;
}

// `capacity` is the most items in a span.
template <class Spec>
WF_DEVICE Span take_span(const Call<Spec>& call, u32 capacity) {
  const Arguments& arguments = call.arguments;
  Ticket ticket{block_index(), 0};
  constexpr bool kWaitsFirst = Spec::kLooksBack || kIsGiven<typename Spec::Length>;
  if constexpr (kWaitsFirst) call.await_memory();
  if constexpr (Spec::kLooksBack) {
    if (!loads_before_ticket(call) && !has_one_tile_in_a_row(call)) {
      ticket = share_ticket(arguments.scratch, TileHeader<typename Spec::Op::State>::get().ticket);
    }
  }
  const u32 tile = in_scan_order<Spec>(ticket.tile, block_count());
  const u32 tiles_per_row = Spec::kLooksBack ? arguments.tiles_per_row : 1;
  const u32 row = tile / tiles_per_row;
  const u32 in_row = tile % tiles_per_row;
  const u32 tiles = smaller(tiles_per_row, block_count() - row * tiles_per_row);
  const u64 row_first = row * arguments.row_length;
  const u64 row_end = smaller(row_first + arguments.row_length,
                              call.template count_in<typename Spec::Length>(arguments.size));
  const u64 index =
      (static_cast<u64>(in_row) * kWarps + in_scan_order<Spec>(warp_index(), kWarps)) * capacity;
  const u64 first = row_first + index;
  const Span span{row,
                  tiles,
                  in_scan_order<Spec>(in_row, tiles),
                  ticket.tag,
                  first,
                  static_cast<i64>(index),
                  items_before(row_end, first, capacity),
                  row_end - first};
  if constexpr (Spec::kPrefetches && !Spec::kHasFewTiles) {
    if (ticket.tile < arguments.long_rows.paced_tiles) {
      look_back_of(call.op, arguments, span).pace_behind(arguments.long_rows.pace);
    }
  }
  if constexpr (!kWaitsFirst) call.await_memory();
  return span;
}

template <class Spec>
WF_DEVICE void await_span(const Call<Spec>& call, const Span& span,
                          const WarpBuffer<Spec>& buffer) {
  if (Spec::kPrefetches) call.prefetch_ahead_of(span.first, span.count);
  buffer.wait();
}

// The total of the tile's spans up to the `last`, and in `before` that of those before this warp's.
template <class Op, class State>
WF_DEVICE State total_of_tile(const Op& op, State& before, u32 last = kWarps - 1) {
  const State* spans = TileHeader<State>::get().warp_total;
  State total = spans[0];
  before = op.identity();
  [[maybe_unused]] constexpr u32 kUnroll = kIsLong<Op, State> ? 1 : kWarps;
  WF_UNROLL(kUnroll)
  for (u32 warp = 1; warp <= last; ++warp) {
    if (warp == warp_index()) before = total;
    total = op.combine(total, spans[warp]);
  }
  return total;
}

// For a kernel that has work to do before it waits. Every thread calls it.
template <class Spec, class Op>
WF_DEVICE void publish_tile([[maybe_unused]] const Call<Spec>& call, [[maybe_unused]] const Op& op,
                            [[maybe_unused]] const Span& span) {
  if constexpr (Spec::kLooksBack) {
    typename Op::State unused;
    if (warp_index() == kWarps - 1)
      look_back_of(op, call.arguments, span).publish(total_of_tile(op, unused));
  }
}

// The seed and the row's items before this warp's span. Every thread calls it.
template <bool Publishes = true, class Spec, class Op, class State>
WF_DEVICE auto prefix_of_span(const Call<Spec>& call, const Op& op, const Span& span,
                              const State& seed) {
  [[maybe_unused]] const auto look_back = look_back_of(op, call.arguments, span);
  State warps;
  // Only the last warp needs the whole.
  [[maybe_unused]] const State whole =
      total_of_tile(op, warps, kHasShortcut<Op> ? warp_index() : kWarps - 1);
  if constexpr (Spec::kHasFewTiles) {
    return extended(op, prefix_of_groups(op, seed, groups_of_few_tiles(look_back, whole)), warps);
  } else if constexpr (Spec::kLooksBack) {
    const LevelTable<State> tiles = earlier_tiles(look_back, Publishes, whole);
    return extended(op, prefix_of_tile<kMaxLevels, false>(op, seed, tiles), warps);
  } else {
    return extended(op, Prefix<State>{seed}, warps);
  }
}

// The same and then the `lanes` before this one, for a large state in a row of few tiles.
template <class Spec, class State>
WF_DEVICE Prefix<State> prefix_of_piece(const Call<Spec>& call, const Span& span, const State& seed,
                                        const State& lanes) {
  State warps;
  const State whole = total_of_tile(call.op, warps);
  const auto groups = groups_of_few_tiles(look_back_of(call.op, call.arguments, span), whole);
  return prefix_in_one_loop(call.op, seed, groups, warps, lanes);
}

// Ends a reduce of a row of few tiles. Every thread calls it.
//
// A block posts in the slot of its ticket, so that every slot is written even if two runs of a
// graph share their tickets. The total therefore says which tile it is of, and the block with the
// row's last ticket puts them in order in shared memory.
template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void gather_few_tiles(const Call<Spec>& call, const Span& span, const State& seed) {
  struct Numbered {
    Words<State> total;
    u32 position;
  };
  const Arguments& arguments = call.arguments;
  auto& header = TileHeader<State>::get();
  const Ticket ticket = header.ticket;
  const u32 first_slot = span.row * arguments.tiles_per_row;
  auto* slots = first_slot_of<Numbered>(arguments);
  State unused;
  if (thread_index() == 0) {
    slots[ticket.tile].post({bit_cast<Words<State>>(total_of_tile(call.op, unused)), span.position},
                            ticket.tag);
  }
  if (ticket.tile != first_slot + span.tiles - 1) return;

  State* totals = reinterpret_cast<State*>(shared_memory() + TileHeader<State>::kBytes);
  await_each(slots + first_slot + thread_index(), kThreads, 0,
             (span.tiles + kThreads - 1 - thread_index()) / kThreads, ticket.tag, arguments,
             [&](const Numbered& tile) {
               totals[smaller(tile.position, span.tiles - 1)] = bit_cast<State>(tile.total);
             });
  sync_block();
  const u32 most = (span.tiles + kThreads - 1) / kThreads;
  const u32 first = thread_index() * most;
  State total = call.op.identity();
  WF_UNROLL(1)
  for (u32 tile = first; tile < smaller(first + most, span.tiles); ++tile) {
    total = call.op.combine(total, totals[tile]);
  }
  total = warp_reduce(call.op, total);
  if (lane_index() == 0) header.warp_total[warp_index()] = total;
  sync_block();
  if (thread_index() != 0) return;
  call.finish(call.rows_from(span.row), 0, call.op.combine(seed, total_of_tile(call.op, unused)));
}

template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void long_rows(const Call<Spec>& call) {
  const auto& op = call.op;
  const u32 piece_items = call.arguments.piece;
  // Results that replace no input are staged a round at a time, so that they do not shrink the
  // tile.
  constexpr bool kHasRounds = WarpBuffer<Spec>::kHasOwnAreas;
  const u32 rounds = kHasRounds ? call.arguments.long_rows.rounds : 1;
  const u32 round_items = kWarpSize * piece_items;

  const Span span = take_span(call, rounds * round_items);
  const WarpBuffer<Spec> buffer(call, TileHeader<State>::kBytes, span.first, span.count);
  const auto row = call.rows_from(span.row);
  const State seed = call.seed(row, 0);
  if (loads_before_ticket(call) && thread_index() == 0) {
    TileHeader<State>::get().ticket = draw_ticket(static_cast<u64*>(call.arguments.scratch));
  }
  await_span(call, span, buffer);

  const auto round_start = [&](u32 round) {
    return in_scan_order<Spec>(round, rounds) * round_items;
  };
  const auto piece_of = [&](u32 round) {
    const u32 first =
        round_start(round) + in_scan_order<Spec>(lane_index(), kWarpSize) * piece_items;
    const Stretch<true> piece{first, items_before(span.count, first, piece_items),
                              span.index + first};
    // No result depends on what follows the row's last item. Leaving out the code for a part of a
    // pack takes a tenth off the first call.
    if constexpr (Spec::kScan && Spec::kTakesAnyBits && !Spec::kReverse &&
                  !Call<Spec>::kHasTotals) {
      return PaddedStretch{piece};
    } else {
      return piece;
    }
  };

  State through_lane = op.identity();  // in the first round
  State span_total = op.identity();
  WF_UNROLL(1)
  for (u32 round = 0; round < rounds; ++round) {
    const State through = scan_lanes<Spec::kHasFewTiles>(op, buffer.fold(piece_of(round)));
    if (round == 0) through_lane = through;
    if (lane_index() == kWarpSize - 1) {
      span_total = kHasRounds ? op.combine(span_total, through) : through;
    }
    if constexpr (!kHasRounds) break;  // spares the compiler a loop of one turn
  }
  if (lane_index() == kWarpSize - 1) TileHeader<State>::get().warp_total[warp_index()] = span_total;
  sync_block();

  if constexpr (Spec::kScan) {
    constexpr bool kInOneLoop =
        Spec::kHasFewTiles && !kHasRounds && sizeof(State) > 96 && !kIsInMemory<State>;
    const auto before_span = [&] {
      if constexpr (kInOneLoop) {
        return seed;
      } else {
        return prefix_of_span(call, op, span, seed);
      }
    }();
    State earlier_rounds = op.identity();
    const auto before_piece = [&](const State& lanes) {
      if constexpr (kInOneLoop) {
        return prefix_of_piece(call, span, before_span, lanes);
      } else if constexpr (kHasRounds) {
        return extended(op, extended(op, before_span, earlier_rounds), lanes);
      } else {
        return extended(op, before_span, lanes);
      }
    };
    WF_UNROLL(1)
    for (u32 round = 0; round < rounds; ++round) {
      const auto piece = piece_of(round);
      if constexpr (kHasRounds) {
        if (round != 0) through_lane = scan_lanes(op, buffer.fold(piece));
        warp_store_wait();
      }
      const u32 start = round_start(round);
      const bool starts_row = piece.index == 0;
      const bool ends_row = piece.first + piece.count == span.rest;
      const State after =
          buffer.scan(piece, before_piece(warp_shift_scan(op, through_lane)),
                      (Spec::kReverse ? ends_row : starts_row) && !call.seeded(), start);
      if (piece.count != 0 && (Spec::kReverse ? starts_row : ends_row)) call.finish(row, 0, after);
      buffer.store(start, start + items_before(span.count, start, round_items), start);
      if constexpr (!kHasRounds) break;
      earlier_rounds = op.combine(earlier_rounds, shuffle(through_lane, kWarpSize - 1));
    }
    warp_store_wait();
  } else if constexpr (Spec::kHasFewTiles) {
    gather_few_tiles(call, span, seed);
  } else if (warp_index() == 0) {
    const auto look_back = look_back_of(op, call.arguments, span);
    State unused;
    State total = total_of_tile(op, unused);
    if constexpr (Spec::kLooksBack) {
      look_back.climb(
          true, total, [&](u32 /*level*/) { return look_back.is_last(); },
          [&](u32 /*level*/, const State& before) { total = op.combine(before, total); });
    }
    if (look_back.is_last() && lane_index() == 0) call.finish(row, 0, op.combine(seed, total));
  }
}

}  // namespace warpfold::device
