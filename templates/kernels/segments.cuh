// Scan and reduce of ragged segments.
//
// A warp's span (see merge_path.cuh) holds, in the order of the scan, the end of a segment that
// entered from earlier spans, some whole segments, and the start of one that leaves for later
// spans. With no boundary in it, one segment both enters and leaves. The warp publishes the leaving
// part first and takes the entering part last, so the whole segments fill the time of the
// look-back.
#pragma once

#include "kernels/offsets.cuh"
#include "kernels/segment_buffer.cuh"
#include "kernels/tile_header.cuh"

namespace warpfold::device {

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
class SegmentSpan {
 public:
  using Boundaries = Offsets<typename Spec::Offset>;

  WF_DEVICE SegmentSpan(const Call<Spec>& call, const Boundaries& offsets, const MergeSpan& span)
      : call_(call),
        offsets_(offsets),
        span_(span),
        base_(span.first_item - span.first_item % kSpanAlignment),
        begin_(static_cast<u32>(span.first_item - base_)),
        end_(begin_ + span.items),
        buffer_(call, TileHeader<State>::kBytes, base_, end_) {}

  [[nodiscard]] WF_DEVICE const SegmentBuffer<Spec>& buffer() const { return buffer_; }

  // The items before the first boundary and after the last belong to no segment.
  [[nodiscard]] WF_DEVICE bool exists(u64 segment) const { return segment < call_.arguments.rows; }

  // Of the segment that covers the items [first, end) of the array.
  [[nodiscard]] WF_DEVICE SegmentPart part(u64 first, u64 end) const {
    const u32 begin = staged_place(first);
    return {begin, larger(begin, staged_place(end)), static_cast<i64>(base_ + begin - first)};
  }

  // The segments that start in this span, in the order of the scan, 32 at a time. A reduce leaves
  // out the one that does not end here too.
  WF_DEVICE void run_own_segments() const {
    constexpr i32 kFirst = Spec::kReverse ? -1 : 0;
    constexpr i32 kBatch = kWarpSize;
    const typename Boundaries::Nearby nearby(offsets_, span_);
    const i32 last = kFirst + static_cast<i32>(span_.boundaries) - 1;
    const i32 end = Spec::kScan ? last + 1 : last;
    const i32 lane = static_cast<i32>(lane_index());
    i32 fall = -1;
    auto next_first = nearby.offset(kFirst + lane);
    auto next_end = nearby.offset(kFirst + lane + 1);
    WF_UNROLL(1)
    for (i32 done = kFirst; done < end; done += kBatch) {
      const i32 segment = done + lane;
      const bool is_mine = segment < end && nearby.has(segment);
      const u32 from = nearby.place(next_first);
      const u32 to = is_mine ? larger(from, nearby.place(next_end)) : from;
      // Going forwards, each of them starts here.
      const u64 index = Spec::kReverse ? span_.first_item + from - larger<i64>(next_first, 0) : 0;
      const SegmentPart mine{begin_ + from, begin_ + to, static_cast<i64>(index)};
      if (is_mine && next_first > next_end) fall = segment + 1;
      next_first = nearby.offset(segment + kBatch);
      next_end = nearby.offset(segment + kBatch + 1);
      const auto row = call_.rows_from(span_.first_boundary + segment);
      const bool leaves = segment == (Spec::kReverse ? kFirst : last);
      const State total =
          buffer_.run_batch(mine, is_mine ? call_.seed(row, 0) : call_.op.identity(), leaves);
      if (is_mine && !leaves) call_.finish(row, 0, total, from == to);
    }
    offsets_.require(fall < 0, span_.first_boundary + fall);
  }

  // Stores the results from the first segment's start to the last one's end. Whatever the offsets,
  // the parts form a chain over that range, so nothing unwritten is stored.
  WF_DEVICE void store() const {
    u32 from = staged_place(offsets_.item(larger<u64>(span_.first_boundary, 1) - 1));
    u32 end = larger(from, staged_place(offsets_.item(span_.first_boundary + span_.boundaries)));
    if (call_.arguments.zeroes_gaps != 0) {
      buffer_.clear(Stretch<false>{begin_, from - begin_, 0}, lane_index(), kWarpSize);
      buffer_.clear(Stretch<false>{end, end_ - end, 0}, lane_index(), kWarpSize);
      from = begin_;
      end = end_;
    }
    buffer_.template store<false>(from, end);
    warp_store_wait();
  }

 private:
  [[nodiscard]] WF_DEVICE u32 staged_place(u64 item) const {
    return begin_ + items_before(item, span_.first_item, span_.items);
  }

