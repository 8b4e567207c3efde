// The segments of a column that is one or more lines, end to end. They are numbered on from line to
// line. Each has a boundary at its begin, and one more boundary follows the last item.
//
// A segment's begin and end come from two arrays, or else it is a block. Either may leave a gap
// before the next segment. They are not trusted: each is clamped to its line.
#pragma once

#include "kernels/call.cuh"
#include "kernels/merge_path.cuh"

namespace warpfold::device {

// The steps [begin, end) of the column.
struct StepRange {
  u64 begin;
  u64 end;
  bool exists;
};

// Finds a column's items in the arrays that have one for each segment.
template <class Spec>
struct SegmentRows {
  [[nodiscard]] WF_DEVICE auto cursor(const u64* strides) const {
    return [by_segment = segments.cursor(strides),
            start = columns.cursor(strides + Spec::kRowDims)(column)](u32 distance) {
      return start + by_segment(distance);
    };
  }

  Origin<Spec::kRowDims> segments;
  Origin<Spec::kColumnDims> columns;
  u32 column;
};

template <class Spec>
class LineSegments {
 public:
  static WF_CONSTANT bool kAreBlocks = !kIsGiven<typename Spec::Begins>;

  WF_DEVICE explicit LineSegments(const Call<Spec>& call)
      : call_(call),
        length_(call.template count_in<typename Spec::Length>(shape().line_length)),
        listed_(call.template count_in<typename Spec::SegmentCount>(shape().per_line)) {}

  [[nodiscard]] WF_DEVICE u64 count() const { return shape().count + 1; }
  [[nodiscard]] WF_DEVICE u64 items() const { return call_.arguments.row_length; }

  [[nodiscard]] WF_DEVICE bool precedes(u64 boundary, u64 place) const {
    return boundary < count() && boundary + range(boundary).begin < place;
  }

  // For the one before the first, whose number wraps, and for those after the last too.
  [[nodiscard]] WF_DEVICE StepRange range(u64 segment) const {
    if (segment >= shape().count) {
      const u64 edge = segment == ~u64{0} ? 0 : items();
      return {edge, edge, false};
    }
    const u64 line = line_of(segment);
    const u64 number = segment - line * shape().per_line;
    const u64 start = line * shape().line_length;
    if (!is_listed(number)) return {start + length_, start + length_, false};
    const i64 length = static_cast<i64>(length_);
    const i64 begin = clamped<i64>(given<typename Spec::Begins>(segment, number), 0, length);
    const i64 end = clamped(given<typename Spec::Ends>(segment, number + 1), begin, length);
    return {start + begin, start + end, true};
  }

  // Of a segment that exists.
  WF_DEVICE void check([[maybe_unused]] u64 segment) const {
    if constexpr (!kAreBlocks) {
      const bool is_first = segment == line_of(segment) * shape().per_line;
      const i64 least = is_first ? 0 : given<typename Spec::Ends>(segment - 1, 0);
      const i64 begin = given<typename Spec::Begins>(segment, 0);
      const i64 end = given<typename Spec::Ends>(segment, 0);
      // Segments that an earlier kernel has listed do not have the caller's numbers.
      require(least <= begin && begin <= end && end <= static_cast<i64>(length_),
              kIsGiven<typename Spec::SegmentCount> ? kUnknownIndex : segment);
    }
  }

  WF_DEVICE void require([[maybe_unused]] bool holds, [[maybe_unused]] u64 segment) const {
    if constexpr (!kAreBlocks) {
      if (!holds) report(call_.arguments.port, Fault::kBadSegment, segment);
    }
  }

 private:
  [[nodiscard]] WF_DEVICE const auto& shape() const { return call_.arguments.segmented; }

  [[nodiscard]] WF_DEVICE u64 line_of(u64 segment) const {
    return Spec::kJoinsLines ? segment / shape().per_line : 0;
  }

  [[nodiscard]] WF_DEVICE bool is_listed(u64 number) const {
    return !kIsGiven<typename Spec::SegmentCount> || number < listed_;
  }

  // The array's item for the segment. With no array, the length of that many `blocks`.
  template <class Array>
  [[nodiscard]] WF_DEVICE i64 given([[maybe_unused]] u64 segment,
                                    [[maybe_unused]] u64 blocks) const {
    if constexpr (kIsGiven<Array>) {
      return as_index(Array::at(call_.operands, call_.rows_from(segment), 0));
    } else {
      return static_cast<i64>(blocks * shape().block_size);
    }
  }

  const Call<Spec>& call_;
  u64 length_;  // of the part of each line that counts
  u64 listed_;  // how many of its segments do
};

}  // namespace warpfold::device
