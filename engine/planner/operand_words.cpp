#include "engine/planner/operand_words.h"

#include <bit>

#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

static_assert(sizeof(device::Arguments) + sizeof(std::uint64_t) * kMaxOperandWords <= 4096);

bool has_strides(const Operation& operation, const Binding& array) {
  return array.form == Form::kStrided || operation.arrangement == Arrangement::kColumns;
}

// Calls `visit(binding, operand, its number)` on each that is present.
template <class Visitor>
void for_each_bound(const Bindings& bindings, const Operands& operands, Visitor visit) {
  const Binding* binding = bindings.data();
  for (std::size_t number = 0; number < operands.size(); ++number, ++binding) {
    while (binding->form == Form::kAbsent) ++binding;
    visit(*binding, operands[number], number);
  }
}

}  // namespace

std::uint32_t WordCounts::extents() const {
  return operation.item_dims + operation.column_dims + operation.row_dims;
}

std::uint32_t WordCounts::input(const Binding& array) const {
  return 2 + (has_strides(operation, array) ? operation.item_dims + operation.column_dims : 0);
}

std::uint32_t WordCounts::output(const Binding& array) const {
  return operation.is_scan() ? input(array) : 3;
}

std::uint32_t WordCounts::by_row(const Binding& operand) const {
  return operand.form == Form::kValue ? kValue : 1 + operation.row_dims;
}

OperandWords operand_words(const Problem& problem, const Schedule& schedule) {
  const Operation& operation = problem.operation;
  OperandWords words;
  const auto add = [&](std::uint64_t word) {
    if (words.size() == kMaxOperandWords) {
      runtime::fail(
          ErrorCode::kUnsupported,
          "{}: the arrays' strides pass the 4 KiB of arguments that a kernel can have; use "
          "fewer arrays or dimensions",
          operation.call());
    }
    words.push_back(word);
  };
  const auto add_address = [&](const Operand& array) {
    add(reinterpret_cast<std::uintptr_t>(array.data));
  };
  const auto add_strides = [&](const Walk& walk, const Operand& array) {
    for (std::size_t dim = 0; dim < walk.rank; ++dim)
      add(walk.stride(array, dim) * array.item_bytes());
  };
  const auto add_staged = [&](const Binding& binding, const Operand& array,
                              device::Staging staging) {
    add_address(array);
    add(std::bit_cast<std::uint64_t>(staging));
    if (!has_strides(operation, binding)) return;
    add_strides(problem.items, array);
    add_strides(problem.columns, array);
  };
  const auto add_value = [&](const ValueBits& value) {
    for (const std::uint64_t word : value) add(word);
  };
  const auto add_by_row = [&](const Binding& binding, const Operand& operand, std::size_t) {
    if (binding.form == Form::kValue) return add_value(operand.value);
    add_address(operand);
    add_strides(problem.row_walk, operand);
  };

  for (const Walk* walk : {&problem.items, &problem.columns, &problem.row_walk}) {
    for (std::size_t dim = 0; dim < walk->rank; ++dim) add(walk->extent[dim]);
  }
  for_each_bound(operation.inputs, problem.inputs,
                 [&](const Binding& binding, const Operand& array, std::size_t number) {
                   add_staged(binding, array, schedule.inputs[number]);
                 });
  for_each_bound(operation.outputs, problem.outputs,
                 [&](const Binding& binding, const Operand& array, std::size_t number) {
                   if (operation.is_scan())
                     return add_staged(binding, array, schedule.outputs[number]);
                   add_address(array);
                   add(std::bit_cast<std::uint64_t>(schedule.outputs[number]));
                   add(array.strides[0] * array.item_bytes());
                 });
  for_each_bound(operation.totals, problem.totals, add_by_row);
  for_each_bound(operation.seeds, problem.seeds, add_by_row);
  for (const ValueBits& value : problem.parameters) add_value(value);
  return words;
}

}  // namespace warpfold::detail
