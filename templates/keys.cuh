// Where a run of keys ends.
#pragma once

#include "convert.cuh"

namespace warpfold::device {

// Keys are compared as numbers: -0 equals +0, and a NaN equals nothing.
template <class Key>
WF_DEVICE bool keys_differ(Key a, Key b) {
  if constexpr (kIsSame<Key, f16> || kIsSame<Key, bf16>) {
    return convert<f32>(a) != convert<f32>(b);
  } else if constexpr (kIsSame<Key, bool8>) {
    return convert<bool>(a) != convert<bool>(b);
  } else {
    return !(a == b);
  }
}

}  // namespace warpfold::device
