// All that is fixed when a kernel is compiled.
#pragma once

#include <cstdint>

#include "engine/problem/problem.h"

namespace warpfold::detail {

// The class of a row's length, by what works on one row. Exact lengths are launch arguments.
// A scan of rows has kFewTiles if a block has a thread for each tile of the row.
enum class RowClass : std::uint8_t { kThread, kLanes, kBlock, kFewTiles, kLookBack };

struct KernelSpec {
  Operation operation;
  RowClass row_class = RowClass::kThread;
  std::uint8_t pack = 1;           // items that a thread takes from shared memory at a time
  std::uint8_t least_blocks = 0;   // that an SM must have the registers for
  std::uint8_t feature_level = 0;  // the newest architecture whose instructions it uses
  std::uint16_t architecture = 0;

  friend bool operator==(const KernelSpec&, const KernelSpec&) = default;
};

}  // namespace warpfold::detail
