// One list of a struct's members, which drives its equality, its hash and its JSON.
//
// A struct lists them in `list_members(Tag<T>, visit)`, which calls `visit(name, pointer)` on each.
// The name is that in a manifest: null for a member that is left out, and empty for one whose own
// members stand in its place.
#pragma once

#include <warpfold/view.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <ranges>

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
    equal = a == b || are_alike(a, b);
  } else {
    equal = a == b;
  }
  return equal;
}

// The result needs mixing before its bits are used apart.
template <class T>
[[gnu::always_inline]] inline void add_to_hash(std::uint64_t& hash, const T& value) {
  if constexpr (HasMemberList<T>) {
    list_members(Tag<T>{}, [&](const char*, auto at) { add_to_hash(hash, value.*at); });
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& item : value) add_to_hash(hash, item);
  } else if constexpr (kIsOptional<T>) {
    if (value) add_to_hash(hash, *value);
  } else if constexpr (HasKey<T>) {
    if (value) add_to_hash(hash, std::bit_cast<std::array<std::uint64_t, 4>>(value->key)[0]);
  } else {
    hash = std::rotl(hash, 7) + static_cast<std::uint64_t>(value);
  }
}

}  // namespace warpfold::detail
