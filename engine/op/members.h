// One list of a struct's members, which drives its equality, its hash and its JSON.
//
// A struct lists them in `list_members(Tag<T>, visit)`, which calls `visit(name, pointer)` on each.
// The name is that in a manifest: null for a member that is left out, and empty for one whose own
// members stand in its place.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>

namespace warpfold::detail {

template <class T>
struct Tag {};

template <class T>
concept HasMemberList = requires {
  list_members(Tag<T>{}, [](const char*, auto) {});
};

struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, class... Found>
constexpr std::size_t count_members() {
  if constexpr (requires { T{Found{}..., AnyMember{}}; }) {
    return count_members<T, Found..., AnyMember>();
  } else {
    return sizeof...(Found);
  }
}

template <class T>
constexpr bool lists_every_member() {
  std::size_t listed = 0;
  list_members(Tag<T>{}, [&](const char*, auto) { ++listed; });
  return listed == count_members<T>();
}

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <class T>
concept HasKey = requires(const T& handle) {
  handle->key;
};

template <class T>
[[gnu::always_inline]] inline bool are_equal(const T& a, const T& b) {
  bool equal = true;
  if constexpr (HasMemberList<T>) {
    list_members(Tag<T>{}, [&](const char*, auto at) { equal = equal && are_equal(a.*at, b.*at); });
  } else if constexpr (std::ranges::range<T>) {
    equal = a.size() == b.size();
    for (std::size_t i = 0; equal && i < a.size(); ++i) equal = are_equal(a[i], b[i]);
  } else if constexpr (kIsOptional<T>) {
    equal = a && b ? are_equal(*a, *b) : !a && !b;
  } else if constexpr (HasKey<T>) {
    equal = a == b || (a && b && a->key == b->key);
  } else {
    equal = a == b;
  }
  return equal;
}

// Calls `visit` on each number and each string that makes up the value.
template <class T>
[[gnu::always_inline]] inline void flatten(const T& value, auto& visit) {
  if constexpr (HasMemberList<T>) {
    list_members(Tag<T>{}, [&](const char*, auto at) { flatten(value.*at, visit); });
  } else if constexpr (std::same_as<T, std::string>) {
    visit(value);
  } else if constexpr (std::ranges::range<T>) {
    visit(std::uint64_t{value.size()});
    for (const auto& item : value) flatten(item, visit);
  } else if constexpr (kIsOptional<T>) {
    visit(std::uint64_t{value.has_value()});
    if (value) flatten(*value, visit);
  } else if constexpr (HasKey<T>) {
    if (value) flatten(std::bit_cast<std::array<std::uint64_t, 4>>(value->key), visit);
  } else if constexpr (requires { value.definition(); }) {
    flatten(value.definition(), visit);
  } else {
    visit(static_cast<std::uint64_t>(value));
  }
}

}  // namespace warpfold::detail
