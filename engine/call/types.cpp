// The type that a call computes in, and the checks of its arrays' types.
#include "engine/call/problem.h"
#include "engine/op/promotion.h"

namespace warpfold::detail {
namespace {

// Calls `visit(array, field)` on each array that stands for a field.
template <class Visitor>
void for_each_field(const Call& call, const OpDefinition& op, Visitor visit) {
  const auto side = [&](Role role, const std::vector<Field>& fields) {
    const std::span<const Operand> arrays = call.of(role);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].is_array()) visit(arrays[i], fields[i]);
    }
  };
  for (const Role role : {Role::kInput, Role::kInputGradient}) side(role, op.source.inputs);
  side(Role::kTable, op.source.tables);
  if (op.is_predicate) return;
  for (const Role role : {Role::kOutput, Role::kOutputGradient}) {
    side(role, call.reduces() ? op.totals : op.source.outputs);
  }
  side(Role::kTotal, op.totals);
}

// A gradient counts as its own array does.
bool is_read(const Operand& array) {
  return array.role == Role::kInput || array.role == Role::kInputGradient ||
         array.role == Role::kTable;
}

// `array` is null for the accumulator.
void check_domain(const Call& call, const Operand* array, DType type) {
  if (call.op->for_complex[0] && is_complex(type)) return;
  const std::string_view needs = domain_needs(call.op->source.domain, type, array == nullptr);
  if (needs.empty()) return;
  call.refuse("{} needs {}, but the {} is {}", call.op->title(), needs,
              array != nullptr ? call.label(*array) : "accumulator", name_of(type));
}

}  // namespace

DType choose_accumulator(const Call& call) {
  const OpDefinition& op = *call.op;
  const Operand* lead = call.array(call.has(Role::kInput) ? Role::kInput : Role::kTable);
  const DType first = lead != nullptr ? lead->type : i64;
  if (op.is_predicate) {
    for_each_field(call, op, [&](const Operand& array, const Field& field) {
      check_convertible(call, array, array.type, type_of(field, array.type));
    });
    return type_of(op.source.inputs.empty() ? Field{} : op.source.inputs[0], first);
  }

  std::optional<DType> input;
  std::optional<DType> output;
  for_each_field(call, op, [&](const Operand& array, const Field& field) {
    if (field.type) return;
    check_domain(call, &array, array.type);
    if (is_read(array)) widen(input, array.type);
    // Asking for a scan's total, or for the value beside an index, must not change the rest.
    if (!is_read(array) && array.role != Role::kTotal && !op.index_output)
      widen(output, array.type);
  });
  DType type = input && output ? wider_of(*input, *output) : input.value_or(output.value_or(first));
  // An f32 holds only the narrow integers.
  const bool has_wide_integers = input && !is_inexact(*input) && size_of(*input) >= 4;
  if (op.source.domain == Domain::kFloat && (!is_inexact(type) || has_wide_integers)) type = f64;
  type = arithmetic_type(call.accumulator.value_or(type));
  check_domain(call, nullptr, type);

  for_each_field(call, *specialised(call.op, type), [&](const Operand& array, const Field& field) {
    const DType own = type_of(field, type);
    check_convertible(call, array, is_read(array) ? array.type : own,
                      is_read(array) ? own : array.type);
  });
  return type;
}

void check_convertible(const Call& call, const Operand& array, DType from, DType to) {
  if (!is_complex(from) || is_complex(to) || to == boolean) return;
  call.refuse("{} would turn {} into {}, and lose the imaginary part", call.label(array),
              name_of(from), name_of(to));
}

void check_seed_type(const Call& call, const Operand& array, DType type) {
  const DType from = array.type;
  check_convertible(call, array, from, type);
  if (is_inexact(type) || (!is_inexact(from) && highest_value(from) <= highest_value(type) &&
                           (is_signed(type) || !is_signed(from)))) {
    return;
  }
  call.refuse("{} is {}, which has values that the type it is computed in, {}, lacks",
              call.label(array), name_of(from), name_of(type));
}

void check_holds(const Call& call, const Operand& array, std::uint64_t highest) {
  const DType type = array.type;
  if (!is_inexact(type) && type != boolean && highest <= highest_value(type)) return;
  call.refuse("{} is {}, but must be an integer type{}", call.label(array), name_of(type),
              highest != 0 ? fmt::format(" that holds {}", highest) : "");
}

}  // namespace warpfold::detail
