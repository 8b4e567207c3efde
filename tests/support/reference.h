// A serial reference that shares no code with the kernels or the planner.
#pragma once

#include <warpfold/dtype.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpfold::test {

// It holds every value of every element type exactly.
using Value = long double;
using Values = std::vector<Value>;

inline constexpr Value kInf = INFINITY;

inline constexpr std::array kAllTypes{boolean, i8,  i16, i32,  i64, u8, u16,
                                      u32,     u64, f16, bf16, f32, f64};

bool is_real(DType type);
Value lowest_of(DType type);
Value highest_of(DType type);

Value cast(Value value, DType from, DType to);

// The values must be exact in `type`.
std::string encode(const Values& values, DType type);
Values decode(std::string_view bytes, DType type);

// Unlike ==, it tells -0 from +0 and takes any two NaNs as the same.
bool same(Value a, Value b);

// The name of an operator for tests: u64 items are maps x -> a * x + b on u32, with a in the high
// half, and are composed from left to right. It is exact and does not commute.
inline constexpr std::string_view kAffine = "affine";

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

// Floats are rounded at each step, so this is exact only for data whose grouping does not matter.
Values reference(const Request& request, const Values& input);

}  // namespace warpfold::test
