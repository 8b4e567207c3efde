#include "engine/call/item_axes.h"

#include <algorithm>

#include "engine/call/shape.h"

namespace warpfold::detail {

std::span<const Field> fields_for(const Call& call, Role role) {
  if (!call.op || call.op->is_predicate) return {};
  const OpDefinition& op = *call.op;
  switch (role) {
    case Role::kInput:
    case Role::kInputGradient: return op.source.inputs;
    case Role::kOutput:
    case Role::kOutputGradient: return call.reduces() ? op.totals : op.source.outputs;
    case Role::kTotal:
    case Role::kTotalGradient: return op.totals;
    case Role::kInit:
    case Role::kInitGradient: return op.source.seeds;
    default: return {};
  }
}

Operand without_item_axes(const Call& call, const Operand& array, std::size_t item_rank) {
  if (item_rank == 0) return array;
  const Strides strides = strides_of(call, array);
  Operand outer = array;
  outer.item_rank = static_cast<std::uint8_t>(item_rank);
  outer.shape = std::span(array.shape.begin(), array.shape.size() - item_rank);
  outer.strides = std::span(strides.data(), array.shape.size());
  return outer;
}

Call without_item_axes(const Call& call) {
  Call outer = call;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const Operand& array = call.operands[i];
    const std::span<const Field> fields = fields_for(call, array.role);
    const auto number = static_cast<std::size_t>(&array - call.of(array.role).data());
    if (!array.is_array() || number >= fields.size()) continue;
    const Dims& item = fields[number].shape;
    if (item.empty()) continue;
    count_items(call.name(), call.label(array), array.shape);
    if (array.shape.size() < item.size() ||
        !std::equal(item.begin(), item.end(), array.shape.end() - item.size())) {
      call.refuse("{} has shape {}, but must end in the {} of '{}'", call.label(array),
                  shape_text(array.shape), shape_text(item), fields[number].name);
    }
    outer.operands[i] = without_item_axes(call, array, item.size());
  }
  return outer;
}

}  // namespace warpfold::detail
