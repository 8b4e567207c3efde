// Calls that between them reach every kernel which the planner can choose for contiguous arrays.
#pragma once

#include <warpfold/warpfold.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/ahead/manifest.h"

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

struct CoveringCalls {
  std::vector<detail::WantedCall> calls;  // one for each kernel
  std::vector<std::string> refusals;      // one for each operator and type that do not go together
};

// Scans go in both directions, inclusive and exclusive. A seed that is a number changes no kernel.
CoveringCalls covering_calls(const Coverage& coverage);

}  // namespace warpfold::cli
