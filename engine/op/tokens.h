// Just enough reading of C++ to see which names a text uses.
#pragma once

#include <string_view>
#include <vector>

namespace warpfold::detail {

// Identifiers, numbers, literals and single marks, with no comments. They borrow the text.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  [[nodiscard]] std::size_t count(std::string_view token) const;

  // Whether it has `name`, other than as the member of something or in `name.except`.
  [[nodiscard]] bool names(std::string_view name, std::string_view except = "") const;

  // Whether it has `object.member`.
  [[nodiscard]] bool calls(std::string_view object, std::string_view member) const;

  // Whether it is plain arithmetic on the names in `uniform` and its own variables, and so gives
  // every thread the same result. When in doubt, it is not. `varying` are the other names in scope.
  [[nodiscard]] bool is_uniform(const std::vector<std::string_view>& uniform,
                                const std::vector<std::string_view>& varying,
                                const Tokens& helpers) const;

 private:
  [[nodiscard]] bool may_reach_memory() const;
  [[nodiscard]] bool is_member(std::size_t index) const;

  std::vector<std::string_view> tokens_;
};

}  // namespace warpfold::detail
