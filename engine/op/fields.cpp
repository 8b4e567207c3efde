#include "engine/op/fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/op/dtype_traits.h"

namespace warpfold::detail {

DType type_of(const Field& field, DType accumulator) {
  return arithmetic_type(field.type.value_or(accumulator));
}

std::uint32_t elements_of(const Field& field) {
  std::int64_t elements = 1;
  for (const std::int64_t extent : field.shape) elements *= extent;
  return static_cast<std::uint32_t>(elements);
}

std::uint32_t bytes_of(const Field& field, DType accumulator) {
  return elements_of(field) * traits_of(type_of(field, accumulator)).size;
}

std::size_t field_number(std::span<const Field> fields, std::string_view name) {
  return std::ranges::find(fields, name, &Field::name) - fields.begin();
}

std::size_t state_field_for(const OpSource& source, std::span<const Field> fields,
                            std::size_t number) {
  const bool is_by_name = std::ranges::all_of(fields, [&](const Field& field) {
    return field_number(source.state, field.name) < source.state.size();
  });
  return is_by_name ? field_number(source.state, fields[number].name) : number;
}

std::uint32_t field_offset(std::span<const Field> fields, std::size_t number, DType accumulator) {
  std::uint32_t offset = 0;
  for (std::size_t i = 0;; offset += bytes_of(fields[i++], accumulator)) {
    const std::uint32_t alignment = traits_of(type_of(fields[i], accumulator)).size;
    offset = (offset + alignment - 1) & -alignment;
    if (i == number) return offset;
  }
}

std::uint32_t struct_alignment(std::span<const Field> fields, DType accumulator) {
  std::uint32_t alignment = 1;
  for (const Field& field : fields) {
    alignment = std::max(alignment, traits_of(type_of(field, accumulator)).size);
  }
  return alignment;
}

std::uint32_t field_bytes(std::span<const Field> fields, DType accumulator) {
  std::uint32_t bytes = 0;
  for (const Field& field : fields) bytes += bytes_of(field, accumulator);
  return bytes;
}

std::uint32_t struct_bytes(std::span<const Field> fields, DType accumulator) {
  if (fields.empty()) return 0;
  const std::uint32_t end =
      field_offset(fields, fields.size() - 1, accumulator) + bytes_of(fields.back(), accumulator);
  const std::uint32_t alignment = struct_alignment(fields, accumulator);
  return (end + alignment - 1) & -alignment;
}

std::string shaped(std::string_view element, const Field& field) {
  std::string type(element);
  for (std::size_t axis = field.shape.size(); axis-- > 0;) {
    type = fmt::format("::warpfold::device::Small<{}, {}>", type, field.shape[axis]);
  }
  return type;
}

}  // namespace warpfold::detail
