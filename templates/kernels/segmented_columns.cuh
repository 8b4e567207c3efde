// Scan and reduce of columns that are cut into segments, which all columns share.
//
// A tile is a span of the merge path (see merge_path.cuh) for some columns, so the path is searched
// once for all of them. Each thread of a column takes an equal piece of that span. In the order of
// the scan, a piece holds the end of a segment that enters it, some whole segments, and the start
// of one that leaves. With no boundary in it, one segment both enters and leaves.
#pragma once

#include "kernels/column_share.cuh"
#include "kernels/column_tile.cuh"
#include "kernels/line_segments.cuh"

namespace warpfold::device {

// A segment's steps in a tile. Cut 0 is of the segment that began before the tile, and cut n of the
// one whose boundary is its nth.
class Cut {
 public:
  // An end past the tile is one past its last step.
  WF_DEVICE Cut(const StepRange& range, const MergeSpan& span)
      : bits_(items_before(range.begin, span.first_item, span.items) |
              items_before(range.end, span.first_item, span.items + 1) << kStepBits |
              (range.exists ? kExists : 0) | (range.begin == range.end ? kIsEmpty : 0)) {}

  [[nodiscard]] WF_DEVICE u32 begin() const { return bits_ % kMaxDistance; }
  [[nodiscard]] WF_DEVICE u32 end() const { return (bits_ >> kStepBits) % kMaxDistance; }
  [[nodiscard]] WF_DEVICE bool exists() const { return (bits_ & kExists) != 0; }
  [[nodiscard]] WF_DEVICE bool is_empty() const { return (bits_ & kIsEmpty) != 0; }

 private:
  static WF_CONSTANT u32 kStepBits = 15;
  static WF_CONSTANT u32 kExists = 1U << 30;
  static WF_CONSTANT u32 kIsEmpty = 1U << 31;
  static_assert(kMaxDistance == 1U << kStepBits);

  u32 bits_;
};
static_assert(sizeof(Cut) == kCutBytes);

// The start of shared memory.
struct CutHeader {
  WF_DEVICE static CutHeader& get() { return *reinterpret_cast<CutHeader*>(shared_memory()); }

  Ticket ticket;
  MergeSpan span;
  u64 skipped;  // the steps of cut 0's segment before the tile
  u32 since;    // the tile with the last boundary before this one, in the order of the scan
  bool has_gap[kWarps];
};
static_assert(sizeof(CutHeader) <= kHeaderWordBytes);

// One thread's piece of a tile: the parts of the cuts from `low` to `high`.
template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
class CutPiece {
 public:
  // The cuts and the header must be in shared memory.
  WF_DEVICE CutPiece(const ColumnShare<Spec>& share, const MergeSpan& span, const Cut* cuts)
      : call_(share.call),
        share_(share),
        span_(span),
        cuts_(cuts),
        skipped_(CutHeader::get().skipped),
        since_(CutHeader::get().since),
        rows_{call_.rows_from(larger<u64>(span.first_boundary, 1) - 1),
              {call_.operands.word + Spec::kItemDims, share.first_column},
              share.column} {
    const u32 places = span.items + span.boundaries;
    const u32 piece = call_.arguments.piece;
    const u32 rank = in_scan_order<Spec>(share.rank, call_.arguments.columns.pieces);
    const u32 from = share.is_active ? smaller(rank * piece, places) : places;
    const u32 to = smaller(from + piece, places);
    low_ = boundaries_before(from);
    high_ = clamped(boundaries_before(to), low_, low_ + to - from);
    first_step_ = smaller(from - low_, span.items);
    end_step_ = clamped(to - high_, first_step_, span.items);
  }

  [[nodiscard]] WF_DEVICE u32 entering() const { return Spec::kReverse ? high_ : low_; }
  [[nodiscard]] WF_DEVICE u32 leaving() const { return Spec::kReverse ? low_ : high_; }
  [[nodiscard]] WF_DEVICE bool restarts() const { return low_ != high_; }
  WF_DEVICE static u32 after(u32 cut) { return Spec::kReverse ? cut - 1 : cut + 1; }

  [[nodiscard]] WF_DEVICE Column part(u32 cut) const {
    const Steps steps = steps_of(cut);
    const auto& segmented = call_.arguments.segmented;
    u64 index = (cut == 0 ? skipped_ : 0) + steps.first - cuts_[cut].begin();
    if (!Spec::kScan && kIsGiven<typename Spec::SegmentCount> && segmented.indexes_lines != 0) {
      index = (span_.first_item + steps.first) % larger<u64>(segmented.line_length, 1);
    }
    return piece_of(steps, static_cast<i64>(index));
  }

  // The steps between that part and the next, which are in no segment.
  [[nodiscard]] WF_DEVICE Column gap_after(u32 cut) const {
    const u32 first = steps_of(cut).end;
    return piece_of({first, cut == high_ ? end_step_ : larger(first, steps_of(cut + 1).first)}, 0);
  }

