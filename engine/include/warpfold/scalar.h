// Values that a call takes from the host, and seeds.
#pragma once

#include <warpfold/small_list.h>
#include <warpfold/view.h>

#include <complex>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <variant>

namespace warpfold {

// A number of any type. It is converted to the type of what it is given for. An integer type
// refuses a value that it cannot hold exactly, and a real type one with an imaginary part.
class Scalar {
 public:
  template <std::integral T>
  Scalar(T value) requires(sizeof(T) <= sizeof(std::int64_t))
      : value_(std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{value}) {}

  template <std::floating_point T>
  Scalar(T value) : value_(static_cast<double>(value)) {}

  template <std::floating_point T>
  Scalar(std::complex<T> value) : value_(std::complex<double>(value)) {}

  [[nodiscard]] const auto& value() const noexcept { return value_; }

 private:
  std::variant<std::int64_t, std::uint64_t, double, std::complex<double>> value_;
};

// The value of one of an operator's parameters. The name is borrowed.
struct Argument {
  std::string_view name;
  Scalar value;
};

// `{{"gain", 0.5}, {"limit", 3}}`, or a contiguous range of Argument.
class Arguments : public detail::SmallList<Argument> {
 public:
  Arguments() noexcept {}  // NOLINT(modernize-use-equals-default): `{}` would zero all the room
  Arguments(std::initializer_list<Argument> arguments) : SmallList(arguments, "parameters") {}

  template <detail::RangeOf<Argument> Range>
  Arguments(const Range& arguments) : SmallList(arguments, "parameters") {}
};

// A number, or an array in device memory that the kernel reads. The array has the shape of the
// reduce's result, so that each row has a value of its own, or it is a single item for all rows.
class SeedValue {
 public:
  template <std::convertible_to<Scalar> Number>
  SeedValue(Number number) : value_(Scalar(number)) {}
  SeedValue(const View& array) : value_(array) {}

  [[nodiscard]] const auto& value() const noexcept { return value_; }

 private:
  std::variant<Scalar, View> value_;
};

// What comes before the first item of each row, block or segment: a value for each of the
// operator's seeds, of which most have one. By default nothing does.
class Seed : public detail::SmallList<SeedValue> {
 public:
  Seed() noexcept {}  // NOLINT(modernize-use-equals-default): `{}` would zero all the room
  Seed(std::initializer_list<SeedValue> values) : SmallList(values, "seed values") {}

  template <std::convertible_to<SeedValue> Value>
  Seed(const Value& value) {
    push_back(value);
  }

  // One array, written in place: `{pointer, f32, {rows}}`.
  template <std::convertible_to<const void*> Pointer>
  Seed(Pointer data, DType dtype, const Dims& shape, const Dims& strides = {})
      : Seed(View(data, dtype, shape, strides)) {}

  template <detail::RangeOf<SeedValue> Range>
  Seed(const Range& values) : SmallList(values, "seed values") {}
};

}  // namespace warpfold
