// Small arrays, and all the items of a kernel that has no room to stage them, stay in global
// memory.
#include <bit>

#include "engine/call/problem.h"

namespace warpfold::detail {
namespace {

// With more in an item, a tile would have hardly one for each thread.
constexpr std::size_t kMostStagedBytes = 256;

// Calls `visit(its number among the forms, the array, the field)` on each array that has a field.
void for_each_array(const Forms& forms, const Places& places, std::span<const Field> fields,
                    std::size_t hidden, auto visit) {
  const Place* place = places.begin() + hidden;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Form form = forms[hidden + i].form;
    if (form != Form::kAbsent && form != Form::kValue) visit(hidden + i, *place++, fields[i]);
  }
}

void set_unit(OperandForm& form, const Place& array, const Field& field) {
  std::int64_t run = 1;
  bool is_packed = true;
  for (std::size_t axis = field.shape.size(); axis-- > 0; run *= field.shape[axis]) {
    is_packed &= field.shape[axis] == 1 || array.element_strides[axis] == run;
  }
  for (const std::int64_t stride : array.strides) run |= stride;
  const std::uint64_t all = run * array.item_bytes() | array.misalignment | device::kVectorBytes;
  form.rank = static_cast<std::uint8_t>(is_packed ? 0 : field.shape.size());
  form.unit = static_cast<std::uint8_t>(is_packed ? all & -all : array.item_bytes());
}

void for_each_item_array(const Problem& problem, auto of_input, auto of_output) {
  const Operation& operation = problem.operation;
  const OpSource& source = problem.op->source;
  if (!operation.lacks_inputs) {
    for_each_array(operation.inputs, problem.inputs, source.inputs, operation.hidden_inputs(),
                   of_input);
  }
  if (operation.is_scan()) {
    for_each_array(operation.outputs, problem.outputs, source.outputs, 0, of_output);
  }
}

}  // namespace

std::size_t bytes_of_an_item(const Problem& problem) {
  std::size_t bytes = 0;
  const auto add = [&](std::size_t, const Place& array, const Field& field) {
    bytes += std::size_t{array.item_bytes()} * elements_of(field);
  };
  for_each_item_array(problem, add, add);
  return bytes;
}

void choose_units(Problem& problem) {
  Operation& operation = problem.operation;
  const bool stages_numbers = !problem.chunking && problem.state_bytes <= kLargeStateBytes &&
                              bytes_of_an_item(problem) <= kMostStagedBytes;
  const auto setter = [](Forms& forms, bool only_arrays) {
    return [&forms, only_arrays](std::size_t number, const Place& array, const Field& field) {
      if (!only_arrays || !field.shape.empty()) set_unit(forms[number], array, field);
    };
  };
  if (problem.op->is_predicate) return;
  for_each_item_array(problem, setter(operation.inputs, stages_numbers),
                      setter(operation.outputs, stages_numbers));
  for_each_array(operation.totals, problem.totals, problem.op->totals, 0,
                 setter(operation.totals, true));
  for_each_array(operation.seeds, problem.seeds, problem.op->source.seeds, 0,
                 setter(operation.seeds, true));
}

}  // namespace warpfold::detail
