// Where runs of equal keys start in a warp's span, as a bit for each item. A list of their places
// would take up to half as much shared memory again as the keys, and so leave fewer in flight.
#pragma once

#include "kernels/long_rows.cuh"
#include "keys.cuh"

namespace warpfold::device {

// In each round a lane has one word, for a share of neighbouring items.
template <u32 Pack>
class Heads {
 public:
  // `before` is the key before the span, unless that starts the array.
  template <class Key>
  WF_DEVICE Heads(const Key* keys, Key before, const Span& span, u32* words)
      : words_(words + lane_index()), items_(span.count) {
    WF_UNROLL(1)
    for (u32 round = 0; round * kRoundItems < items_; ++round) {
      const u32 first = round * kRoundItems + lane_index() * kShare;
      const u32 count = items_before(items_, first, kShare);
      Key previous = first == 0 || count == 0 ? before : keys[first - 1];
      u32 marks = first == 0 && span.first == 0 ? 1 : 0;
      WF_UNROLL(kHeadPacks)
      for (u32 item = 0; item < kShare; item += Pack) {
        const auto pack = read_pack<Pack>(keys + (item < count ? first + item : 0));
        WF_UNROLL(Pack)
        for (u32 i = 0; i < Pack; ++i) {
          if (keys_differ(previous, pack.item[i])) marks |= 1U << (item + i);
          previous = pack.item[i];
        }
      }
      marks &= (1U << count) - 1;
      words_[round * kWarpSize] = marks;
      count_ += count_ones(marks);
      if (marks != 0) last_ = first + bit_width(marks) - 1;
    }
    count_ = shuffle(warp_reduce(Adding{}, count_), 0);
    last_ = shuffle(warp_reduce(Larger{}, last_), 0);
  }

  [[nodiscard]] WF_DEVICE u32 count() const { return count_; }

  // The place of the last, or 0 if there is none.
  [[nodiscard]] WF_DEVICE u32 last() const { return last_; }

  // A lane's share of up to 32 heads that follow each other.
  struct Head {
    bool is_mine;
    u32 number;
    u32 previous;  // the place of the one before, or 0
    u32 place;
  };

  // The warp takes them in order. If the walk `ends`, the end of the span counts as one more.
  class Walk {
   public:
    WF_DEVICE Walk(const Heads& heads, bool ends) : heads_(heads), ends_(ends) {}

    [[nodiscard]] WF_DEVICE bool is_done() const {
      return taken_ == heads_.count_ + (ends_ ? 1 : 0);
    }

    WF_DEVICE Head next() {
      WF_UNROLL(1)
      while (left_ == 0) start_round();
      const u32 count = smaller(left_, kWarpSize);
      const u32 number = in_round_ - left_ + smaller(lane_index(), count - 1);
      const u32 place = (rounds_ - 1) * kRoundItems + place_of(number, marks_, through_);
      const u32 before = shuffle_up(place, 1, kWarpSize);
      const Head head{lane_index() < count, taken_ + lane_index(),
                      lane_index() == 0 ? latest_ : before, place};
      latest_ = shuffle(place, kWarpSize - 1);
      taken_ += count;
      left_ -= count;
      return head;
    }

   private:
    WF_DEVICE void start_round() {
      const u32 first = rounds_ * kRoundItems;
      marks_ = first < heads_.items_ ? heads_.words_[rounds_ * kWarpSize] : 0;
      const u32 end = heads_.items_ - first - lane_index() * kShare;
      if (ends_ && end < kShare) marks_ |= 1U << end;
      through_ = warp_inclusive_scan(Adding{}, count_ones(marks_));
      left_ = in_round_ = shuffle(through_, kWarpSize - 1);
      ++rounds_;
    }

    const Heads& heads_;
    bool ends_;
    u32 taken_ = 0;
    u32 latest_ = 0;
    u32 rounds_ = 0;  // that have been started
    u32 marks_ = 0;
    u32 through_ = 0;
    u32 in_round_ = 0;
    u32 left_ = 0;  // of those
  };

 private:
  static WF_CONSTANT u32 kShare = kHeadPacks * Pack;
  static WF_CONSTANT u32 kRoundItems = kShare * kWarpSize;
  static_assert(kShare < 32);

  struct Adding {
    WF_DEVICE static u32 combine(u32 l, u32 r) { return l + r; }
  };

  struct Larger {
    WF_DEVICE static u32 combine(u32 l, u32 r) { return larger(l, r); }
  };

  // Of that head in its round: one binary search for its lane, and one for its bit. `through`
  // counts the heads up to the end of this lane's share.
  WF_DEVICE static u32 place_of(u32 number, u32 marks, u32 through) {
    u32 owner = 0;
    WF_UNROLL(5)
    for (u32 half = kWarpSize / 2; half != 0; half /= 2) {
      if (shuffle(through, owner + half - 1) <= number) owner += half;
    }
    u32 rank = number - shuffle(through - count_ones(marks), owner);
    const u32 bits = shuffle(marks, owner);
    u32 bit = 0;
    WF_UNROLL(5)
    for (u32 half = 16; half != 0; half /= 2) {
      const u32 below = count_ones(bits >> bit & ((1U << half) - 1));
      bit += below <= rank ? half : 0;
      rank -= below <= rank ? below : 0;
    }
    return owner * kShare + bit;
  }

  u32* words_;
  u32 items_;
  u32 count_ = 0;
  u32 last_ = 0;
};

}  // namespace warpfold::device
