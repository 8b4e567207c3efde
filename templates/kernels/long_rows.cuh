// Scan and reduce of rows that take one or more thread blocks each.
//
// A row is cut into tiles from its first item on, a tile into one span for each warp, a span into
// rounds, and a round into one piece for each lane. A reverse scan keeps those cuts and walks them
// backwards, so it is as well aligned as a forward one.
#pragma once

#include "convert.cuh"
#include "kernels/prefetch.cuh"
#include "kernels/warp_buffer.cuh"
#include "tile/look_back.cuh"
#include "tile/piece.cuh"

namespace warpfold::device {

template <class State>
struct TileHeader {
  u64 barrier[kWarps];
  Ticket ticket;
  State warp_total[kWarps];
  State level_total[kMaxLevels];
};

// Where this block's tile and this warp's span lie.
struct Span {
  u32 row;
  u32 tiles;     // in this row
  u32 position;  // of the tile among them, in the order of the scan
  u64 first;     // the span's first item in the array
  u32 count;
  u64 rest;  // items from `first` to the end of the row, if `count` is not 0
  bool starts_row;
};

template <class Spec>
WF_DEVICE Span locate_span(const Arguments& arguments, u32 ticket, u32 capacity) {
  const u32 tile = in_scan_order<Spec>(ticket, block_count());
  const u32 tiles_per_row = Spec::kLooksBack ? arguments.tiles_per_row : 1;
  const u32 row = tile / tiles_per_row;
  const u32 index = tile % tiles_per_row;
  const u32 tiles = smaller(tiles_per_row, block_count() - row * tiles_per_row);
  const u64 row_first = row * arguments.row_length;
  const u64 row_end = smaller(row_first + arguments.row_length, arguments.size);
  const u64 spans_before =
      static_cast<u64>(index) * kWarps + in_scan_order<Spec>(warp_index(), kWarps);
  const u64 first = row_first + spans_before * capacity;
  return {row,
          tiles,
          in_scan_order<Spec>(index, tiles),
          first,
          items_before(row_end, first, capacity),
          row_end - first,
          spans_before == 0};
}

// The total of the spans of the first `warps` warps.
template <class Op, class State = typename Op::State>
WF_DEVICE State total_of_warps(const TileHeader<State>& header, u32 warps) {
  State total = Op::identity();
  WF_UNROLL(kWarps)
  for (u32 warp = 0; warp < kWarps; ++warp) {
    if (warp < warps) total = Op::combine(total, header.warp_total[warp]);
  }
  return total;
}

// Publishes the tile's total and puts all earlier tiles in front of `local`. Each warp waits for a
// level of its own, so the levels' round trips to L2 overlap.
template <class Op, class State = typename Op::State>
WF_DEVICE State prepend_earlier_tiles(const LookBack<Op>& look_back, u32 position,
                                      TileHeader<State>& header, State local) {
  // The last warp publishes because its level is the one least often in use.
  look_back.climb(
      warp_index() == kWarps - 1, total_of_warps<Op>(header, kWarps),
      [](u32 level) { return level % kWarps == warp_index(); },
      [&](u32 level, const State& total) { header.level_total[level] = total; });
  sync_block();
  WF_UNROLL(1)
  for (u32 level = 0; position != 0; ++level, position >>= kRadixBits) {
    local = Op::combine(header.level_total[level], local);
  }
  return local;
}

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void long_rows(const Arguments& arguments, const typename Op::State& given_seed) {
  static_assert(sizeof(TileHeader<State>) <= kHeaderBytes);
  auto& header = *reinterpret_cast<TileHeader<State>*>(shared_memory());
  auto* scratch = static_cast<u64*>(arguments.scratch);
  // Results of another size are staged a round at a time, so that they do not shrink the tile.
  constexpr bool kHasRounds = Spec::kScan && !WarpBuffer<Spec>::kOverwrites;
  const u32 rounds = kHasRounds ? arguments.rounds : 1;
  const u32 round_items = kWarpSize * arguments.piece;
  const Prefetcher<Spec> prefetcher(arguments);

  await_earlier_kernels();
  Ticket ticket{block_index(), 0};
  if constexpr (Spec::kLooksBack) {
    if (lane_index() == 0) prefetcher.start(rounds * round_items);
    if (thread_index() == 0) header.ticket = draw_ticket(scratch);
    sync_block();
    ticket = header.ticket;
  }
  const Span span = locate_span<Spec>(arguments, ticket.tile, rounds * round_items);
  const WarpBuffer<Spec> buffer(arguments, span.first, span.count, header.barrier + warp_index(),
                                [&] { prefetcher.ahead_of(span.first, span.count); });

  const u32 offset = in_scan_order<Spec>(lane_index(), kWarpSize) * arguments.piece;
  const auto round_start = [&](u32 round) {
    return in_scan_order<Spec>(round, rounds) * round_items;
  };
  const auto scan_lanes = [&](u32 round) {
    const u32 first = round_start(round) + offset;
    const u32 count = items_before(span.count, first, arguments.piece);
    return warp_inclusive_scan<Op>(fold_piece<Spec>(buffer.items() + first, count));
  };

  State through_lane = Op::identity();
  State span_total = Op::identity();
  WF_UNROLL(1)
  for (u32 round = 0; round < rounds; ++round) {
    through_lane = scan_lanes(round);
    if (lane_index() == kWarpSize - 1) span_total = Op::combine(span_total, through_lane);
  }
  if (lane_index() == kWarpSize - 1) header.warp_total[warp_index()] = span_total;
  sync_block();

  const bool seeded = arguments.seeded != 0;
  const State seed = seeded ? given_seed : Op::identity();
  const LookBack<Op> look_back(scratch, static_cast<u64>(span.row) * arguments.slots_per_row,
                               ticket.tag, span.position, span.tiles);
  if constexpr (Spec::kScan) {
    State carry = total_of_warps<Op>(header, warp_index());
    if constexpr (Spec::kLooksBack) {
      carry = prepend_earlier_tiles(look_back, span.position, header, carry);
    }
    carry = Op::combine(seed, carry);
    WF_UNROLL(1)
    for (u32 round = 0; round < rounds; ++round) {
      if constexpr (kHasRounds) {
        through_lane = scan_lanes(round);
        warp_store_wait();
      }
      const u32 start = round_start(round);
      const u32 first = start + offset;
      const u32 count = items_before(span.count, first, arguments.piece);
      const bool opens_row =
          Spec::kReverse ? first + count == span.rest : span.starts_row && first == 0;
      scan_piece<Spec>(buffer.results() + offset, buffer.items() + first, count,
                       Op::combine(carry, warp_shift_scan<Op>(through_lane)), opens_row && !seeded);
      buffer.store(start, items_before(span.count, start, round_items));
      if constexpr (kHasRounds) carry = Op::combine(carry, shuffle(through_lane, kWarpSize - 1));
    }
    warp_store_wait();
  } else if (warp_index() == 0) {
    State total = total_of_warps<Op>(header, kWarps);
    if constexpr (Spec::kLooksBack) {
      look_back.climb(
          true, total, [&](u32 /*level*/) { return look_back.is_last(); },
          [&](u32 /*level*/, const State& before) { total = Op::combine(before, total); });
    }
    if (look_back.is_last() && lane_index() == 0) {
      static_cast<typename Spec::Output*>(arguments.output)[span.row] =
          Spec::store(Op::combine(seed, total));
    }
  }
}

}  // namespace warpfold::device
