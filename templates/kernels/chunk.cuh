// A chunk is some steps of one column, which one thread takes by itself and straight from global
// memory. That suits a state that is much larger than the items that it is made from, since few
// states are combined with each other and none is stored for an item.
//
// The lanes of a warp have the same chunk of neighbouring columns, and so the same segments. A
// first pass leaves what each chunk passes on, a scan of those gives each what it starts from, and
// a second pass does the work. No thread waits for another.
#pragma once

#include "adaptors/carry.cuh"
#include "kernels/chunk_items.cuh"
#include "kernels/line_segments.cuh"

namespace warpfold::device {

// What a chunk has of one segment.
struct ChunkPart {
  u64 segment;
  u64 begin;  // of the segment
  u64 first;
  u32 count;
  // Whether it has the segment's first item in the order of the scan, and its last.
  bool opens;
  bool closes;
};

// The lanes past the end of their line repeat its last column.
struct ChunkPlace {
  WF_DEVICE ChunkPlace(const Arguments& arguments, u64 warp)
      : number(warp / arguments.chunks.warps),
        line(warp % arguments.chunks.warps / arguments.chunks.warps_in_line *
             arguments.chunks.lanes),
        warp_in_line(warp % arguments.chunks.warps_in_line),
        lane(warp_in_line * kWarpSize + lane_index()),
        column(line + smaller(lane, arguments.chunks.lanes - 1)) {}

  u64 number;
  u64 line;  // the first column of those that share all but the last dimension with this one
  u64 warp_in_line;
  u64 lane;
  u64 column;
};

template <class Spec>
class Chunk : public ChunkItems<Spec> {
 public:
  using Part = ChunkPart;

  // It waits for earlier kernels once it has found its addresses.
  WF_DEVICE Chunk(const Call<Spec>& call, const ChunkPlace& place)
      : ChunkItems<Spec>(call, place.column, place.line + place.warp_in_line,
                         place.lane < call.arguments.chunks.lanes),
        place_(place),
        segments_((call.await_memory(), call)) {
    this->read_fixed();
  }

  [[nodiscard]] WF_DEVICE u64 number() const { return place_.number; }

  // For the seeds and totals.
  [[nodiscard]] WF_DEVICE SegmentRows<Spec> row_of(const Part& part) const {
    return {call_.rows_from(part.segment), this->origin(), 0};
  }

  [[nodiscard]] WF_DEVICE auto piece_of(const Part& part) const {
    return this->piece(part.first, part.count, static_cast<i64>(part.first - part.begin), true);
  }

  // Up to a group of items that have been read before, from the place `from` on in the order of the
  // scan.
  [[nodiscard]] WF_DEVICE auto piece_of(const Part& part, u32 from, u32 count) const {
    const u64 first = part.first + (Spec::kReverse ? part.count - from - count : from);
    const auto piece = this->piece(first, count, static_cast<i64>(first - part.begin), false);
    this->hold(piece, 0);
    return piece;
  }

  // Calls `visit(part)` on each, and `skip(step)` on the steps that are in no segment. An empty
  // segment goes to the chunk that has its begin.
  template <class Visitor, class Skipper>
  WF_DEVICE void for_each_part(Visitor visit, Skipper skip) const {
    const u64 first = number() * shape().steps;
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
          segment >= segments || (range.begin >= end && number() + 1 != shape().count);
      WF_UNROLL(1)
      for (; step < (is_past ? end : smaller(range.begin, end)); ++step) skip(step);
      if (is_past) break;
      const bool starts = range.begin >= first;
      const bool ends = range.end <= end;
      const Part part{segment,
                      range.begin,
                      step,
                      static_cast<u32>(clamped(range.end, step, end) - step),
                      Spec::kReverse ? ends : starts,
                      Spec::kReverse ? starts : ends};
      visit(part);
      step += part.count;
    }
  }

  // Between them, the chunks of the first column check every segment.
  WF_DEVICE void check_segments() const {
    if (LineSegments<Spec>::kAreBlocks || place_.line != 0 || place_.warp_in_line != 0) return;
    WF_UNROLL(1)
    for (u64 segment = number() * kWarpSize + lane_index();
         segment < call_.arguments.segmented.count; segment += shape().count * kWarpSize) {
      segments_.check(segment);
    }
  }

  // Its words in an array of (chunks, words, columns).
  template <class Array, class Value>
  WF_DEVICE void leave(bool restarts, const Value& value) const {
    if (!this->is_active()) return;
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
  using ChunkItems<Spec>::call_;

  [[nodiscard]] WF_DEVICE const auto& shape() const { return call_.arguments.chunks; }

  template <class Array, class Value>
  [[nodiscard]] WF_DEVICE u32* words_in() const {
    return call_.template data<Array>() +
           number() * (Words<Value>::kCount + 1) * call_.arguments.rows + place_.column;
  }

  ChunkPlace place_;
  LineSegments<Spec> segments_;
};

// Calls `work(chunk)` on each of this thread's, against the order of the scan.
template <class Spec, class Work>
WF_DEVICE void for_each_chunk(const Call<Spec>& call, Work work) {
  const auto& shape = call.arguments.chunks;
  // The shuffle tells the compiler that the lanes agree, and so take the same branches.
  const u64 warp =
      static_cast<u64>(block_index()) * shape.warps_in_block + shuffle_word(warp_index(), 0);
  if constexpr (Spec::kPass == Pass::kOrderedGradients) {
    WF_UNROLL(1)
    for (u64 taken = 0; warp < shape.warps && taken < shape.count; ++taken) {
      const u64 number = Spec::kReverse ? taken : shape.count - 1 - taken;
      work(Chunk<Spec>(call, {call.arguments, number * shape.warps + warp}));
    }
  } else if (warp < shape.warps * shape.count) {
    work(Chunk<Spec>(call, {call.arguments, warp}));
  }
}

}  // namespace warpfold::device
