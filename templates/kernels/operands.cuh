// The argument that holds all that differs in number from one kernel to the next: addresses,
// extents, strides and values. The stub says where each is.
#pragma once

#include "types.cuh"

namespace warpfold::device {

template <u32 Count>
struct Operands {
  template <class T, u32 Word>
  [[nodiscard]] WF_DEVICE T value() const {
    if constexpr (sizeof(T) <= sizeof(u64)) {
      return bit_cast<T>(word[Word]);
    } else {
      return {bit_cast<f64>(word[Word]), bit_cast<f64>(word[Word + 1])};
    }
  }

  // The compiler knows that a pointer among a kernel's arguments is to global memory, as long as
  // no integer arithmetic comes between. Do not tell it so with __cvta_global_to_generic: with
  // that, NVRTC 13.0 loops for ever on some kernels.
  template <class T, u32 Word>
  [[nodiscard]] WF_DEVICE T* address(u64 offset = 0) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<T*>(reinterpret_cast<u8*>(word[Word]) + static_cast<i64>(offset));
  }

  u64 word[Count];
};

}  // namespace warpfold::device
