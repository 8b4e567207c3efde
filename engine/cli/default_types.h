// The types of results that a command is not told.
#pragma once

#include <vector>

#include "engine/access.h"
#include "engine/operators/definition.h"

namespace warpfold::cli {

// Of the operator's output `number`, if all its inputs are of one type.
inline DType default_output_type(const Op& op, std::size_t number, DType input) {
  const std::size_t inputs = detail::Access::handle(op).get().source.inputs.size();
  return op.output_types(std::vector(inputs, input))[number];
}

}  // namespace warpfold::cli
