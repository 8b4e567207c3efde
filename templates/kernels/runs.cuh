// A reduce of each run of equal keys, in one pass. The keys are the first input.
//
// Each warp lists the places at which runs start in its span. The runs are then segments in shared
// memory, and neighbouring lanes write neighbouring results. One look-back brings both the number
// of earlier runs and the total of the one that enters.
#pragma once

#include "kernels/compaction.cuh"
#include "kernels/segment_buffer.cuh"
#include "keys.cuh"

namespace warpfold::device {

// An operator that is not shown the keys.
template <class Inner>
struct BesideKeys : Inner {
  template <class Key, class... Items>
  [[nodiscard]] WF_DEVICE auto load(i64 index, Key /*key*/, Items... items) const {
    return Inner::load(index, items...);
  }

  template <class Key, class... Items>
  [[nodiscard]] WF_DEVICE auto raw_load(i64 index, Key /*key*/, Items... items) const {
    return Inner::raw_load(index, items...);
  }
};

// How many runs start among some items, and the total of the last run there. It is in words, so
// that it has no padding.
template <class Op, class Value = typename Op::State>
struct CountingRuns {
  struct State {
    [[nodiscard]] WF_DEVICE Value open() const { return bit_cast<Value>(open_words); }
    [[nodiscard]] WF_DEVICE u64 runs() const { return bit_cast<u64>(run_words); }

    Words<Value> open_words;
    Words<u64> run_words;
  };
  static WF_CONSTANT bool kNests = false;

  WF_DEVICE static State of(const Value& open, u64 runs) {
    return {bit_cast<Words<Value>>(open), bit_cast<Words<u64>>(runs)};
  }

  [[nodiscard]] WF_DEVICE State identity() const { return of(op.identity(), 0); }
  [[nodiscard]] WF_DEVICE State combine(const State& l, const State& r) const {
    return of(r.runs() != 0 ? r.open() : op.combine(l.open(), r.open()), l.runs() + r.runs());
  }

  const Op& op;
};

// The key of the item before the span, or any key if there is none.
template <class Keys, class Spec>
WF_DEVICE auto key_before(const Call<Spec>& call, const Span& span) {
  if (span.count == 0 || span.first == 0) return typename Keys::Item{};
  if constexpr (Keys::kDense) {
    return call.template data<Keys>()[span.first - 1];
  } else {
    const auto origin = call.items_from(span.first - 1);
    return *call.template data<Keys>(origin.cursor(call.template strides<Keys>())(0));
  }
}

// Returns how many runs start in the span. They cut it into one more part than that, and part n is
// from `places[n]` up to `places[n + 1]`.
template <class Key>
WF_DEVICE u32 list_heads(const Key* keys, Key before, const Span& span, u16* places) {
  constexpr u32 kBatch = sizeof(Key) <= 8 ? 4 : 2;
  u32 heads = 0;
  WF_UNROLL(1)
  for (u32 first = 0; first < span.count; first += kBatch * kWarpSize) {
    bool is_head[kBatch];
    WF_UNROLL(kBatch)
    for (u32 i = 0; i < kBatch; ++i) {
      const u32 item = first + i * kWarpSize + lane_index();
      const u32 read = smaller(item, span.count - 1);
      const bool opens = i == 0 && item == 0;
      const bool differs = keys_differ(opens ? before : keys[larger(read, 1U) - 1], keys[read]);
      is_head[i] = (item < span.count) & (differs | (opens & (span.first == 0)));
    }
    WF_UNROLL(kBatch)
    for (u32 i = 0; i < kBatch; ++i) {
      const u32 votes = ballot(is_head[i]);
      if (is_head[i]) {
        places[1 + heads + votes_before(votes)] =
            static_cast<u16>(first + i * kWarpSize + lane_index());
      }
      heads += count_ones(votes);
    }
  }
  if (lane_index() == 0) {
    places[0] = 0;
    places[heads + 1] = static_cast<u16>(span.count);
  }
  sync_warp();
  return heads;
}

template <class Spec, class Keys, class... Values, class... Unique>
WF_DEVICE void reduce_runs(const Call<Spec>& call, List<Keys, Values...> /*inputs*/,
                           List<Unique...> /*outputs*/) {
  using Counting = CountingRuns<typename Spec::Op>;
  using Header = TileHeader<typename Counting::State>;
  const auto& op = call.op;
  const Span span = take_span(call, kWarpSize * call.arguments.piece);
  const SegmentBuffer<Spec> buffer(call, Header::kBytes, span.first, span.count);
  const auto before_span = key_before<Keys>(call, span);
  await_span(call, span, buffer);

  const auto* keys = buffer.template area<Keys>();
  const u16* places = buffer.places();
  const u32 heads = list_heads(keys, before_span, span, buffer.places());
  const auto part = [&](u32 number) {
    return SegmentPart{places[number], places[number + 1], span.index + places[number]};
  };
  const auto leaving = call.kHasTotals ? buffer.fold_shares(part(heads)) : op.identity();
  if (lane_index() == kWarpSize - 1) {
    Header::get().warp_total[warp_index()] = Counting::of(leaving, heads);
  }
  sync_block();

  // As in a select, all that this span's results could replace has been read by now.
  const Counting counting{op};
  const auto before = prefix_of_span(call, counting, span, counting.identity()).outermost;
  write_count(call, span, before.runs() + heads);
  (write_compacted<Unique>(call, before.runs(), heads, [&](u32 i) { return keys[places[i + 1]]; }),
   ...);

  // Each part but the last ends a run, and so does the last of all.
  const u32 ended = call.kHasTotals ? heads + (is_last_span(span) ? 1 : 0) : 0;
  WF_UNROLL(1)
  for (u32 done = 0; done < ended; done += kWarpSize) {
    const u32 number = done + lane_index();
    const u64 run = before.runs() + number - 1;
    const bool is_wanted = number < ended && run < call.arguments.long_rows.capacity;
    const auto row = call.rows_from(run);
    auto seed = is_wanted ? call.seed(row, 0) : op.identity();
    if (number == 0) seed = op.combine(seed, before.open());
    const auto total = buffer.run_batch(is_wanted ? part(number) : SegmentPart{}, seed, false);
    if (is_wanted) call.finish(row, 0, total);
  }
}

template <class Spec>
WF_DEVICE void runs(const Call<Spec>& call) {
  reduce_runs(call, typename Spec::Inputs{}, typename Spec::Outputs{});
}

}  // namespace warpfold::device
