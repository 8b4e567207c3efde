// A reduce of each run of equal keys, in one pass. The keys are the first input.
//
// Each warp marks the places at which runs start in its span. The runs are then segments in shared
// memory, and neighbouring lanes write neighbouring results. One look-back brings both the number
// of earlier runs and the total of the one that enters.
#pragma once

#include "kernels/compaction.cuh"
#include "kernels/heads.cuh"
#include "kernels/segment_buffer.cuh"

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

inline WF_CONSTANT u32 kNoHead = ~0U;

// Each head starts a run, which has its key, and ends one, which has this total. The end of the
// last span ends the last.
template <class Key, class State, bool HasTotal>
struct EndedRun {
  // As many as a thread has registers for.
  static WF_CONSTANT u32 kBytes = 4 + sizeof(Words<Key>) + (HasTotal ? sizeof(Words<State>) : 0);
  static WF_CONSTANT u32 kHeld = kBytes <= 8 ? 12 : kBytes <= 128 ? 128 / kBytes : 1;

  u32 number;  // of the head in its span, or kNoHead
  Key key;
  State total;
};

// Its items move, since an index would put them in local memory.
template <class Item, u32 Room>
class Stack {
 public:
  [[nodiscard]] WF_DEVICE bool is_empty() const { return count_ == 0; }
  [[nodiscard]] WF_DEVICE bool is_full() const { return count_ == Room; }

  WF_DEVICE void push(const Item& item) {
    WF_UNROLL(Room)
    for (u32 i = Room - 1; i != 0; --i) items_[i] = items_[i - 1];
    items_[0] = item;
    ++count_;
  }

  WF_DEVICE Item pop() {
    const Item top = items_[0];
    WF_UNROLL(Room)
    for (u32 i = 1; i < Room; ++i) items_[i - 1] = items_[i];
    --count_;
    return top;
  }

 private:
  Item items_[Room] = {};
  u32 count_ = 0;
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
  const Heads<Spec::kPack> heads(keys, before_span, span, reinterpret_cast<u32*>(buffer.places()));
  const auto part = [&](u32 begin, u32 end) { return SegmentPart{begin, end, span.index + begin}; };
  const auto leaving =
      call.kHasTotals ? buffer.fold_shares(part(heads.last(), span.count)) : op.identity();
  if (lane_index() == kWarpSize - 1) {
    Header::get().warp_total[warp_index()] = Counting::of(leaving, heads.count());
  }
  sync_block();

  // As in a select, all that this span's results could replace has been read by now.
  const Counting counting{op};
  publish_tile(call, counting, span);

  // The first batches fill the time of the look-back.
  using Ended = EndedRun<typename Keys::Item, typename Spec::Op::State, Call<Spec>::kHasTotals>;
  Stack<Ended, Ended::kHeld> held;
  typename Heads<Spec::kPack>::Walk walk(heads, call.kHasTotals && is_last_span(span));
  auto before = counting.identity();
  WF_UNROLL(1)
  for (bool has_waited = false; !has_waited || !walk.is_done(); has_waited = true) {
    WF_UNROLL(1)
    while (!held.is_full() && !walk.is_done()) {
      const auto head = walk.next();
      Ended ended{head.is_mine ? head.number : kNoHead,
                  keys[head.number < heads.count() ? head.place : 0],
                  {}};
      if constexpr (Call<Spec>::kHasTotals) {
        ended.total = buffer.run_batch(
            head.is_mine ? part(head.previous, head.place) : SegmentPart{}, op.identity(), false);
      }
      held.push(ended);
    }
    if (!has_waited) {
      before = prefix_of_span<false>(call, counting, span, counting.identity()).outermost;
      write_count(call, span, before.runs() + heads.count());
    }
    WF_UNROLL(1)
    while (!held.is_empty()) {
      const Ended ended = held.pop();
      const u64 run = before.runs() + ended.number;
      const u64 capacity = call.arguments.long_rows.capacity;
      if (ended.number < heads.count() && run < capacity)
        (write_item<Unique>(call, before.runs(), ended.number, ended.key), ...);
      if constexpr (Call<Spec>::kHasTotals) {
        if (ended.number == kNoHead || run - 1 >= capacity) continue;
        const auto row = call.rows_from(run - 1);
        auto seed = call.seed(row, 0);
        if (ended.number == 0) seed = op.combine(seed, before.open());
        call.finish(row, 0, op.combine(seed, ended.total));
      }
    }
  }
}

template <class Spec>
WF_DEVICE void runs(const Call<Spec>& call) {
  reduce_runs(call, typename Spec::Inputs{}, typename Spec::Outputs{});
}

}  // namespace warpfold::device
