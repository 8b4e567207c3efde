// Whether strided arrays share memory. Their ranges may cross while their items do not, as with the
// even and the odd items of a buffer.
#pragma once

#include <warpfold/view.h>

#include <cstdint>

#include "engine/problem/shape.h"

namespace warpfold::detail {

// An array of at least one item.
struct Footprint {
  Footprint(const View& view, const Strides& item_strides);

  const Dims* shape;
  Strides strides;  // in bytes
  std::int64_t item_bytes;
  std::uintptr_t first;  // the first item
  std::int64_t low = 0;  // the bytes lie within [first + low, first + high)
  std::int64_t high;
};

// The question is a bounded search. These also say true if it takes too long, which no slice or
// transpose of a row-major array has been seen to do.
bool may_overlap(const Footprint& a, const Footprint& b);
bool may_overlap_itself(const Footprint& array);

}  // namespace warpfold::detail
