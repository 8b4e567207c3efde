// What tells Engine::select which items to keep.
#pragma once

#include <warpfold/export.h>
#include <warpfold/op.h>

#include <string>
#include <string_view>
#include <vector>

namespace warpfold {

// The text is C++, as an operator's is. Set the fields by name, in order: later releases will add
// more.
struct PredicateSource {
  std::string name = "user";       // for messages
  std::vector<Field> inputs = {};  // with no type, an input has its array's; there may be none
  std::string keep =
      {};  // a body: from the inputs and the item's `index`, return whether to keep it
  std::vector<Parameter> parameters = {};  // with no type, a parameter has the first input's, `T`
  std::vector<Field> tables = {};  // as an operator's, but with no type each has its array's
  std::string helpers = {};
};

// Cheap to copy. Two made from the same source share their kernels.
class WARPFOLD_API Predicate {
 public:
  // Throws if a name or a count is wrong. The text is compiled when it is first used.
  explicit Predicate(const PredicateSource& source);

  // Moving copies, so there is no empty Predicate.
  Predicate(const Predicate&) = default;
  Predicate& operator=(const Predicate&) = default;
  ~Predicate() = default;

  // Valid while this Predicate lives.
  [[nodiscard]] std::string_view name() const;

  // For the library's own use.
  constexpr explicit Predicate(detail::BuiltIn number) noexcept : built_in_(number) {}
  [[nodiscard]] detail::OpHandle definition() const;

 private:
  detail::BuiltIn built_in_{0};
  detail::OpHandle own_;
};

// These are ready before any static constructor runs.
namespace predicates {

extern WARPFOLD_API const Predicate nonzero;  // one input
extern WARPFOLD_API const Predicate
    masked;  // inputs: the values, a mask that is not zero where they are kept

}  // namespace predicates
}  // namespace warpfold
