// A warp's staged items, worked on a segment at a time: a short one by one lane, and a long one by
// all.
#pragma once

#include "kernels/warp_buffer.cuh"

namespace warpfold::device {

// What a span holds of one segment: the staged items [begin, end).
struct SegmentPart {
  u32 begin;
  u32 end;
  i64 index;  // of the first of them, in the segment
};

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
class SegmentBuffer : public WarpBuffer<Spec> {
 public:
  WF_DEVICE SegmentBuffer(const Call<Spec>& call, u32 header_bytes, u64 first, u32 count)
      : WarpBuffer<Spec>(call, header_bytes, first, count) {}

  // This lane's piece, when the whole warp takes a part.
  [[nodiscard]] WF_DEVICE static Stretch<false> share_of(const SegmentPart& part) {
    const u32 length = share_length(part);
    const u32 from = aligned_begin(part) + in_scan_order<Spec>(lane_index(), kWarpSize) * length;
    const u32 first = clamped(from, part.begin, part.end);
    return {first, smaller(from + length, part.end) - first, part.index + (first - part.begin)};
  }

  // The total of the lanes' pieces up to and including this lane's.
  [[nodiscard]] WF_DEVICE State fold_shares(const SegmentPart& part) const {
    const Stretch<false> piece = share_of(part);
    Ranks used{0, kWarpSize};
    if constexpr (Op::kNests) {
      const u32 lanes = count_ones(ballot(piece.count != 0));
      used = Spec::kReverse ? Ranks{kWarpSize - lanes, kWarpSize} : Ranks{0, lanes};
    }
    return scan_lanes(call_.op, this->fold(piece), kWarpSize, used);
  }

  // `through` is from fold_shares. Gives every lane the state after the part.
  template <class Before>
  WF_DEVICE State complete(const SegmentPart& part, const State& through, const Before& prefix,
                           bool from_nothing) const {
    if constexpr (Spec::kScan) {
      const Stretch<false> piece = share_of(part);
      const bool opens =
          Spec::kReverse ? piece.first + piece.count == part.end : piece.first == part.begin;
      this->scan(piece, extended(call_.op, prefix, warp_shift_scan(call_.op, through)),
                 from_nothing && opens);
    }
    return total_through(call_.op, prefix, shuffle(through, kWarpSize - 1));
  }

  // Each lane takes its own part if that is short. The whole warp takes the others in turn.
  [[nodiscard]] WF_DEVICE State run_batch(const SegmentPart& mine, const State& seed,
                                          bool leaves) const {
    const u32 length = mine.end - mine.begin;
    const u32 longest_short = kTurn + kTurn * count_ones(ballot(length > kTurn));
    const bool is_long = length > (Op::kNests && leaves ? kTurn : longest_short);
    const Stretch<false> piece{mine.begin, is_long ? 0 : length, mine.index};
    State total;
    if constexpr (Spec::kScan) {
      total = this->scan(piece, Prefix<State>{seed}, !call_.seeded());
    } else {
      total = call_.op.combine(seed, this->fold(piece));
    }
    WF_UNROLL(1)
    for (u32 waiting = ballot(is_long); waiting != 0; waiting &= waiting - 1) {
      const u32 owner = lowest_one(waiting);
      const SegmentPart shared{shuffle(mine.begin, owner), shuffle(mine.end, owner),
                               shuffle(mine.index, owner)};
      const State after = complete(shared, fold_shares(shared), Prefix<State>{shuffle(seed, owner)},
                                   !call_.seeded());
      if (lane_index() == owner) total = after;
    }
    return total;
  }

 private:
  using WarpBuffer<Spec>::call_;

  // A turn of the whole warp costs about as much as this many serial steps, and more if the
  // operator nests.
  static WF_CONSTANT u32 kTurn = Op::kNests ? 28 : 24;

  WF_DEVICE static u32 aligned_begin(const SegmentPart& part) {
    return part.begin - part.begin % Spec::kPack;
  }

  // Lanes start in different banks. In a scan that nests, the part that leaves must be grouped as
  // its published total was, so there one lane takes all of a short part. Each lane in use costs
  // such a scan a serial step, so fewer take more.
  WF_DEVICE static u32 share_length(const SegmentPart& part) {
    constexpr u32 kRound = kWarpSize * Spec::kPack;
    const u32 items = part.end - aligned_begin(part);
    const bool is_serial = Op::kNests && part.end - part.begin <= kTurn;
    return is_serial
               ? items
               : (larger((items + kRound - 1) / kRound, Op::kNests ? 1U : 0U) | 1) * Spec::kPack;
  }
};

}  // namespace warpfold::device
