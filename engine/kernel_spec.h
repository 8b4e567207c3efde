// All that is fixed when a kernel is compiled, and the stub that says so.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/problem.h"
#include "runtime/compiler.h"

namespace warpfold::detail {

// The class of a row's length, by what works on one row. Exact lengths are launch arguments.
enum class RowClass : std::uint8_t { kThread, kLanes, kBlock, kLookBack };

struct KernelSpec {
  Operation operation;
  RowClass row_class = RowClass::kThread;
  std::uint8_t pack = 1;  // items in one access to shared memory
  int architecture = 0;
  int feature_level = 0;  // the newest architecture whose instructions it uses

  friend bool operator==(const KernelSpec&, const KernelSpec&) = default;
};

struct KernelSpecHash {
  std::size_t operator()(const KernelSpec& spec) const noexcept;
};

runtime::KernelSource generate_source(const KernelSpec& spec);

}  // namespace warpfold::detail
