// What the engine knows about each element type.
#pragma once

#include <warpfold/dtype.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace warpfold::detail {

enum class TypeKind { kBool, kSigned, kUnsigned, kFloat, kComplex };

struct TypeTraits {
  DType type;
  TypeKind kind;
  std::uint32_t size;
  std::string_view name;  // also its name in device code, bar bool
  std::string_view numpy_name;
};

// In the order of the enumerators.
inline constexpr std::array<TypeTraits, 15> kTypes{{
    {boolean, TypeKind::kBool, 1, "bool", "bool"},
    {i8, TypeKind::kSigned, 1, "i8", "int8"},
    {i16, TypeKind::kSigned, 2, "i16", "int16"},
    {i32, TypeKind::kSigned, 4, "i32", "int32"},
    {i64, TypeKind::kSigned, 8, "i64", "int64"},
    {u8, TypeKind::kUnsigned, 1, "u8", "uint8"},
    {u16, TypeKind::kUnsigned, 2, "u16", "uint16"},
    {u32, TypeKind::kUnsigned, 4, "u32", "uint32"},
    {u64, TypeKind::kUnsigned, 8, "u64", "uint64"},
    {f16, TypeKind::kFloat, 2, "f16", "float16"},
    {bf16, TypeKind::kFloat, 2, "bf16", "bfloat16"},
    {f32, TypeKind::kFloat, 4, "f32", "float32"},
    {f64, TypeKind::kFloat, 8, "f64", "float64"},
    {complex64, TypeKind::kComplex, 8, "complex64", "complex64"},
    {complex128, TypeKind::kComplex, 16, "complex128", "complex128"},
}};

[[noreturn]] void fail_unknown_type(DType type);

inline const TypeTraits& traits_of(DType type) {
  const auto index = static_cast<std::size_t>(type);
  if (index >= kTypes.size()) fail_unknown_type(type);
  return kTypes[index];
}

inline bool is_signed(DType type) { return traits_of(type).kind == TypeKind::kSigned; }
inline bool is_float(DType type) { return traits_of(type).kind == TypeKind::kFloat; }
inline bool is_complex(DType type) { return traits_of(type).kind == TypeKind::kComplex; }
inline bool is_inexact(DType type) { return is_float(type) || is_complex(type); }

// Of an integer type, or bool.
inline std::uint64_t highest_value(DType type) {
  const TypeTraits& traits = traits_of(type);
  if (traits.kind == TypeKind::kBool) return 1;
  return ~std::uint64_t{0} >> (64 - 8 * traits.size + (is_signed(type) ? 1 : 0));
}

// The type that values of `type` are computed in.
inline DType arithmetic_type(DType type) { return type == f16 || type == bf16 ? f32 : type; }

}  // namespace warpfold::detail
