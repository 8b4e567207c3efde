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
  if (!inputs.empty() || !op.may_lack_inputs) {
    check_count(call, Role::kInput, "input", op.source.inputs.size());
  }
  check_count(call, Role::kTable, "table", op.source.tables.size());
  if (!std::ranges::all_of(inputs, &Operand::is_array)) call.refuse("an input cannot be `unused`");
  for (const Role role : {Role::kTable, Role::kFlags, Role::kKeys}) {
    for (const Operand& array : call.of(role)) {
      if (!array.is_array()) call.refuse("{} cannot be `unused`", call.label(array));
    }
  }
  if (op.is_predicate) {
    const std::size_t outputs =
        std::max(call.of(Role::kOutput).size(), call.of(Role::kRejected).size());
    if (outputs <= inputs.size()) return;
    call.refuse("{} outputs are more than the {} inputs", outputs, inputs.size());
  }
  check_count(call, Role::kOutput, "output",
              (call.reduces() ? op.totals : op.source.outputs).size());
  const bool describes_runs = call.has(Role::kUniqueKeys) || call.has(Role::kCount);
  if (describes_runs && !finds_runs(call)) call.refuse("unique_keys and count need keys");
  if (call.array(Role::kOutput) == nullptr && !describes_runs && !call.indexes_lines &&
      !call.chunking) {
    call.refuse("every output is `unused`");
  }
  if (call.has(Role::kTotal)) check_count(call, Role::kTotal, "output", op.totals.size());
  if (call.has(Role::kInit)) check_count(call, Role::kInit, "seed", op.source.seeds.size());
}

// Columns that are not cut are told from rows later, by their strides.
Arrangement arrangement_of(const Call& call, const Rows& rows) {
  if (call.chunking) return Arrangement::kChunks;
  if (call.op->is_predicate || finds_runs(call)) return Arrangement::kRows;
  if (const Operand* offsets = call.array(Role::kOffsets)) {
    const std::size_t last = offsets->shape.size() - 1;
    const bool is_plain = rows.lines == 1 && !call.has(Role::kEnds) &&
                          (rows.segments == 0 || strides_of(call, *offsets)[last] == 1);
    return is_plain ? Arrangement::kSegments : Arrangement::kSegmentedColumns;
  }
  const bool cuts_lines = call.has(Role::kLength) || (call.block_size && rows.lines > 1);
  return cuts_lines ? Arrangement::kSegmentedColumns : Arrangement::kRows;
}

void check_sizes(const Call& call, const Problem& problem) {
  // A tile's header must hold eight states.
  constexpr std::uint32_t kMostKernelStateBytes = 4096;
  if (problem.state_bytes > kMostKernelStateBytes) {
    call.refuse<ErrorCode::kUnsupported>("{} needs a state of {} bytes; the limit is {}",
                                         problem.op->title(), problem.state_bytes,
                                         kMostKernelStateBytes);
  }
  // A stage may have grown beyond its call, which has been checked.
  if (call.op->core) return;
  const DType accumulator = problem.operation.accumulator;
  const OpDefinition& own = call.op->lacks_identity ? *call.op : *problem.op;
  const std::uint32_t state = struct_bytes(own.source.state, accumulator);
  if (const std::size_t limit = kMaxStateBytes << own.source.limit_doublings; state > limit) {
    call.refuse<ErrorCode::kUnsupported>("in {} the state of {} is {} bytes; the limit is {}",
                                         name_of(accumulator), own.title(), state, limit);
  }
  const std::size_t bytes = bytes_of_an_item(problem);
  const std::size_t limit = own.is_predicate ? 256 : kMaxItemBytes << own.source.limit_doublings;
  if (bytes > limit) {
    call.refuse<ErrorCode::kUnsupported>(
        "an item of every array is {} bytes in all; the limit is {}", bytes, limit);
  }
}

// Where only the device can see that a row is empty, the kernel reports it.
void check_results_for_nothing(const Call& call, Problem& problem, const Dims& shape) {
  if (problem.seeded || problem.operation.compacts() || call.op->core) return;
  const OpDefinition& op = problem.op->text();
  const bool needs_identity = op.lacks_identity && op.source.empty.empty();
  if (needs_identity && problem.operation.modes.exclusive) {
    call.refuse("{} has no `identity`, so an exclusive scan needs an init", op.title());
  }
  if (problem.totals.empty() || call.shard) return;
  const bool is_ragged = call.has(Role::kOffsets) || call.has(Role::kLength);
  problem.reports |= needs_identity && is_ragged;
  if (!is_ragged && problem.rows.length == 0 && problem.rows.count != 0 &&
      (needs_identity || problem.op->needs_items)) {
    call.refuse("{} has no result for no items, and the input's shape is {}", op.title(),
                shape_text(shape));
  }
}

}  // namespace

Problem::Problem(const Call& call)
    : first_index(call.shard ? call.shard->first_index : 0),
      indexes_lines(call.indexes_lines),
      chunking(call.chunking) {
  check_counts(call);
  const Dims shape = item_shape(call);
  operation.function = call.op->is_predicate ? Function::kSelect
                       : call.reduces()      ? Function::kReduce
                                             : Function::kScan;
  operation.accumulator = choose_accumulator(call);
  if (operation.is_scan()) operation.modes = call.modes;
  operation.stands_by = call.stands_by;
  if (has_heads(call)) operation.heads = call.has(Role::kKeys) ? Heads::kKeys : Heads::kFlags;
  op = specialised(call.op, operation.accumulator);
  rows = cut_into_rows(call, shape);
  operation.arrangement = arrangement_of(call, rows);
  if (chunking) operation.pass = chunking->pass;
  zero_gaps = call.zero_gaps && (call.has(Role::kOffsets) || call.has(Role::kLength));
  reports = call.has(Role::kOffsets) || call.has(Role::kTable);
  place_operands(call, shape, *this);
  check_results_for_nothing(call, *this, shape);

  // As templates/adaptors/flagged.cuh and kernels/runs.cuh add to it.
  state_bytes = struct_bytes(op->source.state, operation.accumulator);
  if (operation.is_flagged())
    state_bytes += struct_alignment(op->source.state, operation.accumulator);
  if (operation.finds_runs()) state_bytes = (state_bytes + 3) / 4 * 4 + 8;
  check_sizes(call, *this);

  if (rows.size == 0 && operation.is_scan() && !operation.is_flagged()) {
    // Only the totals are left to write.
    operation.function = Function::kReduce;
    operation.modes = {};
    operation.outputs = {};
    outputs = {};
  }
  if (writes_nothing()) return;
  choose_units(*this);
  arrange(*this, shape, rows.lines > 1 || !is_cut(call));
  widen(*this);
}

}  // namespace warpfold::detail
