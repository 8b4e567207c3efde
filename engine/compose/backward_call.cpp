#include "engine/compose/backward_call.h"

#include <algorithm>

#include "engine/call/item_axes.h"
#include "engine/compose/chunks.h"
#include "engine/op/names.h"
#include "engine/op/promotion.h"

namespace warpfold::detail {
namespace {

// The lists of GradientArrays.
constexpr std::array kGradientLists{Role::kInput,          Role::kOutput,
                                    Role::kOutputGradient, Role::kInputGradient,
                                    Role::kInitGradient,   Role::kTotalGradient};

// Without a first index, its gradient would need room for a state for each item.
std::optional<Chunking> chunking_of_recurrence(const BackwardCall& backward) {
  const Call& call = backward.call;
  if (!call.op->is_built_in || backward.op() != "recurrence" || !backward.first_index()) {
    return std::nullopt;
  }
  return chunking_for_fixed_input(call, backward.shape, backward.rows);
}

}  // namespace

BackwardCall::BackwardCall(const Call& given, Sequence& stages) : call(given), sequence(stages) {
  check_operator();
  check_lists();
  shape = item_shape(call);
  rows = cut_into_rows(call, shape);
  check_arrays();
}

void BackwardCall::check_operator() const {
  const OpSource& source = call.op->source;
  if (call.op->is_built_in) {
    const std::string_view operators = call.reduces() ? " sum mean var prod min max logsumexp "
                                                      : " sum prod min max logsumexp recurrence ";
    if (is_listed(operators, op())) return;
    call.refuse<ErrorCode::kUnsupported>("{} has no gradient; these built-in ones do:{}",
                                         call.op->title(),
                                         operators.substr(0, operators.size() - 1));
  }
  const bool has_totals = call.reduces() || call.array(Role::kTotalGradient) != nullptr;
  const bool stores = source.store_total.empty() ||
                      (!call.reduces() && call.array(Role::kOutputGradient) != nullptr);
  const std::string none;
  for (const auto& [part, text, vjp] :
       {std::tuple{"combine", &source.combine, &source.vjp.combine},
        {"load", &source.load, &source.vjp.load},
        {"store", stores ? &source.store : &none, &source.vjp.store},
        {"store_total", has_totals ? &source.store_total : &none, &source.vjp.store_total}}) {
    if (text->empty() || !vjp->empty()) continue;
    call.refuse<ErrorCode::kUnsupported>("{} has no gradient without `vjp.{}`", call.op->title(),
                                         part);
  }
  if (call.array(Role::kInitGradient) != nullptr && !source.seed.empty()) {
    call.refuse<ErrorCode::kUnsupported>("{} has a `seed`, so its init has no gradient",
                                         call.op->title());
  }
}

void BackwardCall::check_lists() const {
  const OpSource& source = call.op->source;
  for (const Role role : kGradientLists) {
    const std::size_t given = call.of(role).size();
    const std::size_t wanted = std::max<std::size_t>(fields_for(call, role).size(), 1);
    if (given == 0 || given == wanted) continue;
    call.refuse("{} has {} views, but {} needs {}", names_of(role).all, given, call.op->title(),
                wanted);
  }
  const auto has = [&](Role role) { return call.array(role) != nullptr; };
  if (has(Role::kTotalGradient) && (call.op->is_built_in || call.reduces())) {
    call.refuse("total_gradients is only for the scan of an operator that has a `vjp`");
  }
  if (!has(Role::kOutputGradient) && !has(Role::kTotalGradient))
    call.refuse("output_gradients is missing");
  if (!has(Role::kInputGradient) && (call.op->is_built_in || !has(Role::kInitGradient))) {
    call.refuse("input_gradients has no array");
  }
  if (!call.of(Role::kTotal).empty()) {
    call.refuse("a scan's `total` has no gradient here; use reduce_vjp");
  }
  if (init().size() > source.seeds.size()) {
    call.refuse("init has more values than {} has seeds", call.op->title());
  }
  if (const std::size_t given = call.of(Role::kTable).size(); given != source.tables.size()) {
    call.refuse("{} has {} tables, but the call gives {}", call.op->title(), source.tables.size(),
                given);
  }
  if (init_or(0).kind == Operand::Kind::kUnused) call.refuse("a seed cannot be `unused`");
  if (!init_gradient().empty() && init().empty()) {
    call.refuse("init_gradients is given, but `init` is not");
  }
}

// It also chooses the accumulator.
void BackwardCall::check_arrays() const {
  const auto check_type = [&](std::string_view name, DType type) {
    if (call.op->source.domain == Domain::kAny || !call.op->is_built_in ? is_inexact(type)
                                                                        : is_float(type))
      return;
    call.refuse("{} is {}, but the gradient of {} needs floats", name, name_of(type),
                call.op->title());
  };
  std::optional<DType> widest;
  for (const Role role : kGradientLists) {
    const bool is_result = role == Role::kOutput || role == Role::kOutputGradient;
    for (const Operand& array : call.of(role)) {
      if (!array.is_array()) continue;
      if (role >= Role::kInitGradient || (is_result && call.reduces())) {
        row_strides_of(call, array, shape, rows);
      } else if (is_result ? array.shape != shape : !broadcasts(array.shape, shape)) {
        call.refuse("{} has shape {}, but the items have {}", call.label(array),
                    shape_text(array.shape), shape_text(shape));
      }
      if (call.op->is_built_in || role >= Role::kOutputGradient) {
        check_type(call.label(array), array.type);
      }
      // Asking for one more gradient must not change the others.
      if (role != Role::kInitGradient) widen(widest, array.type);
    }
  }
  if (!call.op->is_built_in) {
    sequence.accumulator = choose_accumulator(call);
    return;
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

std::optional<std::int64_t> BackwardCall::first_index() const {
  if (call.modes.reverse ? !rows_have_one_length() : has_heads(call)) return std::nullopt;
  return call.modes.reverse ? static_cast<std::int64_t>(rows.length) - 1 : 0;
}

OpHandle carrying_if(bool carries, const OpHandle& op) {
  if (!carries) return op;
  return adapt(
      op,
      {.header = "carrying", .wrapper = "Carrying", .seeds = {{{"first"}}}, .state = {{"first"}}});
}

void give_first(StageOptions& options, const Operand& first) {
  // Only a store sees the seed. A load sees this number, and must expect a large one.
  const Operand number = first.is_array() ? constant(1 << 10) : first;
  options.parameters.insert(options.parameters.begin(), number);
  if (first.is_array()) options.init = {first};
}

void compose_gradient(const Call& call, Sequence& sequence) {
  const BackwardCall backward(call, sequence);
  sequence.zero_gaps = true;
  GradientSums sums(call, backward.shape, sequence);
  if (call.op->is_built_in || !backward_by_chunks(backward, sums)) {
    OperandList terms(call.of(Role::kInputGradient).size());
    std::optional<Chunking> chunking = chunking_of_recurrence(backward);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      std::vector<std::int64_t> extents(backward.shape.begin(), backward.shape.end());
      const Operand& gradient = call.of(Role::kInputGradient)[i];
      const std::size_t axis = backward.rows.axis;
      if (chunking && i == 0 && gradient.is_array() && sums.sums(gradient, axis)) {
        extents[axis] = (extents[axis] + chunking->steps - 1) / chunking->steps;
        chunking->sums_steps = 1;
      }
      terms[i] = sums.terms_for(i, extents);
    }
    Call full = call;
    full.shape = backward.shape;
    full.accumulator = sequence.accumulator;
    full.set(Role::kInputGradient, terms);
    BackwardCall stages(full, sequence);
    stages.chunking = chunking;
    (!call.op->is_built_in ? backward_by_vjp
     : call.reduces()      ? reduce_backward
                           : scan_backward)(stages);
  }
  sums.add_stages();
}

}  // namespace warpfold::detail
