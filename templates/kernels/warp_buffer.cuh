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
  WF_DEVICE WarpBuffer(const Arguments& arguments, u64 first, u32 count, u64* barrier)
      : arguments_(arguments),
        first_(first),
        bytes_(shared_memory() + kHeaderBytes + warp_index() * arguments.warp_bytes) {
    warp_load(reinterpret_cast<Input*>(bytes_), static_cast<const Input*>(arguments.input) + first,
              count, barrier, [&] { prefetch(count); });
  }

  [[nodiscard]] WF_DEVICE const Input* items() const {
    return reinterpret_cast<const Input*>(bytes_);
  }

  [[nodiscard]] WF_DEVICE Output* results() const {
    return reinterpret_cast<Output*>(bytes_ + (kOverwrites ? 0 : arguments_.warp_input_bytes));
  }

  // Stores the first `count` results as the scan of the items from `offset` on.
  WF_DEVICE void store(u32 offset, u32 count) const {
    warp_store(static_cast<Output*>(arguments_.output) + first_ + offset, results(), count);
  }

 private:
  // Asks L2 for as much input as this warp takes, a fixed distance ahead. That keeps DRAM busy
  // while tiles wait for each other.
  WF_DEVICE void prefetch(u32 count) const {
    const u64 distance = arguments_.prefetch_distance;
    if (distance == 0) return;
    const u64 own = first_ * sizeof(Input);
    // Before the start of the array this wraps, and so lies past its end.
    const u64 ahead = Spec::kReverse ? own - distance : own + distance;
    const u32 bytes = items_before<u64>(arguments_.size * sizeof(Input), ahead,
                                        count * static_cast<u32>(sizeof(Input)));
    if (bytes != 0) warp_prefetch(static_cast<const u8*>(arguments_.input) + ahead, bytes);
  }

  const Arguments& arguments_;
  u64 first_;
  u8* bytes_;
};

}  // namespace warpfold::device
