// Stable compaction. It is a scan of one long row whose operator counts the items to keep.
#pragma once

#include "kernels/long_rows.cuh"

namespace warpfold::device {

// Writes the span's kept items from place `next` on. Lanes take neighbouring items, so each store
// of the warp is one run. An output's second word is its stride in bytes.
template <class Spec, class... In, class... Out>
WF_DEVICE void write_kept(const Call<Spec>& call, const WarpBuffer<Spec>& buffer, const Span& span,
                          u64 next, List<In...> /*inputs*/, List<Out...> /*outputs*/) {
  const u32 room = items_before(call.arguments.long_rows.capacity, next, span.count);
  const u32 lanes_before = (1U << lane_index()) - 1;
  const auto slot = [&](auto array, u32 place) -> auto& {
    const u64 stride = call.operands.word[decltype(array)::kWord + 1];
    return *call.template data<decltype(array)>(next * stride + place * stride);
  };
  u32 kept = 0;
  const auto offer = [&](u32 item, bool is_there, typename In::Item... items) {
    const i64 index = span.index + item;
    const bool keeps = is_there && call.op.keeps(index, items...);
    const u32 votes = ballot(keeps);
    const u32 place = kept + count_ones(votes & lanes_before);
    if (keeps && place < room) call.op.store(index, items..., slot(Out{}, place)...);
    kept += count_ones(votes);
  };
  const u32 whole = span.count - span.count % kWarpSize;
  WF_UNROLL(4)
  for (u32 item = lane_index(); item - lane_index() < whole; item += kWarpSize) {
    offer(item, true, buffer.template area<In>()[item]...);
  }
  if (const u32 item = whole + lane_index(); whole != span.count) {
    offer(item, item < span.count, buffer.template area<In>()[smaller(item, span.count - 1)]...);
  }
}

template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void select(const Call<Spec>& call) {
  const u32 piece_items = call.arguments.piece;
  const Span span = take_span(call, kWarpSize * piece_items);
  const WarpBuffer<Spec> buffer(call, TileHeader<State>::kBytes, span.first, span.count);
  await_span(call, span, buffer);

  const u32 first = lane_index() * piece_items;
  const Stretch<true> piece{first, items_before(span.count, first, piece_items),
                            span.index + first};
  const State kept = warp_reduce(call.op, buffer.fold(piece));
  if (lane_index() == 0) TileHeader<State>::get().warp_total[warp_index()] = kept;
  sync_block();

  // A tile posts its count only once its items are in shared memory. So after this no read of the
  // places that this span writes is in flight, and the output may be the input.
  const State before = total_before(call, span);
  if (span.position == span.tiles - 1 && thread_index() == kThreads - kWarpSize) {
    call.finish(call.rows_from(0), 0, before + kept);
  }
  write_kept(call, buffer, span, before, typename Spec::Inputs{}, typename Spec::Outputs{});
}

}  // namespace warpfold::device
