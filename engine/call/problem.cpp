#include "engine/call/problem.h"

#include <algorithm>

namespace warpfold::detail {
namespace {

void check_count(const Call& call, Role role, std::string_view what, std::size_t wanted) {
  const std::size_t given = call.of(role).size();
  if (given == wanted) return;
  call.refuse(
      "{} has {} {}{}, but the call gives {}{}", call.op->title(), wanted, what,
      wanted == 1 ? "" : "s", given,
      what == "output" && given < wanted ? "; pass `unused` for one that is not wanted" : "");
}

void check_counts(const Call& call) {
  const OpDefinition& op = *call.op;
  const std::span<const Operand> inputs = call.of(Role::kInput);
  check_count(call, Role::kInput, "input", op.source.inputs.size());
  if (!std::ranges::all_of(inputs, &Operand::is_array)) call.refuse("an input cannot be `unused`");
  if (op.is_predicate) {
    const std::size_t outputs = call.of(Role::kOutput).size();
    if (outputs <= inputs.size()) return;
    call.refuse("{} outputs are more than the {} inputs", outputs, inputs.size());
  }
  check_count(call, Role::kOutput, "output",
              (call.reduces() ? op.totals : op.source.outputs).size());
  if (call.array(Role::kOutput) == nullptr) call.refuse("every output is `unused`");
  if (!call.of(Role::kTotal).empty()) check_count(call, Role::kTotal, "output", op.totals.size());
  if (!call.of(Role::kInit).empty()) check_count(call, Role::kInit, "seed", op.source.seeds.size());
}

// Fills in a problem's arrays and numbers.
class Placer {
 public:
  Placer(const Call& call, Problem& problem)
      : call_(call),
        shape_(call.of(Role::kInput)[0].shape),
        problem_(problem),
        operation_(problem.operation) {}

  void add_inputs() const {
    const auto add = [&](const Operand& array) {
      operation_.inputs[problem_.inputs.size()] = {array.type, Form::kStrided};
      problem_.inputs.push_back(by_item(array));
    };
    for (const Operand& flags : call_.of(Role::kFlags)) {
      if (size_of(flags.type) != 1) {
        call_.refuse("flags are {}, but must be bool, i8 or u8", name_of(flags.type));
      }
      add(flags);
      operation_.inputs[0].type = boolean;
    }
    for (const Operand& array : call_.of(Role::kInput)) add(array);
  }

  void add_results() const {
    if (!call_.reduces()) {
      add_all(Role::kOutput, operation_.outputs, problem_.outputs, &Placer::by_item);
    }
    add_all(call_.reduces() ? Role::kOutput : Role::kTotal, operation_.totals, problem_.totals,
            &Placer::by_row);
  }

  void add_selected() const {
    if (call_.axes || is_cut(call_)) call_.refuse("it takes no partition");
    const std::span<const Operand> inputs = call_.of(Role::kInput);
    const std::span<const Operand> outputs = call_.of(Role::kOutput);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].is_array()) continue;
      if (outputs[i].type != inputs[i].type) {
        call_.refuse("{} is {}, but must be {}, as its input is", call_.label(outputs[i]),
                     name_of(outputs[i].type), name_of(inputs[i].type));
      }
      add_selected(outputs[i], i);
    }
    if (const Operand* indices = call_.array(Role::kIndices)) {
      check_holds(call_, *indices, std::max<std::uint64_t>(problem_.rows.size, 1) - 1);
      add_selected(*indices, inputs.size());
    }
    if (const Operand* count = call_.array(Role::kCount)) {
      check_holds(call_, *count, problem_.rows.size);
      if (count_items(call_.name(), "count", count->shape) != 1) {
        call_.refuse("count has shape {}, but must be a single item", shape_text(count->shape));
      }
      operation_.totals[0] = {count->type, Form::kStrided};
      problem_.totals.push_back({*count, strides_of(call_, *count)});
    }
  }

  // With no init the kernel is the one for numbers from the host, so that the two share it.
  void add_seeds() const {
    const std::vector<Field>& fields = call_.op->source.seeds;
    const std::span<const Operand> init = call_.of(Role::kInit);
    problem_.seeded = !init.empty();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const DType type = type_of(fields[i], operation_.accumulator);
      if (init.empty() || init[i].kind == Operand::Kind::kNumber) {
        operation_.seeds[i] = {type, Form::kValue};
        problem_.numbers.emplace_back(init, i, "init", type);
        continue;
      }
      const Operand& array = init[i];
      if (!array.is_array()) call_.refuse("a seed cannot be `unused`");
      check_seed_type(call_, array, type);
      const bool is_shared = count_items(call_.name(), "init", array.shape) == 1;
      operation_.seeds[i] = {array.type, Form::kStrided};
      problem_.seeds.push_back(is_shared ? Place(array, strides_of(call_, array)) : by_row(array));
    }
  }

  void add_parameters() const {
    const std::vector<Parameter>& declared = call_.op->source.parameters;
    for (std::size_t i = 0; i < declared.size(); ++i) {
      problem_.numbers.emplace_back(
          call_.of(Role::kParameter), i, declared[i].name,
          arithmetic_type(declared[i].type.value_or(operation_.accumulator)));
    }
  }

 private:
  [[nodiscard]] Place by_item(const Operand& array) const {
    if (array.shape != shape_) {
      call_.refuse("{} shape {} differs from input shape {}", call_.label(array),
                   shape_text(array.shape), shape_text(shape_));
    }
    return {array, strides_of(call_, array)};
  }

  [[nodiscard]] Place by_row(const Operand& array) const {
    return {array, row_strides_of(call_, array, shape_, problem_.rows)};
  }

  void add_all(Role role, Forms& forms, Places& places,
               Place (Placer::*place)(const Operand&) const) const {
    const std::span<const Operand> arrays = call_.of(role);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (!arrays[i].is_array()) continue;
      if (call_.op->index_output == i) check_index_type(arrays[i]);
      forms[i] = {arrays[i].type, Form::kStrided};
      places.push_back((this->*place)(arrays[i]));
    }
  }

  void add_selected(const Operand& array, std::size_t number) const {
    const std::uint64_t length = count_items(call_.name(), call_.label(array), array.shape);
    if (array.shape.size() != 1 || (!problem_.outputs.empty() && length != problem_.capacity)) {
      call_.refuse("{} has shape {}, but the outputs must have one dimension and one length",
                   call_.label(array), shape_text(array.shape));
    }
    problem_.capacity = length;
    operation_.outputs[number] = {array.type, Form::kStrided};
    problem_.outputs.push_back({array, strides_of(call_, array)});
  }

  void check_index_type(const Operand& array) const {
    const std::uint64_t whole = call_.shard ? call_.shard->length : 1;
    check_holds(call_, array, std::max(problem_.rows.length, whole) - 1);
    const bool has_empty =
        operation_.modes.exclusive || operation_.arrangement == Arrangement::kSegments;
    if (has_empty && !is_signed(array.type)) {
      call_.refuse("{} is {}, but must be signed: the index of no items is -1", call_.label(array),
                   name_of(array.type));
    }
  }

  const Call& call_;
  const Dims& shape_;
  Problem& problem_;
  Operation& operation_;
};