  const Call<Spec>& call_;
  const Boundaries& offsets_;
  MergeSpan span_;
  u64 base_;  // the first item that is staged
  u32 begin_;
  u32 end_;
  SegmentBuffer<Spec> buffer_;
};

// A segment at one end of a span.
struct EdgeSegment {
  u64 number;
  u64 first;
  u64 end;
};

// The total of the segment that is open after the first `warps` spans, within this tile.
template <class Op, class State = typename Op::State>
WF_DEVICE State open_total(const Op& op, u32 warps, bool& began_here) {
  const auto& header = TileHeader<State>::get();
  State total = op.identity();
  began_here = false;
  [[maybe_unused]] constexpr u32 kUnroll = sizeof(State) > 32 ? 1 : kWarps;
  WF_UNROLL(kUnroll)
  for (u32 warp = 0; warp < kWarps; ++warp) {
    if (warp >= warps) break;
    const bool restarts = header.restarts[warp] != 0;
    total = restarts ? header.warp_total[warp] : op.combine(total, header.warp_total[warp]);
    began_here = began_here || restarts;
  }
  return total;
}

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void segments(const Call<Spec>& call) {
  const Arguments& arguments = call.arguments;
  const Op& op = call.op;
  auto& header = TileHeader<State>::get();
  const Offsets<typename Spec::Offset> offsets(arguments);
  if (const u32 share = arguments.segments.opening_offsets; warp_index() == 1 && share != 0) {
    prefetch(offsets.offsets(), offsets.count(), static_cast<u64>(block_index()) * share, share);
  }
  call.await_memory();
  const Ticket ticket = share_ticket(arguments.scratch, header.ticket);
  const u64 spans_before =
      static_cast<u64>(in_scan_order<Spec>(ticket.tile, block_count())) * kWarps +
      in_scan_order<Spec>(warp_index(), kWarps);
  const u32 length = arguments.segments.span;
  const auto span =
      find_span(offsets, spans_before * length, length, arguments.segments.search_shift);
  const SegmentSpan<Spec> work(call, offsets, span);
  if (const u64 ahead = arguments.segments.prefetch_distance; arguments.prefetch_distance != 0) {
    call.prefetch_ahead_of(span.first_item, span.items);
    prefetch(offsets.offsets(), offsets.count(),
             Spec::kReverse ? span.first_boundary - ahead : span.first_boundary + ahead,
             span.boundaries);
  }

  const auto edge = [&](bool is_low) {
    const u64 number = span.first_boundary - 1 + (is_low ? 0 : span.boundaries);
    if (!work.exists(number)) return EdgeSegment{number, 0, 0};
    return EdgeSegment{number, offsets.item(number), offsets.item(number + 1)};
  };
  const EdgeSegment entering = edge(!Spec::kReverse);
  const EdgeSegment leaving = edge(Spec::kReverse);
  const bool restarts = span.boundaries != 0;
  if (!Spec::kScan && restarts && work.exists(leaving.number)) {
    offsets.check_segment(leaving.number);
  }
  offsets.require(span.is_as_found, kUnknownIndex);
  if (ticket.tile == 0) offsets.check_ends();
  work.buffer().wait();

  State through = work.buffer().fold_shares(work.part(leaving.first, leaving.end));
  if (lane_index() == kWarpSize - 1) {
    header.warp_total[warp_index()] = through;
    header.restarts[warp_index()] = restarts ? 1 : 0;
  }
  if (thread_index() == 0) {
    const u64 opening =
        Spec::kReverse ? entering.number + 1 + entering.end : entering.number + entering.first;
    header.since =
        work.exists(entering.number)
            ? in_scan_order<Spec>(static_cast<u32>(opening / (kWarps * length)), block_count())
            : ticket.tile;
  }
  sync_block();

  const LookBack<Op> look_back(op, arguments, 0, ticket.tag, ticket.tile, block_count());
  bool began_here = false;
  if (warp_index() == kWarps - 1) {
    const State total = open_total(op, kWarps, began_here);
    look_back.publish(total, began_here ? ticket.tile : header.since);
  }

  const SegmentPart part = work.part(entering.first, entering.end);
  if (restarts) {
    work.run_own_segments();
    through = work.buffer().fold_shares(part);
  }

  State carry = open_total(op, warp_index(), began_here);
  LevelTable<State> tiles;
  if constexpr (Spec::kScan) {
    tiles = earlier_tiles(look_back, false, carry, header.since);
    if (began_here) tiles.count = 0;
  } else {
    if (!restarts) return;
    look_back.climb(
        false, carry, [](u32 /*level*/) { return true; },
        [&](u32 /*level*/, const State& before) { carry = op.combine(before, carry); },
        began_here ? ticket.tile : header.since);
    carry = shuffle(carry, 0);
  }
  if (work.exists(entering.number)) {
    const auto row = call.rows_from(entering.number);
    const bool is_whole = Spec::kReverse ? entering.end == span.first_item + span.items
                                         : entering.first == span.first_item;
    const State seed = call.seed(row, 0);
    const auto prefix = [&] {
      if constexpr (Spec::kScan) {
        return extended(op, prefix_of_tile<kMaxLevels, false>(op, seed, tiles), carry);
      } else {
        return Prefix<State>{op.combine(seed, carry)};
      }
    }();
    const State total = work.buffer().complete(part, through, prefix, is_whole && !call.seeded());
    if (restarts && lane_index() == 0) call.finish(row, 0, total, entering.first == entering.end);
  }
  if constexpr (Spec::kScan) work.store();
}

}  // namespace warpfold::device
