#include "engine/compose/chunks.h"

#include <algorithm>

#include "engine/call/item_axes.h"

namespace warpfold::detail {
namespace {

constexpr std::int64_t kLeastLanes = device::kWarpSize / 2;

// A smaller state is combined across a tile at little cost.
constexpr std::uint32_t kLeastStateBytes = 64;

// Chunks grow once there are this many threads, and with a quarter as many lines each is one chunk.
constexpr std::uint64_t kEnoughThreads = 1 << 18;

// What a line has to itself of each step.
std::uint64_t own_bytes_of_an_item(const Call& call, const Rows& rows) {
  std::uint64_t bytes = 0;
  for (const Role role : {Role::kInput, Role::kOutput}) {
    for (std::size_t i = 0; i < call.of(role).size(); ++i) {
      const Operand& array = call.of(role)[i];
      if (!array.is_array()) continue;
      const Strides strides = strides_of(call, array);
      std::uint64_t stored = size_of(array.type) * elements_of(fields_for(call, role)[i]);
      for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
        stored *= strides[axis] != 0 ? array.shape[axis] : 1;
      }
      bytes += stored / rows.size;
    }
  }
  return bytes;
}

}  // namespace

bool has_chunks(const Call& call, const Rows& rows) {
  const Operand* offsets = call.array(Role::kOffsets);
  const auto is_one = [](std::int64_t extent) { return extent == 1; };
  return call.axes && call.axes->size() == 1 && !has_heads(call) && rows.size != 0 &&
         rows.segments != 0 &&
         (offsets == nullptr ||
          std::all_of(offsets->shape.begin(), offsets->shape.end() - 1, is_one));
}

std::optional<std::size_t> lane_axis_of(const Call& call, const Dims& shape, const Rows& rows) {
  // One chunk may get all the empty segments.
  if (!has_chunks(call, rows) ||
      rows.segments > 2 * rows.line_length + device::kGradientChunkSteps) {
    return std::nullopt;
  }
  std::optional<std::size_t> best;
  std::int64_t least = INT64_MAX;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis == rows.axis || shape[axis] < kLeastLanes) continue;
    for (const Operand& input : call.of(Role::kInput)) {
      if (!input.is_array()) continue;
      const std::int64_t stride = std::abs(strides_ending_at(call, input, shape.size())[axis]);
      if (stride == 0 || stride > least) continue;
      least = stride;
      best = axis;
    }
  }
  return best;
}

OperandList carry_across_chunks(Call stage, Role role, Sequence& sequence) {
  const Dims shape = item_shape(stage);
  const Rows rows = cut_into_rows(stage, shape);
  const std::int64_t steps = stage.chunking.value_or(Chunking{}).steps;
  const std::int64_t chunks = (static_cast<std::int64_t>(rows.line_length) + steps - 1) / steps;
  if (chunks == 1) return {};
  const OpHandle op = specialised(stage.op, sequence.accumulator);
  const Field words{
      "words", u32, {1 + (struct_bytes(op->source.state, sequence.accumulator) + 3) / 4}};
  const auto lines = static_cast<std::int64_t>(rows.lines);
  Operand carried = sequence.take(u32, {chunks, lines}, words.shape);
  carried.strides = {words.shape[0] * lines, 1, lines};
  stage.set(role, {&carried, 1});
  sequence.add(stage);

  Call scan{.op = adapt(op, {.header = "carry",
                             .wrapper = "Carry",
                             .inputs = {{words}},
                             .outputs = {{words}},
                             .totals = std::vector<Field>{},
                             .seeds = std::vector<Field>{},
                             .state = {words},
                             .replaces_state = true,
                             .traits = OpTraits{},
                             .suffix = " of chunks"}),
            .axes = Dims{0},
            .modes = {.exclusive = true, .reverse = stage.modes.reverse != (role == Role::kPulls)},
            .accumulator = sequence.accumulator,
            .caller = stage.caller};
  for (const Role side : {Role::kInput, Role::kOutput}) scan.set(side, {&carried, 1});
  for (const Role shared : {Role::kParameter, Role::kTable}) scan.set(shared, stage.of(shared));
  sequence.add(scan);
  return {carried};
}

bool compose_by_chunks(const Call& call, Sequence& sequence) {
  if (call.function != Function::kScan || call.op->is_built_in || call.modes.exclusive ||
      struct_bytes(call.op->source.state, complex128) < kLeastStateBytes) {
    return false;
  }
  const Problem problem(call);
  const Rows& rows = problem.rows;
  const std::optional<std::size_t> lane_axis = lane_axis_of(call, item_shape(call), rows);
  if (!lane_axis || problem.state_bytes < kLeastStateBytes ||
      problem.state_bytes <= 2 * own_bytes_of_an_item(call, rows)) {
    return false;
  }
  const std::uint64_t steps =
      4 * rows.lines >= kEnoughThreads
          ? rows.line_length
          : std::max<std::uint64_t>(device::kGradientChunkSteps, rows.size / kEnoughThreads);
  Call stage = call;
  stage.shape = item_shape(call);
  stage.accumulator = sequence.accumulator = problem.operation.accumulator;
  Chunking chunking{device::Pass::kTotals, static_cast<std::int64_t>(steps), *lane_axis};
  stage.chunking = chunking;
  Call first = stage;
  first.set(Role::kOutput, OperandList(call.of(Role::kOutput).size()));
  first.set(Role::kTotal, {});
  stage.set(Role::kStarts, carry_across_chunks(first, Role::kStarts, sequence));
  chunking.pass = device::Pass::kScan;
  stage.chunking = chunking;
  sequence.add(stage);
  return true;
}

}  // namespace warpfold::detail
