#include "engine/compose/sequence.h"

#include <algorithm>

#include "engine/call/item_axes.h"
#include "engine/compose/chunks.h"

namespace warpfold::detail {

Sequence::Sequence(const Call& call) : call_(without_item_axes(call)) {
  switch (call.function) {
    case Function::kScanVjp:
    case Function::kReduceVjp: compose_gradient(call_, *this); break;
    case Function::kScanSharded:
    case Function::kReduceSharded: compose_shards(call_, *this); break;
    case Function::kOffsetsFromIds: compose_offsets_from_ids(call, *this); break;
    default:
      if (!compose_by_chunks(call_, *this)) add(call_);
  }
  checks.memory = MemoryRules(call);
}

Operand Sequence::take(DType type, const Dims& outer, const Dims& item) {
  std::vector<std::int64_t> shape(outer.begin(), outer.end());
  shape.insert(shape.end(), item.begin(), item.end());
  const std::size_t bytes = count_items(call_.name(), "scratch", shape) * size_of(type);
  const std::size_t offset = array_bytes;
  array_bytes += (bytes + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
  const Operand array{
      .kind = Operand::Kind::kArray,
      .type = type,
      .slot = static_cast<std::uint16_t>(std::ranges::count_if(call_.operands, &Operand::is_array)),
      .offset = static_cast<std::int64_t>(offset),
      .shape = shape};
  return without_item_axes(call_, array, item.size());
}

void Sequence::add(const Call& stage) {
  const auto note = [&](const std::vector<Number>& numbers) {
    std::ranges::copy_if(numbers, std::back_inserter(checks.numbers),
                         [](const Number& number) { return number.slot != kNoSlot; });
  };
  if (stage.program) {
    return note(std::get<1>(stages.emplace_back(std::in_place_index<1>, stage)).numbers);
  }
  if (const std::optional<Call> next = after_listing_segments(stage, *this)) return add(*next);
  const Problem& problem = std::get<0>(stages.emplace_back(std::in_place_index<0>, stage));
  note(problem.numbers);
  if (problem.writes_nothing()) stages.pop_back();
}

void Sequence::add(Function function, const OperandList& inputs, const OperandList& outputs,
                   const OpHandle& op, const StageOptions& options) {
  const Call stage = stage_of(function, inputs, outputs, op, options);
  stage.chunking ? add_by_chunks(stage, *this) : add(stage);
}

Call Sequence::stage_of(Function function, const OperandList& inputs, const OperandList& outputs,
                        const OpHandle& op, const StageOptions& options) const {
  Call stage{.function = function,
             .op = op,
             .shape = options.shape ? *options.shape : item_shape(call_),
             .axes = options.axes ? options.axes : call_.axes,
             .block_size = call_.block_size,
             .modes = options.modes,
             .zero_gaps = zero_gaps && function == Function::kScan,
             .stands_by = options.stands_by,
             .accumulator = accumulator,
             .shard = call_.shard,
             .caller = call_.function};
  stage.chunking = options.chunking;
  stage.set(Role::kInput, inputs);
  stage.set(Role::kOutput, outputs);
  stage.set(Role::kTotal, options.total);
  stage.set(Role::kInit, options.init);
  stage.set(Role::kParameter, options.parameters);
  for (const Role role :
       {Role::kOffsets, Role::kEnds, Role::kFlags, Role::kKeys, Role::kTable, Role::kLength}) {
    stage.set(role, call_.of(role));
  }
  return stage;
}

}  // namespace warpfold::detail
