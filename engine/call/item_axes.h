// The last axes of an array whose field is a small array lie inside its items.
#pragma once

#include "engine/call/call.h"

namespace warpfold::detail {

// The operator's fields that the operands of a role stand for, if they stand for any.
std::span<const Field> fields_for(const Call& call, Role role);

// With those axes taken off each shape. The strides keep them. Throws if an array lacks them.
Call without_item_axes(const Call& call);

// One array of that call, whose last `item_rank` axes are known to be right.
Operand without_item_axes(const Call& call, const Operand& array, std::size_t item_rank);

}  // namespace warpfold::detail
