// The tests' oracle: one serial loop, which shares no code with the kernels or the planner.
#pragma once

#include <optional>

#include "tests/support/values.h"

namespace warpfold::test {

// The name of an operator for tests: u64 items are maps x -> a * x + b on u32, with a in the high
// half, and are composed from left to right. It is exact and does not commute.
inline constexpr std::string_view kAffine = "affine";

// Two more operators for Request::op. Both have two outputs, and see each item's index.
//
// The mixer is exact and does not commute. Its inputs are u32 and u16, its outputs u32 and u64, and
// it has a parameter, a seed map, and a store that sees the item.
inline constexpr std::string_view kMixer = "mixer";
inline constexpr std::string_view kMaxWithIndex = "max_with_index";

inline constexpr std::uint32_t kMixerSalt = 0x9e3779b9;

struct Request {
  bool is_scan = true;
  std::string_view op = "sum";
  DType input = i32;
  DType output = input;
  std::optional<DType> accumulator = {};
  std::int64_t block = 0;  // 0 for flat
  bool exclusive = false;
  bool reverse = false;
  std::optional<Value> init = {};
};

DType accumulator_of(const Request& request);

struct RowResults {
  std::vector<Values> scanned;  // by output
  Values totals;
};

// Of one row, with a list for each input. `seed` is empty, or has a value for each seed. Floats are
// rounded at each step, so this is exact only for data whose grouping does not matter.
RowResults reference_row(const Request& request, const std::vector<Values>& items,
                         const Values& seed, std::int64_t first_index = 0);

// The same for each of the request's blocks, from its `init`.
Values reference(const Request& request, const Values& input);

}  // namespace warpfold::test
