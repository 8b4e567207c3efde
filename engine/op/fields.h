// Lists of fields: their types, their places in a struct, and which stands for which.
#pragma once

#include <warpfold/op.h>

#include <cstdint>
#include <span>
#include <string>

namespace warpfold::detail {

// The type that `field` is computed in.
DType type_of(const Field& field, DType accumulator);

// Of the field's small array, or 1.
std::uint32_t elements_of(const Field& field);
std::uint32_t bytes_of(const Field& field, DType accumulator);

// The field of the state that an input or a seed fills if the operator has no text for that: by
// name if all of `fields` have the state's names, and otherwise by position.
std::size_t state_field_for(const OpSource& source, std::span<const Field> fields,
                            std::size_t number);

// Past the last if none has that name.
std::size_t field_number(std::span<const Field> fields, std::string_view name);

// The most bytes of a loop's state, and of the state of a reduction in a loop or across shards.
inline constexpr std::uint32_t kMaxSmallStateBytes = 128;

// As a C++ compiler lays the struct out.
std::uint32_t field_offset(std::span<const Field> fields, std::size_t number, DType accumulator);
std::uint32_t struct_alignment(std::span<const Field> fields, DType accumulator);
std::uint32_t field_bytes(std::span<const Field> fields, DType accumulator);  // with no padding
std::uint32_t struct_bytes(std::span<const Field> fields, DType accumulator);

// The name in device code of an array's items.
inline std::string_view storage_name(DType type) {
  return type == boolean ? "bool8" : name_of(type);
}

// That of the field's type, if its elements' is `element`.
std::string shaped(std::string_view element, const Field& field);

}  // namespace warpfold::detail
