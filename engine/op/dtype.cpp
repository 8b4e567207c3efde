#include <string>

#include "engine/op/dtype_traits.h"
#include "runtime/fail.h"

namespace warpfold {

void detail::fail_unknown_type(DType type) {
  runtime::fail(ErrorCode::kInvalidArgument, "{} is not the value of any DType",
                static_cast<int>(type));
}

std::size_t size_of(DType type) { return detail::traits_of(type).size; }

std::string_view name_of(DType type) { return detail::traits_of(type).name; }

DType parse_dtype(std::string_view name) {
  std::string known;
  for (const detail::TypeTraits& traits : detail::kTypes) {
    if (name == traits.name || name == traits.numpy_name) return traits.type;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", traits.name);
  }
  runtime::fail(ErrorCode::kInvalidArgument, "unknown type '{}'; the types are {}", name, known);
}

}  // namespace warpfold
