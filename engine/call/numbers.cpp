#include "engine/call/numbers.h"

#include <bit>
#include <cmath>
#include <utility>

#include "engine/op/dtype_traits.h"

namespace warpfold::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "a value is passed by its low bytes");

// `value` as an integer of `type`, if it is one exactly.
template <class Value>
std::optional<std::uint64_t> exact_integer(Value value, DType type) {
  if constexpr (std::is_floating_point_v<Value>) {
    if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64) return std::nullopt;
    return value < 0 ? exact_integer(static_cast<std::int64_t>(value), type)
                     : exact_integer(static_cast<std::uint64_t>(value), type);
  } else {
    const std::uint64_t highest = highest_value(type);
    const std::int64_t lowest = is_signed(type) ? static_cast<std::int64_t>(~highest) : 0;
    if (std::cmp_less(value, lowest) || std::cmp_greater(value, highest)) return std::nullopt;
    return static_cast<std::uint64_t>(value);
  }
}

template <class Real>
std::optional<ValueBits> bits_of(Real real, double imaginary, DType type) {
  const auto narrow = [](auto part) -> std::uint64_t {
    return std::bit_cast<std::uint32_t>(static_cast<float>(part));
  };
  const auto wide = [](auto part) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(part));
  };
  if (type == complex64) return ValueBits{narrow(real) | narrow(imaginary) << 32};
  if (type == complex128) return ValueBits{wide(real), wide(imaginary)};
  if (imaginary != 0) return std::nullopt;
  if (is_float(type)) return ValueBits{type == f32 ? narrow(real) : wide(real)};
  if (const auto bits = exact_integer(real, type)) return ValueBits{*bits};
  return std::nullopt;
}

}  // namespace

ValueBits encode_value(const Call& call, std::string_view what, const Scalar& value, DType type) {
  const auto encode = [&]<class Value>(Value number) {
    std::string text;
    if constexpr (std::is_arithmetic_v<Value>) {
      if (const auto bits = bits_of(number, 0, type)) return *bits;
      text = fmt::format("{}", number);
    } else {
      if (const auto bits = bits_of(number.real(), number.imag(), type)) return *bits;
      text = fmt::format("{}{:+}i", number.real(), number.imag());
    }
    call.refuse("{} {} is not a value of the type it is computed in, {}", what, text,
                name_of(type));
  };
  return std::visit(encode, value.value());
}

Number::Number(std::span<const Operand> given, std::size_t number, std::string_view name, DType in)
    : what(name),
      type(in),
      slot(number < given.size() ? given[number].slot : kNoSlot),
      constant(number < given.size() ? given[number].offset : 0) {}

}  // namespace warpfold::detail
