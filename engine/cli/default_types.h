// The types of results that a command is not told.
#pragma once

#include <vector>

#include "engine/op/promotion.h"

namespace warpfold::cli {

// Of the operator's output `number`, if all its inputs are of one type.
inline DType default_output_type(const Op& op, std::size_t number, DType input) {
  const std::size_t inputs = op.definition()->source.inputs.size();
  return detail::default_output_types(*op.definition(), std::vector(inputs, input),
                                      detail::Convention::kNumPy)[number];
}

}  // namespace warpfold::cli
