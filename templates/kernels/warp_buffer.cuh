// A warp's part of shared memory, and the part of the arrays that it holds.
#pragma once

#include "kernels/arguments.cuh"
#include "tile/staging.cuh"

namespace warpfold::device {

template <class Spec>
class WarpBuffer {
 public:
  using Input = typename Spec::Input;
  using Output = typename Spec::Output;

  // Results of the input's size overwrite the staged input.
  static constexpr bool kOverwrites = sizeof(Input) == sizeof(Output);

  // Loads the `count` items that start at item `first` of the input.
  template <class Work>
  WF_DEVICE WarpBuffer(const Arguments& arguments, u64 first, u32 count, u64* barrier,
                       Work meanwhile)
      : arguments_(arguments),
        first_(first),
        bytes_(shared_memory() + kHeaderBytes + warp_index() * arguments.warp_bytes) {
    warp_load(reinterpret_cast<Input*>(bytes_), static_cast<const Input*>(arguments.input) + first,
              count, barrier, meanwhile);
  }

  [[nodiscard]] WF_DEVICE const Input* items() const {
    return reinterpret_cast<const Input*>(bytes_);
  }

  [[nodiscard]] WF_DEVICE Output* results() const {
    return reinterpret_cast<Output*>(bytes_ + (kOverwrites ? 0 : arguments_.warp_input_bytes));
  }

  // Stores the first `count` results as the scan of the items from `offset` on. warp_store_wait
  // must follow.
  WF_DEVICE void store(u32 offset, u32 count) const {
    warp_store(static_cast<Output*>(arguments_.output) + first_ + offset, results(), count);
  }

 private:
  const Arguments& arguments_;
  u64 first_;
  u8* bytes_;
};

}  // namespace warpfold::device
