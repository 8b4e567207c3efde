// The types of results that a command is not told.
#pragma once

#include "engine/access.h"
#include "engine/dtype_traits.h"
#include "engine/operators/definition.h"

namespace warpfold::cli {

// Of the operator's output `number`.
inline DType default_output_type(const Op& op, std::size_t number, DType input) {
  const OpSource& source = detail::Access::handle(op).get().source;
  const bool needs_float = source.domain == Domain::kFloat && !detail::is_inexact(input);
  return source.outputs[number].type.value_or(needs_float ? f64 : input);
}

}  // namespace warpfold::cli
