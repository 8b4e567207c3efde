#include "engine/compose/chunks.h"

#include <algorithm>
#include <bit>

#include "engine/call/item_axes.h"

namespace warpfold::detail {
namespace {

constexpr std::int64_t kLeastLanes = device::kWarpSize / 2;

// A smaller state is combined across a tile at little cost.
constexpr std::uint32_t kLeastStateBytes = 64;

// Chunks grow once there are this many threads. With as many lines, a large state's are one chunk.
constexpr std::uint64_t kEnoughLightThreads = 1 << 16;
constexpr std::uint64_t kEnoughHeavyThreads = 1 << 16;

// A shortcut reads its chunk twice, and should find it in L2.
constexpr std::int64_t kMostLightSteps = 128;

// A kernel counts them in 32 bits.
constexpr std::int64_t kMostSteps = 1 << 30;

std::int64_t steps_for(const Rows& rows, std::uint64_t threads, std::int64_t most) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(std::bit_floor(rows.size / threads)),
                                  device::kGradientChunkSteps, most);
}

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
            .stands_by = stage.stands_by,
            .accumulator = sequence.accumulator,
            .caller = stage.caller};
  for (const Role side : {Role::kInput, Role::kOutput}) scan.set(side, {&carried, 1});
  for (const Role shared : {Role::kParameter, Role::kTable}) scan.set(shared, stage.of(shared));
  sequence.add(scan);
  return {carried};
}

std::int64_t light_steps(const Rows& rows) {
  return steps_for(rows, kEnoughLightThreads, kMostLightSteps);
}

void add_by_chunks(Call stage, Sequence& sequence) {
  Call first = stage;
  const Chunking given = stage.chunking.value_or(Chunking{});
  first.chunking = {device::Pass::kTotals, given.steps, given.lane_axis};
  first.set(Role::kOutput, OperandList(stage.of(Role::kOutput).size()));
  first.set(Role::kTotal, {});
  stage.set(Role::kStarts, carry_across_chunks(first, Role::kStarts, sequence));
  sequence.add(stage);
}

std::optional<Chunking> chunking_for_fixed_input(const Call& call, const Dims& shape,
                                                 const Rows& rows) {
  const std::optional<std::size_t> lane_axis = lane_axis_of(call, shape, rows);
  if (!lane_axis || call.shard || rows.line_length <= device::kGradientChunkSteps)
    return std::nullopt;
  bool has_fixed = false;
  for (const Operand& array : call.operands) {
    const bool is_by_item = array.role == Role::kInput || array.role == Role::kOutput;
    if (!array.is_array() || !is_by_item || array.shape.size() > shape.size()) continue;
    const Strides strides = strides_ending_at(call, array, shape.size());
    const std::int64_t step = std::abs(strides[rows.axis]);
    // Each lane would have a sector of its own.
    if (step != 0 && step < std::abs(strides[*lane_axis])) return std::nullopt;
    has_fixed |= step == 0 && array.role == Role::kInput;
  }
  if (!has_fixed) return std::nullopt;
  return Chunking{device::Pass::kScan, light_steps(rows), *lane_axis};
}

bool compose_by_chunks(const Call& call, Sequence& sequence) {
  if (call.function != Function::kScan || !call.axes ||
      (call.op->is_built_in && call.op != ops::recurrence.definition()))
    return false;
  const Problem problem(call);
  const Dims shape = item_shape(call);
  const Rows& rows = problem.rows;
  const std::optional<std::size_t> lane_axis = lane_axis_of(call, shape, rows);
  if (!lane_axis || problem.operation.lacks_inputs) return false;
  Call stage = call;
  if (problem.state_bytes >= kLeastStateBytes &&
      problem.state_bytes > 2 * own_bytes_of_an_item(call, rows)) {
    const bool is_whole = rows.lines >= kEnoughHeavyThreads;
    stage.chunking = {device::Pass::kScan,
                      is_whole ? std::min<std::int64_t>(rows.line_length, kMostSteps)
                               : steps_for(rows, kEnoughHeavyThreads, kMostSteps),
                      *lane_axis};
  } else {
    stage.chunking = chunking_for_fixed_input(call, shape, rows);
  }
  if (!stage.chunking) return false;
  stage.shape = shape;
  stage.accumulator = sequence.accumulator = problem.operation.accumulator;
  add_by_chunks(stage, sequence);
  return true;
}

}  // namespace warpfold::detail
