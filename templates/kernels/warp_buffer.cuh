// A warp's part of shared memory, and the consecutive items of every array that it holds.
#pragma once

#include "kernels/staged.cuh"
#include "tile/staging.cuh"

namespace warpfold::device {

// Dense inputs come by the copy engine if `InBulk`.
template <class Spec, bool InBulk = kHasBulkCopy, class Inputs = typename Spec::Inputs,
          class Outputs = typename Spec::Outputs>
class WarpBuffer;

template <class Spec, bool InBulk, class... In, class... Out>
class WarpBuffer<Spec, InBulk, List<In...>, List<Out...>>
    : public Staged<Spec, WarpBuffer<Spec, InBulk>, InBulk> {
 public:
  // Starts to load the `count` items from item `first` on. wait() must follow.
  WF_DEVICE WarpBuffer(const Call<Spec>& call, u32 header_bytes, u64 first, u32 count)
      : Staged<Spec, WarpBuffer, InBulk>(
            call, shared_memory() + header_bytes + warp_index() * call.arguments.warp_bytes, first),
        origin_(call.items_from(first)),
        count_(count) {
    (load<In>(), ...);
  }

  WF_DEVICE void wait() const {
    if constexpr (!InBulk || (!In::kDense || ...)) gather_wait();
    sync_warp();
    (wait_for<In>(), ...);
  }

  // Stores the results [from, end). If `Aligned`, `from` is on a 16-byte boundary in every area.
  // warp_store_wait must follow.
  template <bool Aligned = true>
  WF_DEVICE void store(u32 from, u32 end, u32 window = 0) const {
    if constexpr (Spec::kDiscards) return;
    warp_store_fence();
    (store<Out, Aligned>(this->template area<Out>(window), from, end), ...);
  }

  template <class Array, class Piece>
  [[nodiscard]] WF_DEVICE u64 offset_of(const Piece& piece, u32 item) const {
    return this->call_.template offset_of<Array>(first_, piece.place(item),
                                                 this->call_.arguments.size);
  }

  // Room for the place of each item in the span, or in a reduce by key for a bit.
  [[nodiscard]] WF_DEVICE u16* places() const {
    return reinterpret_cast<u16*>(this->bytes_ + this->call_.arguments.long_rows.places_offset);
  }

 private:
  using Staged<Spec, WarpBuffer, InBulk>::first_;

  // Results that L2 drops first leave it to the input that was prefetched.
  [[nodiscard]] WF_DEVICE bool evicts_first() const {
    return Spec::kLooksBack && this->call_.arguments.outgrows_l2 != 0;
  }

  template <class Array, class Item = typename Array::Item>
  WF_DEVICE void load() const {
    Item* staged = this->template area<Array>();
    if constexpr (!Array::kIsStaged) {
      return;
    } else if constexpr (Array::kFetch == Fetch::kNext) {
      load_next<Array>(staged);
    } else if constexpr (Array::kStreams) {
      warp_load<InBulk>(staged, run<Array>(), count_, barrier<Array>());
    } else if constexpr (Array::kFetch == Fetch::kOwn) {
      by_units<Array>(0, count_, [&]<class Unit>(List<Unit>, u32 units, u32 items) {
        const auto find = finder<Array>(origin_);
        gather<Unit>(
            lane_index(), units, kWarpSize,
            [=](u32 i) { return reinterpret_cast<Unit*>(staged) + i; },
            [&](u32 i) { return reinterpret_cast<const Unit*>(find(i * items)); });
      });
    }
  }

  // Calls `copy(List<Unit>, how many, the items in one)` for the items [from, end) of an array that
  // is not dense. They move as vectors if its runs of memory are whole ones, and so are they.
  template <class Array, class Copy, class Item = typename Array::Item>
  WF_DEVICE void by_units(u32 from, u32 end, Copy copy) const {
    constexpr u32 kItems = kVectorBytes / sizeof(Item);
    if constexpr (kItems > 1 && Spec::kItemDims > 1) {
      if (this->call_.template staging<Array>().pattern.by_vectors != 0 &&
          (static_cast<u32>(first_) | from | end) % kItems == 0) {
        return copy(List<Vector>{}, (end - from) / kItems, kItems);
      }
    }
    copy(List<Item>{}, end - from, 1);
  }

  template <class Array, class Item>
  WF_DEVICE void load_next(Item* staged) const {
    const Fetched next = next_items<Spec>(first_, count_, this->call_.arguments.size);
    const auto place = [=](u32 i) { return staged + next.skipped + i; };
    if constexpr (Array::kDense) {
      const Item* from = this->call_.template data<Array>() + next.first;
      if (next.skipped == 0) return warp_load<InBulk>(staged, from, next.count, barrier<Array>());
      copy_each<Item, 4>(lane_index(), next.count, kWarpSize, place,
                         [=](u32 i) { return from + i; });
    } else {
      const auto origin = this->call_.items_from(next.first);
      gather<Item>(lane_index(), next.count, kWarpSize, place, finder<Array>(origin));
    }
  }

  template <class Array>
  WF_DEVICE void wait_for() const {
    if constexpr (Array::kStreams && Array::kFetch == Fetch::kNext) {
      const Fetched next = next_items<Spec>(first_, count_, this->call_.arguments.size);
      if (next.skipped != 0) return;
      warp_load_wait<InBulk>(this->template area<Array>(),
                             this->call_.template data<Array>() + next.first, next.count,
                             barrier<Array>());
    } else if constexpr (Array::kStreams) {
      warp_load_wait<InBulk>(this->template area<Array>(), run<Array>(), count_, barrier<Array>());
    }
  }

  template <class Array, bool Aligned, class Item>
  WF_DEVICE void store(const Item* staged, u32 from, u32 end) const {
    if constexpr (Array::kDense) {
      if constexpr (!Aligned) {
        const u32 item = from + lane_index();
        from = smaller(from + (0 - from) % kSpanAlignment, end);
        if (item < from) run<Array>()[item] = staged[item];
      }
      warp_store(run<Array>() + from, staged + from, end - from, evicts_first());
    } else if constexpr (Array::kIsStaged) {
      by_units<Array>(from, end, [&]<class Unit>(List<Unit>, u32 units, u32 items) {
        const auto find = finder<Array>(origin_);
        scatter<Unit>(
            lane_index(), units, kWarpSize,
            [&](u32 i) { return reinterpret_cast<Unit*>(find(from + i * items)); },
            [=](u32 i) { return reinterpret_cast<const Unit*>(staged + from) + i; });
      });
    }
  }

  // They are at the end of the warp's part.
  template <class Array>
  [[nodiscard]] WF_DEVICE u64* barrier() const {
    return reinterpret_cast<u64*>(this->bytes_ + this->call_.arguments.warp_bytes) - 1 -
           Array::kInput;
  }

  // Where the items of a dense array start.
  template <class Array>
  [[nodiscard]] WF_DEVICE typename Array::Item* run() const {
    return this->call_.template data<Array>() + first_;
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE auto finder(const Origin<Spec::kItemDims>& origin) const {
    const auto cursor = origin.cursor(this->call_.template strides<Array>());
    return [this, cursor](u32 i) { return this->call_.template data<Array>(cursor(i)); };
  }

  Origin<Spec::kItemDims> origin_;
  u32 count_;
};

}  // namespace warpfold::device
