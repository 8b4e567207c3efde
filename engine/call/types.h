// The type that a call computes in, and the checks of its arrays' types.
#pragma once

#include "engine/call/call.h"

namespace warpfold::detail {

// Throws if the operator cannot take the arrays' types.
DType choose_accumulator(const Call& call);

// The host cannot see a seed on the device, so an integer `type` must hold any value of the array.
void check_seed_type(const Call& call, const Operand& array, DType type);

// Throws unless the array is of an integer type that holds `highest`.
void check_holds(const Call& call, const Operand& array, std::uint64_t highest);

}  // namespace warpfold::detail
