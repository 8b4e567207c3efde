// A chunk is some steps of one column, which one thread takes by itself and straight from global
// memory. That suits a state that is much larger than the items that it is made from, since few
// states are combined with each other and none is stored for an item.
//
// The lanes of a warp have the same chunk of neighbouring columns, and so the same segments. A
// first pass leaves what each chunk passes on, a scan of those gives each what it starts from, and
// a second pass does the work. No thread waits for another.
#pragma once

#include "adaptors/carry.cuh"
#include "kernels/line_segments.cuh"

namespace warpfold::device {

// What a chunk has of one segment.
template <class Spec>
struct ChunkPart {
  // Of the item at that place in the order of the scan.
  [[nodiscard]] WF_DEVICE u64 step(u64 place) const {
    return first + (Spec::kReverse ? count - 1 - place : place);
  }

  u64 segment;
  u64 begin;  // of the segment
  u64 first;
  u64 count;
  // Whether it has the segment's first item in the order of the scan, and its last.
  bool opens;
  bool closes;
};

template <class Array>
struct ItemIn {
  typename Array::Item value{};
};

template <class Array>
struct ColumnOf {
  u8* start;
};

template <class Spec, class Inputs = typename Spec::Inputs, class Outputs = typename Spec::Outputs>
class Chunk;

template <class Spec, class... In, class... Out>
class Chunk<Spec, List<In...>, List<Out...>> : ColumnOf<In>..., ColumnOf<Out>... {
 public:
  using Part = ChunkPart<Spec>;

  // The lanes past the end of their line repeat its last column, and write nothing.
  WF_DEVICE Chunk(const Call<Spec>& call, u64 warp)
      : call_(call),
        segments_(call),
        number_(warp / shape().warps),
        line_(warp % shape().warps / shape().warps_in_line * shape().lanes),
        warp_in_line_(warp % shape().warps_in_line),
        is_active_(warp_in_line_ * kWarpSize + lane_index() < shape().lanes),
        column_(line_ + smaller(warp_in_line_ * kWarpSize + lane_index(), shape().lanes - 1)),
        origin_(call.operands.word + 1, column_) {
    (find<In>(), ...);
    (find<Out>(), ...);
    ((In::kFetch == Fetch::kOnce ? read<In>(fixed_, 0) : void()), ...);
  }

  [[nodiscard]] WF_DEVICE bool is_active() const { return is_active_; }
  [[nodiscard]] WF_DEVICE u64 number() const { return number_; }

  // For the seeds and totals.
  [[nodiscard]] WF_DEVICE SegmentRows<Spec> row_of(const Part& part) const {
    return {call_.rows_from(part.segment), origin_, 0};
  }

  // Calls `visit(part)` on each, and `skip(step)` on the steps that are in no segment. An empty
  // segment goes to the chunk that has its begin.
  template <class Visitor, class Skipper>
  WF_DEVICE void for_each_part(Visitor visit, Skipper skip) const {
    const u64 first = number_ * shape().steps;
    const u64 end = smaller(first + shape().steps, call_.arguments.row_length);
    const u64 segments = call_.arguments.segmented.count;
    u64 segment = 0;
    WF_UNROLL(1)
    for (u64 high = segments; segment < high;) {
      const u64 middle = (segment + high) / 2;
      const StepRange range = segments_.range(middle);
      const bool is_before = range.end <= first && range.begin < first;
      segment = is_before ? middle + 1 : segment;
      high = is_before ? high : middle;
    }
    WF_UNROLL(1)
    for (u64 step = first;; ++segment) {
      const StepRange range = segments_.range(segment);
      const bool is_past =
          segment >= segments || (range.begin >= end && number_ + 1 != shape().count);
      WF_UNROLL(1)
      for (; step < (is_past ? end : smaller(range.begin, end)); ++step) skip(step);
      if (is_past) break;
      const bool starts = range.begin >= first;
      const bool ends = range.end <= end;
      const Part part{segment,
                      range.begin,
                      step,
                      clamped(range.end, step, end) - step,
                      Spec::kReverse ? ends : starts,
                      Spec::kReverse ? starts : ends};
      visit(part);
      step += part.count;
    }
  }

  // Between them, the chunks of the first column check every segment.
  WF_DEVICE void check_segments() const {
    if (LineSegments<Spec>::kAreBlocks || line_ != 0 || warp_in_line_ != 0) return;
    WF_UNROLL(1)
    for (u64 segment = number_ * kWarpSize + lane_index();
         segment < call_.arguments.segmented.count; segment += shape().count * kWarpSize) {
      segments_.check(segment);
    }
  }

