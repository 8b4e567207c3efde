// The built-in operators.
#include <string>

#include "engine/access.h"
#include "engine/op_definition.h"
#include "runtime/fail.h"

namespace warpfold {
namespace {

using detail::Access;
using detail::OpDefinition;

// A sum's identity is -0, since +0 would turn a sum of -0 into +0.
constexpr OpDefinition kSum{"sum", "add(l, r)", "-0.0F", "0", true, true};
constexpr OpDefinition kProd{"prod", "multiply(l, r)", "1", "1", true, true};
constexpr OpDefinition kMin{"min", "minimum(l, r)", "highest<State>()", "highest<State>()", false,
                            true};
constexpr OpDefinition kMax{"max", "maximum(l, r)", "lowest<State>()", "lowest<State>()", false,
                            true};
constexpr OpDefinition kAnd{"and", "l & r", "-1", "-1", false, false};
constexpr OpDefinition kOr{"or", "l | r", "0", "0", false, false};
constexpr OpDefinition kXor{"xor", "l ^ r", "0", "0", false, false};

}  // namespace

namespace ops {

constinit const Op sum = Access::make<Op>(&kSum);
constinit const Op prod = Access::make<Op>(&kProd);
constinit const Op min = Access::make<Op>(&kMin);
constinit const Op max = Access::make<Op>(&kMax);
constinit const Op bit_and = Access::make<Op>(&kAnd);
constinit const Op bit_or = Access::make<Op>(&kOr);
constinit const Op bit_xor = Access::make<Op>(&kXor);

}  // namespace ops

std::string_view Op::name() const noexcept { return definition_->name; }

Op parse_op(std::string_view name) {
  std::string known;
  for (const Op& op :
       {ops::sum, ops::prod, ops::min, ops::max, ops::bit_and, ops::bit_or, ops::bit_xor}) {
    if (op.name() == name) return op;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", op.name());
  }
  runtime::fail(ErrorCode::kInvalidArgument, "unknown operator '{}'; the operators are {}", name,
                known);
}

}  // namespace warpfold
