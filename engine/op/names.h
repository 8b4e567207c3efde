// The names that users give to fields, inputs and parameters.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warpfold::detail {

inline constexpr std::size_t kMaxNameBytes = 128;

// The locale must have no say.
inline bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_word(char c) {
  return is_upper(c) || is_digit(c) || (c >= 'a' && c <= 'z') || c == '_';
}

// `words` has a space on each side of each.
bool is_listed(std::string_view words, std::string_view word);

// The end of a sentence that starts with the name, or nothing if C++ source may use it.
std::optional<std::string_view> why_not_a_name(std::string_view name);

// For a message: in quotes, on one line, and cut short if it is long.
std::string quoted(std::string_view text);

}  // namespace warpfold::detail
