// The items of f16, bf16 and bool arrays as a user's kernel sees them, and arithmetic that takes
// them.
#pragma once

#include "convert.cuh"

namespace warpfold::device {

enum class Format { kF16, kBF16, kBool };

template <Format Which>
constexpr auto blank_bits() {
  if constexpr (Which == Format::kF16) {
    return f16{};
  } else if constexpr (Which == Format::kBF16) {
    return bf16{};
  } else {
    return bool8{};
  }
}

// What an item is computed as. Anything but a stored item is itself.
template <class T>
WF_DEVICE auto value_of(const T& item) {
  if constexpr (requires { typename T::StoredValue; }) {
    return static_cast<typename T::StoredValue>(item);
  } else {
    return item;
  }
}

template <class T>
using ValueOf = decltype(value_of(*static_cast<const T*>(nullptr)));

namespace exposed {

// It reads and takes values as a `Value` would.
template <Format Which, class Value>
class Stored {
 public:
  using StoredValue = Value;

  Stored() = default;

  template <class Number>
  WF_DEVICE Stored(Number number) : bits_(convert<decltype(bits_)>(value_of(number))) {}

  WF_DEVICE operator Value() const { return convert<Value>(bits_); }

  WF_DEVICE Stored& operator+=(Value other) { return *this = Value(*this) + other; }
  WF_DEVICE Stored& operator-=(Value other) { return *this = Value(*this) - other; }
  WF_DEVICE Stored& operator*=(Value other) { return *this = Value(*this) * other; }
  WF_DEVICE Stored& operator/=(Value other) { return *this = Value(*this) / other; }

 private:
  decltype(blank_bits<Which>()) bits_;
};

}  // namespace exposed

// In a kernel's source these hide the functions of arithmetic.cuh, which would take a stored item
// for an integer.
namespace on_items {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WF_ON_ITEMS(name)                          \
  template <class T>                               \
  WF_DEVICE auto name(T a, T b) {                  \
    return device::name(value_of(a), value_of(b)); \
  }
#define WF_ON_ITEM(name)                 \
  template <class T>                     \
  WF_DEVICE auto name(T item) {          \
    return device::name(value_of(item)); \
  }
// NOLINTEND(bugprone-macro-parentheses)
WF_ON_ITEMS(add)
WF_ON_ITEMS(multiply)
WF_ON_ITEMS(minimum)
WF_ON_ITEMS(maximum)
WF_ON_ITEM(is_nan)
WF_ON_ITEM(is_infinite)
WF_ON_ITEM(fast_exp)
WF_ON_ITEM(fast_exp2)
WF_ON_ITEM(fast_log1p)
WF_ON_ITEM(fast_sqrt)
WF_ON_ITEM(fast_reciprocal)
#undef WF_ON_ITEMS
#undef WF_ON_ITEM

template <class T>
WF_DEVICE T lowest() {
  return device::lowest<ValueOf<T>>();
}

template <class T>
WF_DEVICE T highest() {
  return device::highest<ValueOf<T>>();
}

template <class To, class From>
WF_DEVICE To convert(From item) {
  if constexpr (kIsSame<To, ValueOf<To>>) {
    return device::convert<To>(value_of(item));
  } else {
    return item;
  }
}

}  // namespace on_items
}  // namespace warpfold::device