void check_sizes(const Call& call, const Problem& problem) {
  if (const std::uint32_t bytes = problem.state_bytes; bytes > kMaxStateBytes) {
    call.refuse<ErrorCode::kUnsupported>("in {} the state of {} is {} bytes; the limit is {}",
                                         name_of(problem.operation.accumulator),
                                         problem.op->title(), bytes, kMaxStateBytes);
  }
  std::size_t bytes = 0;
  for (const Place& array : problem.inputs) bytes += array.item_bytes();
  for (const Place& array : problem.outputs) bytes += array.item_bytes();
  if (bytes > kMaxItemBytes + (problem.operation.flagged ? 1 : 0)) {
    call.refuse<ErrorCode::kUnsupported>(
        "an item of every array is {} bytes in all; the limit is {}", bytes, kMaxItemBytes);
  }
}

}  // namespace

Problem::Problem(const Call& call) : first_index(call.shard ? call.shard->first_index : 0) {
  check_counts(call);
  const Dims& shape = call.of(Role::kInput)[0].shape;
  operation.function = call.op->is_predicate ? Function::kSelect
                       : call.reduces()      ? Function::kReduce
                                             : Function::kScan;
  operation.accumulator = choose_accumulator(call);
  if (operation.is_scan()) operation.modes = call.modes;
  operation.flagged = !call.of(Role::kFlags).empty();
  op = specialised(call.op, operation.accumulator);
  rows = cut_into_rows(call, shape);
  state_bytes = struct_bytes(op->source.state, operation.accumulator);
  if (const Operand* offsets = call.array(Role::kOffsets)) {
    operation.arrangement = Arrangement::kSegments;
    operation.offsets = offsets->type;
    offsets_slot = offsets->slot;
  }

  const Placer placer(call, *this);
  placer.add_inputs();
  op->is_predicate ? placer.add_selected() : placer.add_results();
  placer.add_seeds();
  placer.add_parameters();
  check_sizes(call, *this);
  // templates/adaptors/flagged.cuh puts its marks after the state.
  if (operation.flagged) state_bytes += struct_alignment(op->source.state, operation.accumulator);

  const bool has_empty_rows = rows.length == 0 && rows.count != 0 && !call.shard &&
                              operation.arrangement != Arrangement::kSegments;
  if (has_empty_rows && op->needs_items && !seeded && !totals.empty()) {
    call.refuse("{} has no result for no items, and the input's shape is {}", op->title(),
                shape_text(shape));
  }
  if (rows.size == 0 && operation.is_scan()) {
    // Only the totals are left to write.
    operation.function = Function::kReduce;
    operation.modes = {};
    operation.outputs = {};
    outputs = {};
  }
  arrange(*this, shape, !is_cut(call));
}

}  // namespace warpfold::detail
