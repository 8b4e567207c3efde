// Operators.
#pragma once

#include <string_view>

namespace warpfold {

namespace detail {
struct Access;
struct OpDefinition;
}  // namespace detail

// An associative operator. Cheap to copy.
class Op {
 public:
  // Valid while this Op lives.
  [[nodiscard]] std::string_view name() const noexcept;

 private:
  friend struct detail::Access;
  constexpr explicit Op(const detail::OpDefinition* definition) : definition_(definition) {}

  const detail::OpDefinition* definition_;
};

// These are ready before any static constructor runs.
namespace ops {

extern const Op sum;      // on bool, the same as bit_or
extern const Op prod;     // on bool, the same as bit_and
extern const Op min;      // propagates NaN, and -0 < +0
extern const Op max;      // likewise
extern const Op bit_and;  // integers and bool only
extern const Op bit_or;
extern const Op bit_xor;

}  // namespace ops

// Takes "sum", "prod", "min", "max", "and", "or" and "xor". Throws for any other.
[[nodiscard]] Op parse_op(std::string_view name);

}  // namespace warpfold
