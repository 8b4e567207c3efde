// The checks that every kind of user's source goes through when it is defined.
#pragma once

#include <warpfold/op.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/op/dtype_traits.h"
#include "runtime/fail.h"

namespace warpfold::detail {

class Checker {
 public:
  // `kind` is "operator", say. Throws if `name` would not do for a message.
  Checker(std::string_view kind, std::string_view name);

  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) const {
    runtime::fail(ErrorCode::kInvalidArgument, "{}: {}", title_,
                  fmt::format(format, std::forward<Values>(values)...));
  }

  void require(const std::string& text, std::string_view part) const;
  void check_count(std::size_t count, std::string_view role, std::size_t limit) const;

  // `taken` are the other names in the parts that see this one, which joins them.
  void check_name(std::string_view name, std::string_view role,
                  std::vector<std::string_view>& taken) const;

  // The same for a list, whose items have an optional type in `type_member`.
  template <class Item, class Member>
  void add_names(const std::vector<Item>& items, std::string_view role, std::size_t limit,
                 std::vector<std::string_view>& taken, Member type_member) const {
    check_count(items.size(), role, limit);
    for (const Item& item : items) {
      check_name(item.name, role, taken);
      if (const std::optional<DType> type = item.*type_member) traits_of(*type);
      if constexpr (std::same_as<Item, Field>) check_shape(item, role);
    }
  }

  template <class Item>
  void check_names(const std::vector<Item>& items, std::string_view role, std::size_t limit,
                   std::vector<std::string_view> taken = {}) const {
    add_names(items, role, limit, taken, &Item::type);
  }

  // Text from a file may have a byte-order mark and CRLF. Neither should make another kernel.
  void clean_texts(std::span<std::string* const> texts) const;

 private:
  void check_shape(const Field& field, std::string_view role) const;

  std::string title_;
  bool takes_shapes_;
};

// Whether a message can show it as it is.
bool is_one_line(std::string_view name);

}  // namespace warpfold::detail