  // Whether the part has the segment's first item in the order of the scan, if it has any.
  [[nodiscard]] WF_DEVICE bool opens(u32 cut) const {
    return Spec::kReverse ? cuts_[cut].end() <= end_step_ : part(cut).index == 0;
  }

  [[nodiscard]] WF_DEVICE State seed(u32 cut) const {
    return cuts_[cut].exists() ? call_.seed(rows_, row_of(cut)) : call_.op.identity();
  }

  WF_DEVICE void finish(u32 cut, const State& total) const {
    if (cuts_[cut].exists()) call_.finish(rows_, row_of(cut), total, cuts_[cut].is_empty());
  }

  // Every thread gives the total of the part that leaves its piece, and the tile publishes its own.
  // One that `wants` gets what the tile's earlier pieces hold of the segment that enters it.
  [[nodiscard]] WF_DEVICE State trade(const State& own, bool wants) const {
    const u32 pieces = call_.arguments.columns.pieces;
    u32 first_rank = 0;
    if (!enters_tile()) {
      const u32 place = place_of(Spec::kReverse ? entering() + 1 : entering());
      first_rank = in_scan_order<Spec>(smaller(place / call_.arguments.piece, pieces - 1), pieces);
    }
    const State before = share_.pieces_before(own, wants || share_.closes_tile, first_rank);
    if (share_.closes_tile) {
      share_.look_back().publish(restarts() ? own : call_.op.combine(before, own),
                                 span_.boundaries != 0 ? share_.position : since_);
    }
    return before;
  }

  // What earlier tiles hold of the segment that enters this piece. Every thread calls it.
  [[nodiscard]] WF_DEVICE LevelTable<State> earlier_tiles() const {
    LevelTable<State> levels = share_.levels_above(since_);
    if (!enters_tile()) levels.count = 0;
    return levels;
  }

  WF_DEVICE void store_parts(const ColumnTile<Spec>& tile) const {
    WF_UNROLL(1)
    for (u32 cut = low_; cut <= high_; ++cut) {
      const Steps steps = steps_of(cut);
      tile.store_alone(share_.column, steps.first, steps.end - steps.first,
                       typename Spec::Outputs{});
    }
  }

 private:
  struct Steps {
    u32 first;
    u32 end;
  };

  [[nodiscard]] WF_DEVICE Steps steps_of(u32 cut) const {
    const u32 first = clamped(cuts_[cut].begin(), first_step_, end_step_);
    return {first, clamped(cuts_[cut].end(), first, end_step_)};
  }

  [[nodiscard]] WF_DEVICE Column piece_of(Steps steps, i64 index) const {
    const u32 pitch = call_.arguments.columns.pitch;
    return {steps.first * pitch + share_.column, steps.end - steps.first, index, pitch};
  }

  // Of a cut's boundary, in the tile.
  [[nodiscard]] WF_DEVICE u32 place_of(u32 cut) const { return cuts_[cut].begin() + cut - 1; }

  [[nodiscard]] WF_DEVICE u32 boundaries_before(u32 place) const {
    u32 low = 0;
    WF_UNROLL(1)
    for (u32 high = span_.boundaries; low < high;) {
      const u32 middle = (low + high + 1) / 2;
      const bool precedes = place_of(middle) < place;
      low = precedes ? middle : low;
      high = precedes ? high : middle - 1;
    }
    return low;
  }

  [[nodiscard]] WF_DEVICE bool enters_tile() const {
    return entering() == (Spec::kReverse ? span_.boundaries : 0);
  }

  [[nodiscard]] WF_DEVICE u32 row_of(u32 cut) const {
    return span_.first_boundary == 0 ? cut - 1 : cut;
  }

