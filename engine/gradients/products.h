// The arithmetic that the gradients of products and recurrences share.
#pragma once

#include <string_view>

namespace warpfold::detail {

// Helpers for an operator whose algebra has scaled numbers. Zero times infinity is zero in them.
inline constexpr std::string_view kProductHelpers = R"(
inline T times(T x, T y) {
  const T product = multiply(x, y);
  const bool has_zero = ::warpfold::device::kIsFloat<T> || (x == T(0)) | (y == T(0));
  return is_nan(product) & !(is_nan(x) | is_nan(y)) & has_zero ? T(0) : product;
}
using Wide = ::warpfold::device::Scaled<T>;
inline Wide times(Wide x, Wide y) {
  return Wide::rescaled(times(x.mantissa, y.mantissa), x.exponent + y.exponent);
})";

}  // namespace warpfold::detail
