// Every kernel that the planner may choose for some operators on contiguous arrays.
#pragma once

#include <warpfold/warpfold.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/manifest/manifest.h"

namespace warpfold::cli {

struct TypePair {
  DType input;
  std::optional<DType> output = {};  // by default as `warpfold scan` has it
};

inline constexpr std::array<std::string_view, 6> kPartitionNames{"flat",   "axis",    "axes",
                                                                 "blocks", "offsets", "flags"};

// An empty list of calls or partitions stands for all.
struct Coverage {
  std::vector<Op> ops = {};
  std::vector<TypePair> types = {};
  std::vector<std::string> calls = {};  // "scan" or "reduce"
  std::vector<std::string> partitions = {};
};

struct CoveringKernels {
  std::vector<detail::WantedKernel> kernels;  // each once
  std::vector<std::string> refusals;  // one for each operator and type that do not go together
};

// Scans go in both directions, inclusive and exclusive. A seed that is a number changes no kernel.
CoveringKernels covering_kernels(const Coverage& coverage);

}  // namespace warpfold::cli
