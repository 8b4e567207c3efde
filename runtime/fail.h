// Throws an Error with a formatted message.
#pragma once

#include <fmt/core.h>
#include <warpfold/error.h>

#include <utility>

namespace warpfold::runtime {

[[noreturn]] void throw_formatted(ErrorCode code, fmt::string_view format, fmt::format_args values);

template <class... Values>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Values...> format, Values&&... values) {
  throw_formatted(code, format, fmt::make_format_args(values...));
}

}  // namespace warpfold::runtime
