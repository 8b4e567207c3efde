#include "engine/compose/backward_call.h"

#include <algorithm>

#include "engine/op/names.h"
#include "engine/op/promotion.h"

namespace warpfold::detail {
namespace {

// The lists of GradientArrays.
constexpr std::array kGradientLists{Role::kInput, Role::kOutput, Role::kOutputGradient,
                                    Role::kInputGradient, Role::kInitGradient};

}  // namespace

BackwardCall::BackwardCall(const Call& given, Sequence& stages) : call(given), sequence(stages) {
  const std::string_view operators = call.reduces() ? " sum mean var prod min max logsumexp "
                                                    : " sum prod min max logsumexp recurrence ";
  if (!call.op->is_built_in || !is_listed(operators, op())) {
    call.refuse<ErrorCode::kUnsupported>("{} has no gradient; these built-in ones do:{}",
                                         call.op->title(),
                                         operators.substr(0, operators.size() - 1));
  }
  check_lists();
  shape = item_shape(call);
  rows = cut_into_rows(call, shape);
  check_arrays();
}

void BackwardCall::check_lists() const {
  const OpSource& source = call.op->source;
  for (const Role role : kGradientLists) {
    const std::size_t given = call.of(role).size();
    const std::size_t wanted =
        role == Role::kInput || role == Role::kInputGradient ? source.inputs.size() : 1;
    if (given == 0 || given == wanted) continue;
    call.refuse("{} has {} views, but {} needs {}", names_of(role).all, given, call.op->title(),
                wanted);
  }
  if (call.array(Role::kOutputGradient) == nullptr) call.refuse("output_gradients is missing");
  if (call.array(Role::kInputGradient) == nullptr) call.refuse("input_gradients has no array");
  if (!call.of(Role::kTotal).empty()) {
    call.refuse("a scan's `total` has no gradient here; use reduce_vjp");
  }
  if (init().size() > source.seeds.size()) {
    call.refuse("init has more values than {} has seeds", call.op->title());
  }
  if (init_or(0).kind == Operand::Kind::kUnused) call.refuse("a seed cannot be `unused`");
  if (!init_gradient().empty() && init().empty()) {
    call.refuse("init_gradients is given, but `init` is not");
  }
}

// It also chooses the accumulator.
void BackwardCall::check_arrays() const {
  const auto check_type = [&](std::string_view name, DType type) {
    if (call.op->source.domain == Domain::kAny ? is_inexact(type) : is_float(type)) return;
    call.refuse("{} is {}, but the gradient of {} needs floats", name, name_of(type),
                call.op->title());
  };
  std::optional<DType> widest;
  for (const Role role : kGradientLists) {
    const bool is_result = role == Role::kOutput || role == Role::kOutputGradient;
    for (const Operand& array : call.of(role)) {
      if (!array.is_array()) continue;
      if (role == Role::kInitGradient || (is_result && call.reduces())) {
        row_strides_of(call, array, shape, rows);
      } else if (role == Role::kInput ? !broadcasts(array.shape, shape) : array.shape != shape) {
        call.refuse("{} has shape {}, but input_gradients has {}", call.label(array),
                    shape_text(array.shape), shape_text(shape));
      }
      check_type(call.label(array), array.type);
      // Asking for one more gradient must not change the others.
      if (role != Role::kInitGradient) widen(widest, array.type);
    }
  }
  sequence.accumulator = arithmetic_type(call.accumulator.value_or(widest.value_or(f32)));
  check_type("accumulator", sequence.accumulator);
}

const Operand& BackwardCall::needed(Role role) const {
  if (const auto arrays = call.of(role); !arrays.empty() && arrays[0].is_array()) return arrays[0];
  call.refuse("the gradient of {} reads {}, which is missing", call.op->title(),
              names_of(role).all);
}

OperandList BackwardCall::init_gradient() const {
  const Operand* array = call.array(Role::kInitGradient);
  return array != nullptr ? OperandList{*array} : OperandList{};
}

Operand BackwardCall::init_or(int otherwise) const {
  return init().empty() ? constant(otherwise) : init()[0];
}

bool BackwardCall::rows_have_one_length() const {
  return !call.has(Role::kOffsets) && !call.has(Role::kLength) && !has_heads(call) &&
         rows.count * rows.length == rows.size;
}

void compose_gradient(const Call& call, Sequence& sequence) {
  const BackwardCall backward(call, sequence);
  sequence.zero_gaps = true;
  (call.reduces() ? reduce_backward : scan_backward)(backward);
}

}  // namespace warpfold::detail
