// The values of a manifest as JSON, both ways. A struct has the members of its list.
#pragma once

#include <fmt/ranges.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "engine/call/call.h"
#include "engine/op/built_in.h"
#include "engine/op/names.h"
#include "engine/op/source_members.h"

namespace warpfold::detail {

using Json = nlohmann::ordered_json;

// In the order of each enum's values.
constexpr auto names_of(Domain /*any*/) { return std::array{"any", "real", "integer", "float"}; }
constexpr auto names_of(Function /*any*/) { return kFunctionNames; }

// JSON has no string for text that is not UTF-8, such as a comment in Latin-1.
inline Json encode_text(const std::string& text) {
  try {
    static_cast<void>(Json(text).dump());
    return text;
  } catch (const Json::type_error&) {
    return std::vector<unsigned char>(text.begin(), text.end());
  }
}

template <class T>
bool is_default(const T& value) {
  if constexpr (kIsOptional<T> || std::same_as<T, bool>) {
    return !value;
  } else if constexpr (std::ranges::range<T>) {
    return value.empty();
  } else if constexpr (OneOf<T, Domain, std::uint8_t>) {
    return value == T{};
  } else {
    return false;
  }
}

template <class T>
Json encode(const T& value);

// Adds the members that have names, and leaves those that have empty ones to `add_other`.
template <class T>
void add_members(Json& object, const T& value, auto add_other) {
  list_members(Tag<T>{}, [&](const char* name, auto at) {
    using Member = std::remove_cvref_t<decltype(value.*at)>;
    if constexpr (OneOf<Member, OpHandle, ProgramHandle, Call::Operands>) {
      add_other(value.*at);
    } else if constexpr (HasMemberList<Member>) {
      add_members(object, value.*at, add_other);
    } else if (name != nullptr && !is_default(value.*at)) {
      object[name] = encode(value.*at);
    }
  });
}

inline Json encode_definition(const OpDefinition& op) {
  if (op.is_built_in) return op.source.name;
  return op.is_predicate ? encode(predicate_source_of(op)) : encode(op_source_of(op));
}

template <class T>
Json encode(const T& value) {
  if constexpr (std::same_as<T, std::string>) {
    return encode_text(value);
  } else if constexpr (std::same_as<T, DType>) {
    return name_of(value);
  } else if constexpr (OneOf<T, Domain, Function>) {
    constexpr auto kNames = names_of(T{});
    return kNames[std::min(static_cast<std::size_t>(value), kNames.size() - 1)];
  } else if constexpr (std::is_scalar_v<T>) {
    return value;
  } else if constexpr (kIsOptional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else if constexpr (std::same_as<T, Op>) {
    return encode_definition(*value.definition());
  } else {
    Json object = Json::object();
    add_members(object, value, nullptr);
    return object;
  }
}

// A part of the line, with the name of the member that holds it.
struct Node {
  const Json& json;
  std::string_view name;

  void require(bool is_right, std::string_view wanted) const {
    if (!is_right) runtime::fail(ErrorCode::kInvalidArgument, "\"{}\" must be {}", name, wanted);
  }
};

inline std::string decode_text(const Node& node) {
  if (node.json.is_string()) return node.json.get<std::string>();
  node.require(node.json.is_array(), "a string");
  std::string text;
  for (const Json& byte : node.json) {
    node.require(byte.is_number_unsigned() && byte.get<std::uint64_t>() < 256, "a string");
    text += static_cast<char>(byte.get<std::uint64_t>());
  }
  return text;
}

template <class T>
T decode(const Node& node);

// Returns false if the list has no member of the node's name.
template <class T>
bool take_member(T& value, const Node& node) {
  bool is_known = false;
  list_members(Tag<T>{}, [&](const char* name, auto at) {
    using Member = std::remove_cvref_t<decltype(value.*at)>;
    if constexpr (HasMemberList<Member>) {
      is_known = is_known || take_member(value.*at, node);
    } else if constexpr (!OneOf<Member, OpHandle, ProgramHandle, Call::Operands>) {
      if (name == nullptr || name != node.name) return;
      value.*at = decode<Member>(node);
      is_known = true;
    }
  });
  return is_known;
}

// Calls `take(member)` on each, which says whether it knows it.
void for_each_member(const Node& node, auto take) {
  node.require(node.json.is_object(), "an object");
  for (const auto& [key, json] : node.json.template get_ref<const Json::object_t&>()) {
    if (take(Node{json, key})) continue;
    runtime::fail(ErrorCode::kInvalidArgument, "{} is no member of \"{}\"", detail::quoted(key),
                  node.name);
  }
}

template <class T>
T decode(const Node& node) {
  const Json& json = node.json;
  if constexpr (std::same_as<T, bool>) {
    node.require(json.is_boolean(), "true or false");
    return json.get<bool>();
  } else if constexpr (std::same_as<T, std::string>) {
    return decode_text(node);
  } else if constexpr (std::same_as<T, DType>) {
    return parse_dtype(decode_text(node));
  } else if constexpr (OneOf<T, Domain, Function>) {
    constexpr auto kNames = names_of(T{});
    const std::string text = decode_text(node);
    const auto found = std::find(kNames.begin(), kNames.end(), text);
    node.require(
        found != kNames.end(),
        fmt::format("{} or {}", fmt::join(kNames.begin(), kNames.end() - 1, ", "), kNames.back()));
    return static_cast<T>(found - kNames.begin());
  } else if constexpr (std::is_scalar_v<T> || std::same_as<T, Scalar>) {
    node.require(json.is_number_integer(), "a whole number");
    const bool is_large = json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX;
    node.require(!is_large || std::same_as<T, Scalar>, "less than 2^63");
    return is_large ? T(json.get<std::uint64_t>()) : T(json.get<std::int64_t>());
  } else if constexpr (kIsOptional<T>) {
    return json.is_null() ? T() : T(decode<typename T::value_type>(node));
  } else if constexpr (std::ranges::range<T>) {
    node.require(json.is_array(), "a list");
    node.require(json.size() <= 4 * kMaxStateBytes, "shorter");
    std::vector<std::ranges::range_value_t<T>> list;
    for (const Json& item : json)
      list.push_back(decode<std::ranges::range_value_t<T>>({item, node.name}));
    return list;
  } else if constexpr (std::same_as<T, Op>) {
    return json.is_string() ? parse_op(decode_text(node)) : Op(decode<OpSource>(node));
  } else {
    T value{};
    for_each_member(node, [&](const Node& member) { return take_member(value, member); });
    // No kernel depends on a parameter's value, and every type has this one.
    if constexpr (std::same_as<T, Parameter>) value.fallback = 0;
    return value;
  }
}

}  // namespace warpfold::detail
