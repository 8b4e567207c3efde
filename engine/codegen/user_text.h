// How any text of the user's is set into a stub.
#pragma once

#include <fmt/format.h>
#include <warpfold/dtype.h>

#include <string>
#include <string_view>
#include <vector>

#include "engine/op/fields.h"

namespace warpfold::detail {

using Texts = std::vector<std::string>;

std::string commas(const Texts& texts);
Texts operator+(Texts first, const Texts& second);

// Of a value's type, in full, since a user's name may hide the short one.
std::string full_name(DType type);

// The line of a struct that declares a bool or a u32.
template <class Value>
std::string static_member(std::string_view name, Value value) {
  return fmt::format("  static WF_CONSTANT {} {} = {};\n",
                     std::same_as<Value, bool> ? "bool" : "u32", name, value);
}

// A compiler has macros of its own, such as `assert` and `NULL`.
std::string undefine(const std::vector<std::string_view>& names);

// What comes between the kernel and the user's bodies, which use `names`.
std::string before_bodies(const std::vector<std::string_view>& names);

// What stands around a body. Its braces let the body declare a name that a parameter has.
struct Frame {
  std::string opening = "{";
  std::string closing = "}";
};

// The text, with its lines numbered from 1 under `label`.
std::string labelled(std::string_view label, std::string_view text);
std::string labelled_function(std::string_view label, std::string_view signature,
                              std::string_view body, const Frame& frame = {});

}  // namespace warpfold::detail
