// The values of every element type, in arithmetic that shares no code with the kernels.
#pragma once

#include <warpfold/dtype.h>

#include <array>
#include <cmath>
#include <cstdint>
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

Value round_to(Value value, DType type);

// An integer's bits, and the value that a type makes of the low ones.
std::uint64_t integer_bits(Value value);
Value wrap(std::uint64_t bits, DType type);

Value cast(Value value, DType from, DType to);

// The values must be exact in `type`.
std::string encode(const Values& values, DType type);
Values decode(std::string_view bytes, DType type);

// Unlike ==, it tells -0 from +0 and takes any two NaNs as the same.
bool same(Value a, Value b);

}  // namespace warpfold::test
