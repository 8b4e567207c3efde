// Element types.
#pragma once

#include <warpfold/export.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace warpfold {

// Later releases may add types.
enum class DType : std::uint8_t {
  kBool = 0,  // one byte; any value but zero is true
  kI8 = 1,
  kI16 = 2,
  kI32 = 3,
  kI64 = 4,
  kU8 = 5,
  kU16 = 6,
  kU32 = 7,
  kU64 = 8,
  kF16 = 9,
  kBF16 = 10,
  kF32 = 11,
  kF64 = 12,
  kComplex64 = 13,  // two f32, the real part first
  kComplex128 = 14,
};

// NOLINTBEGIN(readability-identifier-naming): spelled as the types are everywhere else
inline constexpr DType boolean = DType::kBool;
inline constexpr DType i8 = DType::kI8;
inline constexpr DType i16 = DType::kI16;
inline constexpr DType i32 = DType::kI32;
inline constexpr DType i64 = DType::kI64;
inline constexpr DType u8 = DType::kU8;
inline constexpr DType u16 = DType::kU16;
inline constexpr DType u32 = DType::kU32;
inline constexpr DType u64 = DType::kU64;
inline constexpr DType f16 = DType::kF16;
inline constexpr DType bf16 = DType::kBF16;
inline constexpr DType f32 = DType::kF32;
inline constexpr DType f64 = DType::kF64;
inline constexpr DType complex64 = DType::kComplex64;
inline constexpr DType complex128 = DType::kComplex128;
// NOLINTEND(readability-identifier-naming)

[[nodiscard]] WARPFOLD_API std::size_t size_of(DType type);

// "bool", "i8" ... "f64", "complex64" and "complex128".
[[nodiscard]] WARPFOLD_API std::string_view name_of(DType type);

// Takes those names and NumPy's ("float32", "uint8", "bfloat16"). Throws for any other.
[[nodiscard]] WARPFOLD_API DType parse_dtype(std::string_view name);

}  // namespace warpfold
