// Stable compaction, as one long row whose operator counts the items that it keeps.
//
// Each warp closes up its span in shared memory and, once it knows how many were kept before,
// writes it out as one run. Writing each 32 items as they are tested would leave sectors part
// filled.
#pragma once

#include "kernels/compaction.cuh"

namespace warpfold::device {

template <class Spec, class Inputs = typename Spec::Inputs, class Outputs = typename Spec::Outputs,
          class Rejected = typename Spec::Rejected>
class Compactor;

// The places of the kept items are listed from the front, if their indices are wanted. A partition
// leaves its items where they are, and lists the others' places from the back.
template <class Spec, class... In, class... Out, class... Other>
class Compactor<Spec, List<In...>, List<Out...>, List<Other...>> {
 public:
  WF_DEVICE Compactor(const Call<Spec>& call, const WarpBuffer<Spec>& buffer, const Span& span)
      : call_(call), buffer_(buffer), span_(span) {}

  // Returns how many items it kept.
  WF_DEVICE u32 close_up() {
    WF_UNROLL(1)
    for (u32 first = 0; first < span_.count; first += kBatch * kWarpSize) {
      const u32 item = first + lane_index();
      keep_batch(item, read_batch<In>(item)...);
    }
    sync_warp();
    return kept_;
  }

  // `before` is how many items the earlier spans kept.
  WF_DEVICE void write([[maybe_unused]] u64 before) const {
    [[maybe_unused]] const auto kept = [&](u32 i) -> u32 {
      return kPartitions ? buffer_.places()[i] : i;
    };
    [[maybe_unused]] const auto other = [&](u32 i) -> u32 {
      return buffer_.places()[span_.count - 1 - i];
    };
    (write<Out>(before, kept_, kept), ...);
    (write<Other>(span_.index - before, span_.count - kept_, other), ...);
  }

 private:
  static WF_CONSTANT u32 kBatch = Spec::kPack < 4 ? Spec::kPack : 8;
  static WF_CONSTANT bool kPartitions = sizeof...(Other) != 0;

  // A lane past the end reads the last item again.
  template <class Array>
  [[nodiscard]] WF_DEVICE Pack<typename Array::Item, kBatch> read_batch(u32 item) const {
    Pack<typename Array::Item, kBatch> batch;
    WF_UNROLL(kBatch)
    for (u32 i = 0; i < kBatch; ++i) {
      batch.item[i] =
          buffer_.template area<Array>()[smaller(item + i * kWarpSize, span_.count - 1)];
    }
    return batch;
  }

  WF_DEVICE void keep_batch(u32 first, const Pack<typename In::Item, kBatch>&... batch) {
    sync_warp();  // the writes may land on what other lanes have just read
    WF_UNROLL(kBatch)
    for (u32 i = 0; i < kBatch; ++i) {
      const u32 item = first + i * kWarpSize;
      const bool keeps = item < span_.count && call_.op.keeps(span_.index + item, batch.item[i]...);
      const u32 votes = ballot(keeps);
      const u32 place = kept_ + votes_before(votes);
      if constexpr (kPartitions) {
        if (item < span_.count) {
          buffer_.places()[keeps ? place : span_.count - 1 - (item - place)] =
              static_cast<u16>(item);
        }
      } else if (keeps) {
        (keep_value<In>(place, batch.item[i]), ...);
        if constexpr (Spec::kListsPlaces) buffer_.places()[place] = static_cast<u16>(item);
      }
      kept_ += count_ones(votes);
    }
  }

  template <class Array>
  WF_DEVICE void keep_value([[maybe_unused]] u32 place,
                            [[maybe_unused]] typename Array::Item value) const {
    if constexpr (((Out::kInput == Array::kInput) || ...))
      buffer_.template area<Array>()[place] = value;
  }

  template <class Array, class PlaceOf>
  WF_DEVICE void write(u64 first, u32 count, [[maybe_unused]] PlaceOf place_of) const {
    if constexpr (Array::kInput == kOwnArea) {
      write_compacted<Array>(call_, first, count,
                             [&](u32 i) { return span_.index + buffer_.places()[i]; });
    } else {
      (write_from<Array, In>(first, count, place_of), ...);
    }
  }

  template <class Array, class Input, class PlaceOf>
  WF_DEVICE void write_from([[maybe_unused]] u64 first, [[maybe_unused]] u32 count,
                            [[maybe_unused]] PlaceOf place_of) const {
    if constexpr (Array::kInput == Input::kInput) {
      write_compacted<Array>(call_, first, count,
                             [&](u32 i) { return buffer_.template area<Input>()[place_of(i)]; });
    }
  }

  const Call<Spec>& call_;
  const WarpBuffer<Spec>& buffer_;
  const Span& span_;
  u32 kept_ = 0;
};

template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void select(const Call<Spec>& call) {
  const Span span = take_span(call, kWarpSize * call.arguments.piece);
  const WarpBuffer<Spec> buffer(call, TileHeader<State>::kBytes, span.first, span.count);
  await_span(call, span, buffer);

  Compactor<Spec> compactor(call, buffer, span);
  const State kept = compactor.close_up();
  if (lane_index() == 0) TileHeader<State>::get().warp_total[warp_index()] = kept;
  sync_block();

  // A tile posts its count only once its items are in shared memory. So after this no read of the
  // places that this span writes is in flight, and the output may be the input.
  const State before = prefix_of_span(call, call.op, span, State{0}).outermost;
  write_count(call, span, before + kept);
  compactor.write(before);
}

}  // namespace warpfold::device
