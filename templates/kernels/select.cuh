// Stable compaction, as one long row whose operator counts the items that it keeps.
//
// Each warp closes up its span in shared memory and, once it knows how many were kept before,
// writes it out as one run. Writing each 32 items as they are tested would leave sectors part
// filled.
#pragma once

#include "kernels/long_rows.cuh"

namespace warpfold::device {

template <class Spec, class Inputs = typename Spec::Inputs, class Outputs = typename Spec::Outputs>
class Compactor;

// An output is staged in its input's area. That of the indices holds each item's place in the span.
template <class Spec, class... In, class... Out>
class Compactor<Spec, List<In...>, List<Out...>> {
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

  WF_DEVICE void write([[maybe_unused]] u64 before) const { (write<Out>(before), ...); }

 private:
  static WF_CONSTANT u32 kBatch = Spec::kPack < 4 ? Spec::kPack : 8;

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
      const u32 place = kept_ + count_ones(votes & ((1U << lane_index()) - 1));
      if (keeps) {
        (keep_value<In>(place, batch.item[i]), ...);
        (keep_place<Out>(place, item), ...);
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

  template <class Array>
  WF_DEVICE void keep_place([[maybe_unused]] u32 place, [[maybe_unused]] u32 item) const {
    if constexpr (Array::kInput == kOwnArea) places<Array>()[place] = static_cast<u16>(item);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE u16* places() const {
    return reinterpret_cast<u16*>(buffer_.template area<Array>());
  }

  template <class Array, class Item = typename Array::Item>
  WF_DEVICE void write(u64 before) const {
    const u32 count = items_before(call_.arguments.long_rows.capacity, before, kept_);
    const u64 stride = *call_.template strides<Array>();
    const auto global = [&](u32 i) {
      return call_.template data<Array>(before * stride + i * stride);
    };
    // After the head each store starts at a multiple of 32 items, and so fills whole sectors.
    const u32 head = (0 - static_cast<u32>(before)) % kWarpSize;
    const auto copy = [&](u32 i) {
      if constexpr (Array::kInput == kOwnArea) {
        *global(i) = static_cast<Item>(span_.index + places<Array>()[i]);
      } else {
        *global(i) = buffer_.template area<Array>()[i];
      }
    };
    if (lane_index() < smaller(head, count)) copy(lane_index());
    WF_UNROLL(4)
    for (u32 i = head + lane_index(); i < count; i += kWarpSize) copy(i);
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
  const State before = prefix_of_span(call, span, State{0}).outermost;
  if (span.position == span.tiles - 1 && thread_index() == kThreads - 1) {
    call.finish(call.rows_from(0), 0, before + kept);
  }
  compactor.write(before);
}

}  // namespace warpfold::device
