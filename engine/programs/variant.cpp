#include "engine/programs/variant.h"

#include <algorithm>

#include "groups/grid_layout.cuh"

namespace warpfold::detail {

LoopBytes::LoopBytes(const Program& loop, const Variant& variant) {
  using device::padded_bytes;
  std::uint32_t prefixes = 0;
  for (std::size_t i = 0; i < loop.reductions.size(); ++i) {
    const DType type = variant.accumulators[i];
    const std::uint32_t bytes =
        padded_bytes(struct_bytes(loop.reductions[i].op().in(type).source.state, type));
    offsets[i] = totals;
    totals += bytes;
    prefixes += loop.reductions[i].is_scanned ? bytes : 0;
  }
  const std::uint32_t state = struct_bytes(loop.state, variant.open_type);
  // An empty struct still takes a byte.
  if (state + prefixes != 0) {
    kept = padded_bytes(std::max(state, 1U)) + padded_bytes(std::max(prefixes, 1U));
  }
}

}  // namespace warpfold::detail
