// The parts of a loop's stub that hold one of its reductions.
#pragma once

#include "engine/programs/variant.h"
#include "engine/stub/operator_text.h"

namespace warpfold::detail {

// The namespace of the reduction's operator, and the start of the labels of its source.
std::string reduction_scope(std::size_t number);

// Its `members` are all that templates/kernels/tallies.cuh asks of an Op, bar the operands.
OperatorText reduction_text(const Program& loop, const Variant& variant, std::size_t number,
                            std::uint32_t first_parameter);

}  // namespace warpfold::detail
