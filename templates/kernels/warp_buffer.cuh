// A warp's part of shared memory, and the consecutive items of every array that it holds.
#pragma once

#include "kernels/staged.cuh"
#include "tile/staging.cuh"

namespace warpfold::device {

template <class Spec>
class WarpBuffer : public Staged<Spec> {
 public:
  // Starts to load the `count` items from item `first` on. wait() must follow.
  WF_DEVICE WarpBuffer(const Call<Spec>& call, u32 header_bytes, u64 first, u32 count)
      : Staged<Spec>(call,
                     shared_memory() + header_bytes + warp_index() * call.arguments.warp_bytes),
        origin_(call.items_from(first)),
        first_(first),
        count_(count) {
    for_each(typename Spec::Inputs{}, [&](auto array) {
      using Array = decltype(array);
      using Item = typename Array::Item;
      Item* staged = this->template area<Array>();
      if constexpr (Array::kDense) {
        warp_load(staged, call.template data<Array>() + first, count, barrier<Array>());
      } else {
        gather<Item>(
            lane_index(), count, kWarpSize, [=](u32 i) { return staged + i; }, finder<Array>());
      }
    });
  }

  WF_DEVICE void wait() const {
    if constexpr (!Spec::kAllDense) gather_wait();
    sync_warp();
    for_each(typename Spec::Inputs{}, [&](auto array) {
      using Array = decltype(array);
      if constexpr (Array::kDense) {
        warp_load_wait(this->template area<Array>(), this->call_.template data<Array>() + first_,
                       count_, barrier<Array>());
      }
    });
  }

  // Stores the results [from, end). If `Aligned`, `from` is on a 16-byte boundary in every area.
  // warp_store_wait must follow.
  template <bool Aligned = true>
  WF_DEVICE void store(u32 from, u32 end, u32 window = 0) const {
    warp_store_fence();
    for_each(typename Spec::Outputs{}, [&](auto array) {
      using Array = decltype(array);
      using Item = typename Array::Item;
      const Item* staged = this->template area<Array>(window);
      if constexpr (Array::kDense) {
        Item* global = this->call_.template data<Array>() + first_;
        const u32 body = Aligned ? from : smaller(from + (0 - from) % kSpanAlignment, end);
        if (const u32 i = from + lane_index(); !Aligned && i < body) global[i] = staged[i];
        warp_store(global + body, staged + body, end - body);
      } else {
        scatter<Item>(from + lane_index(), end, kWarpSize, finder<Array>(),
                      [=](u32 i) { return staged + i; });
      }
    });
  }

 private:
  // They are at the end of the warp's part.
  template <class Array>
  [[nodiscard]] WF_DEVICE u64* barrier() const {
    return reinterpret_cast<u64*>(this->bytes_ + this->call_.arguments.warp_bytes) - 1 -
           Array::kInput;
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE auto finder() const {
    const auto cursor = origin_.cursor(this->call_.template strides<Array>());
    return [this, cursor](u32 i) { return this->call_.template data<Array>(cursor(i)); };
  }

  Origin<Spec::kItemDims> origin_;
  u64 first_;
  u32 count_;
};

}  // namespace warpfold::device
