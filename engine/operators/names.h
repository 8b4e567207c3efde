// The names that users give to fields, inputs and parameters.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warpfold::detail {

// The end of a sentence that starts with the name, or nothing if C++ source may use it.
std::optional<std::string_view> why_not_a_name(std::string_view name);

// For a message: in quotes, on one line, and cut short if it is long.
std::string quoted(std::string_view text);

}  // namespace warpfold::detail
