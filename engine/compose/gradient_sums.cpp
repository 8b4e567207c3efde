#include "engine/compose/gradient_sums.h"

#include "engine/call/item_axes.h"

namespace warpfold::detail {
namespace {

// With that many axes before those of its items, which are ordinary axes again.
Operand whole(const Call& call, Operand array, std::size_t rank, const Dims& item) {
  const Strides outer = strides_ending_at(call, array, rank);
  std::vector<std::int64_t> shape(rank - array.shape.size(), 1);
  std::vector<std::int64_t> strides(outer.begin(), outer.begin() + rank);
  shape.insert(shape.end(), array.shape.begin(), array.shape.end());
  shape.insert(shape.end(), item.begin(), item.end());
  strides.insert(strides.end(), array.strides.end() - item.size(), array.strides.end());
  array.shape = shape;
  array.strides = strides;
  array.item_rank = 0;
  return array;
}

}  // namespace

bool GradientSums::sums(const Operand& gradient, std::size_t axis) const {
  const std::size_t missing = shape_.size() - gradient.shape.size();
  return shape_[axis] != (axis < missing ? 1 : gradient.shape[axis - missing]);
}

bool GradientSums::sums_any(const Operand& gradient) const {
  for (std::size_t axis = 0; gradient.is_array() && axis < shape_.size(); ++axis) {
    if (sums(gradient, axis)) return true;
  }
  return false;
}

Operand GradientSums::terms_for(std::size_t input, const Dims& extents) {
  const Operand& gradient = call_.of(Role::kInputGradient)[input];
  const Field& field = call_.op->source.inputs[input];
  if (!gradient.is_array() || gradient.shape == shape_) return gradient;
  if (!sums_any(gradient)) {
    return without_item_axes(call_, whole(call_, gradient, shape_.size(), field.shape),
                             field.shape.size());
  }
  Operand terms = sequence_.take(type_of(field, sequence_.accumulator), extents, field.shape);
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (sums(gradient, axis)) axes.push_back(axis);
  }
  Call& stage = stages_.emplace_back(Call{.function = Function::kReduce,
                                          .op = ops::sum.definition(),
                                          .axes = axes,
                                          .caller = call_.function});
  const Operand all = whole(call_, terms, shape_.size(), field.shape);
  stage.set(Role::kInput, {&all, 1});
  stage.set(Role::kOutput, std::array{whole(call_, gradient, shape_.size(), field.shape)});
  terms.strides = all.strides;
  terms.shape = shape_;
  return terms;
}

void GradientSums::add_stages() const {
  for (const Call& stage : stages_) sequence_.add(stage);
}

}  // namespace warpfold::detail
