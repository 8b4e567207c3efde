// Numbers from text, in no locale.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace warpfold::runtime {

// Nothing unless all of `text` is one number that T can hold. `format` goes to std::from_chars.
template <class T, class... Format>
std::optional<T> parse_number(std::string_view text, Format... format) {
  T value{};
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), value, format...);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace warpfold::runtime
