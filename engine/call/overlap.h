// Whether strided arrays share memory. Their ranges may cross while their items do not, as with the
// even and the odd items of a buffer.
#pragma once

#include "engine/call/shape.h"

namespace warpfold::detail {

// An array of at least one item.
struct Footprint {
  Footprint(DType type, const Dims& extents, const Strides& item_strides);

  Dims shape;
  Strides strides;  // in bytes
  std::int64_t item_bytes;
  std::int64_t low = 0;  // the bytes lie within [low, high) of the first item's address
  std::int64_t high;
};

// The question is a bounded search. These also say true if it takes too long, which no slice or
// transpose of a row-major array has been seen to do. `b` starts `gap` bytes after `a`.
bool may_overlap(const Footprint& a, const Footprint& b, std::int64_t gap);
bool may_overlap_itself(const Footprint& array);

}  // namespace warpfold::detail