  const Call<Spec>& call_;
  const ColumnShare<Spec>& share_;
  const MergeSpan& span_;
  const Cut* cuts_;
  u64 skipped_;
  u32 since_;
  SegmentRows<Spec> rows_;
  u32 low_ = 0;
  u32 high_ = 0;
  u32 first_step_ = 0;
  u32 end_step_ = 0;
};

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void scan_parts(const ColumnShare<Spec>& share, const ColumnTile<Spec>& tile,
                          const CutPiece<Spec>& piece) {
  const Call<Spec>& call = share.call;
  const Op& op = call.op;
  State seed = share.is_active ? piece.seed(piece.entering()) : op.identity();
  State before = piece.trade(tile.fold(piece.part(piece.leaving())), share.is_active);
  LevelTable<State> levels = piece.earlier_tiles();
  if constexpr (!Op::kNests) {
    if (share.is_active)
      seed = total_through(op, Prefix<State, 0, LevelTable<State>>{seed, levels}, before);
  }
  bool has_gap = false;
  WF_UNROLL(1)
  for (u32 cut = piece.entering(); share.is_active; cut = piece.after(cut)) {
    const bool leaves = cut == piece.leaving();
    // The next seed is on its way while this part is scanned.
    const State next_seed = leaves ? seed : piece.seed(piece.after(cut));
    const auto prefix = [&] {
      if constexpr (Op::kNests) {
        return extended(op, prefix_of_tile<3, true>(op, seed, levels), before);
      } else {
        return Prefix<State>{seed};
      }
    }();
    const State total = tile.scan(piece.part(cut), prefix, piece.opens(cut) && !call.seeded());
    if (const Column gap = piece.gap_after(cut); gap.count != 0) {
      has_gap = call.arguments.zeroes_gaps == 0;
      if (!has_gap) tile.clear(gap);
    }
    if (leaves) break;
    piece.finish(cut, total);
    seed = next_seed;
    before = op.identity();
    levels.count = 0;
  }

  // Where some items must stay as they are, each thread stores its own parts.
  bool* warp_gaps = CutHeader::get().has_gap;
  has_gap = ballot(has_gap) != 0;
  if (lane_index() == 0) warp_gaps[warp_index()] = has_gap;
  sync_block();
  WF_UNROLL(kWarps)
  for (u32 warp = 0; warp < kWarps; ++warp) has_gap |= warp_gaps[warp];
  if (!has_gap) {
    tile.store();
  } else if (share.is_active) {
    piece.store_parts(tile);
  }
}

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void reduce_parts(const ColumnShare<Spec>& share, const ColumnTile<Spec>& tile,
                            const CutPiece<Spec>& piece, bool ends_segments) {
  const Op& op = share.call.op;
  State first = op.identity();
  State last = op.identity();
  WF_UNROLL(1)
  for (u32 cut = piece.entering(); share.is_active; ++cut) {
    last = tile.fold(piece.part(cut));
    if (cut == piece.leaving()) break;
    if (cut == piece.entering()) {
      first = last;
    } else {
      piece.finish(cut, op.combine(piece.seed(cut), last));
    }
  }
  const State before = piece.trade(last, piece.restarts());
  if (!ends_segments) return;
  const LevelTable<State> levels = piece.earlier_tiles();
  if (!piece.restarts()) return;
  const Prefix<State, 0, LevelTable<State>> prefix{piece.seed(piece.entering()), levels};
  piece.finish(piece.entering(), total_through(op, prefix, op.combine(before, first)));
}

// Fills the list of cuts and the rest of the header, and checks the segments. A sync must follow.
template <class Spec>
WF_DEVICE void list_cuts(const ColumnShare<Spec>& share, const LineSegments<Spec>& segments,
                         const MergeSpan& span, Cut* cuts) {
  WF_UNROLL(1)
  for (u32 cut = thread_index(); cut <= span.boundaries; cut += kThreads) {
    const u64 segment = span.first_boundary + cut - 1;
    const StepRange range = segments.range(segment);
    cuts[cut] = Cut(range, span);
    if (cut == 0) CutHeader::get().skipped = span.first_item - range.begin;
    if (range.exists) segments.check(segment);
  }
  if (thread_index() != kThreads - 1) return;
  segments.require(span.is_as_found, kUnknownIndex);
  const u64 boundary = span.first_boundary + (Spec::kReverse ? span.boundaries : ~u64{0});
  u32 since = share.position;
  if (boundary < segments.count()) {
    const auto tile = static_cast<u32>((boundary + segments.range(boundary).begin) / share.height);
    since = smaller(since, in_scan_order<Spec>(tile, share.call.arguments.tiles_per_row));
  }
  CutHeader::get().since = since;
}

template <class Spec>
WF_DEVICE void segmented_columns(const Call<Spec>& call) {
  const Arguments& arguments = call.arguments;
  call.await_memory();
  const ColumnShare<Spec> share(call);
  const LineSegments<Spec> segments(call);
  if (warp_index() == 0) {
    const u64 tiles_before = in_scan_order<Spec>(share.position, arguments.tiles_per_row);
    const MergeSpan found = find_span(segments, tiles_before * share.height, share.height,
                                      arguments.segmented.search_shift);
    if (lane_index() == 0) CutHeader::get().span = found;
  }
  sync_block();
  const MergeSpan span = CutHeader::get().span;
  // Other segments would have to be read first, which would hold up every tile's load.
  const bool is_in_gap = segments.kAreBlocks && span.boundaries == 0 &&
                         segments.range(span.first_boundary - 1).end <= span.first_item;
  const ColumnTile<Spec> tile(call, share.kHeaderBytes, share.first_column, share.columns,
                              span.first_item, span.items, !is_in_gap);
  if (!is_in_gap) share.prefetch_ahead_of(span.first_item, span.items);
  Cut* cuts =
      reinterpret_cast<Cut*>(shared_memory() + arguments.segmented.cuts_end) - span.boundaries - 1;
  list_cuts(share, segments, span, cuts);
  tile.wait();

  const CutPiece<Spec> piece(share, span, cuts);
  if constexpr (Spec::kScan) {
    scan_parts(share, tile, piece);
  } else {
    reduce_parts(share, tile, piece, span.boundaries != 0);
  }
}

}  // namespace warpfold::device