  // Calls `visit(place, index, its inputs...)` on `count` items from the place `from` on, in the
  // order of the scan or `Backwards`. The next item's numbers are on their way meanwhile.
  template <bool Backwards = false, class Visitor>
  WF_DEVICE void for_each_item(const Part& part, u64 from, u64 count, Visitor visit) const {
    const auto place_of = [&](u64 taken) { return from + (Backwards ? count - 1 - taken : taken); };
    if (count == 0) return;
    Item next = fixed_;
    read_all<false>(next, part.step(place_of(0)));
    WF_UNROLL(1)
    for (u64 taken = 0; taken < count; ++taken) {
      const u64 step = part.step(place_of(taken));
      Item item = next;
      read_all<true>(item, step);
      read_all<false>(next, part.step(place_of(smaller(taken + 1, count - 1))));
      visit(place_of(taken), static_cast<i64>(step - part.begin), item.ItemIn<In>::value...);
    }
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE auto* address(u64 step) const {
    const auto offset = static_cast<i64>(step * *call_.template strides<Array>());
    return reinterpret_cast<typename Array::Item*>(ColumnOf<Array>::start + offset);
  }

  template <class Array>
  WF_DEVICE void write(u64 step, const typename Array::Item& result) const {
    if (is_active_) Array::Access::write(call_.operands.word, address<Array>(step), result);
  }

  // Its words in an array of (chunks, words, columns).
  template <class Array, class Value>
  WF_DEVICE void leave(bool restarts, const Value& value) const {
    if (!is_active_) return;
    const auto words = bit_cast<Words<Value>>(value);
    u32* first = words_in<Array, Value>();
    *first = restarts ? 1 : 0;
    WF_UNROLL(Words<Value>::kCount)
    for (u32 i = 0; i < Words<Value>::kCount; ++i)
      first[(i + 1) * call_.arguments.rows] = words.word[i];
  }

  // A call that has one chunk has no such array.
  template <class Array, class Value>
  [[nodiscard]] WF_DEVICE Value carried() const {
    Words<Value> words{};
    if constexpr (kIsGiven<Array>) {
      const u32* first = words_in<Array, Value>();
      WF_UNROLL(Words<Value>::kCount)
      for (u32 i = 0; i < Words<Value>::kCount; ++i)
        words.word[i] = first[(i + 1) * call_.arguments.rows];
    }
    return bit_cast<Value>(words);
  }

 private:
  struct Item : ItemIn<In>... {};

  [[nodiscard]] WF_DEVICE const auto& shape() const { return call_.arguments.chunks; }

  template <class Array>
  WF_DEVICE void find() {
    const u64* strides = call_.template strides<Array>() + 1;
    if constexpr (Array::kFetch == Fetch::kShared) {
      const Origin<Spec::kColumnDims> of_warp(call_.operands.word + 1, line_ + warp_in_line_);
      ColumnOf<Array>::start = call_.template data<Array, u8>(of_warp.cursor(strides)(0));
    } else {
      ColumnOf<Array>::start = call_.template data<Array, u8>(origin_.cursor(strides)(0));
    }
  }

  template <class Array>
  WF_DEVICE void read(Item& item, u64 step) const {
    item.ItemIn<Array>::value = Array::Access::read(call_.operands.word, address<Array>(step));
  }

  // Those that change from step to step, and are small arrays or else numbers.
  template <bool Arrays>
  WF_DEVICE void read_all(Item& item, u64 step) const {
    ((In::kFetch == Fetch::kOwn && kIsSmall<typename In::Item> == Arrays ? read<In>(item, step)
                                                                         : void()),
     ...);
  }

  template <class Array, class Value>
  [[nodiscard]] WF_DEVICE u32* words_in() const {
    return call_.template data<Array>() +
           number_ * (Words<Value>::kCount + 1) * call_.arguments.rows + column_;
  }

  const Call<Spec>& call_;
  LineSegments<Spec> segments_;
  u64 number_;
  u64 line_;  // the first column of those that share all but the last dimension with this one
  u64 warp_in_line_;
  bool is_active_;
  u64 column_;
  Origin<Spec::kColumnDims> origin_;
  Item fixed_;
};

// Calls `work(chunk)` on each of this thread's, against the order of the scan.
template <class Spec, class Work>
WF_DEVICE void for_each_chunk(const Call<Spec>& call, Work work) {
  const auto& shape = call.arguments.chunks;
  const u64 warp = static_cast<u64>(block_index()) * kWarps + warp_index();
  call.await_memory();
  if constexpr (Spec::kPass == Pass::kOrderedGradients) {
    WF_UNROLL(1)
    for (u64 taken = 0; warp < shape.warps && taken < shape.count; ++taken) {
      const u64 number = Spec::kReverse ? taken : shape.count - 1 - taken;
      work(Chunk<Spec>(call, number * shape.warps + warp));
    }
  } else if (warp < shape.warps * shape.count) {
    work(Chunk<Spec>(call, warp));
  }
}

}  // namespace warpfold::device
