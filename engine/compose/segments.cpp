// The stages that list segments for a later one: from keys, from offsets and from ids.
#include "engine/compose/sequence.h"

namespace warpfold::detail {
namespace {

// A stage of `call` with these operands, and no others.
Call listing_stage(const Call& call, Function function, const OpHandle& op,
                   std::initializer_list<std::pair<Role, OperandList>> operands) {
  Call stage{.function = function, .op = op, .caller = call.caller.value_or(call.function)};
  for (const auto& [role, given] : operands) stage.set(role, given);
  return stage;
}

Call over_listed(Call call, const Operand& begins, const Operand& ends, const Operand& count) {
  for (const Role role : {Role::kKeys, Role::kUniqueKeys, Role::kCount, Role::kLength}) {
    call.set(role, {});
  }
  call.set(Role::kOffsets, {&begins, 1});
  call.set(Role::kEnds, {&ends, 1});
  call.set(Role::kSegmentCount, {&count, 1});
  return call;
}

OpHandle run_bounds() {
  return share(
      define(OpSource{.name = "bounds of runs",
                      .state = {{"begin", i64}, {"end", i64}},
                      .identity = "{highest<i64>(), 0}",
                      .combine = "return {minimum(l.begin, r.begin), maximum(l.end, r.end)};",
                      .load = "return {index, index + 1};"}));
}

// The keys are read once, and not for each tile of columns.
Call after_listing_runs(const Call& call, const Dims& shape, const Rows& rows, Sequence& sequence) {
  const Operand& keys = call.of(Role::kKeys)[0];
  if (!keys.is_array() || keys.shape != Dims{rows.line_length}) {
    call.refuse("keys shape {} differs from the ({},) of the axis, in input shape {}",
                shape_text(keys.shape), rows.line_length, shape_text(shape));
  }
  const DType type = rows.line_length <= INT32_MAX ? i32 : i64;
  const Operand begins = sequence.take(type, {rows.segments});
  const Operand ends = sequence.take(type, {rows.segments});
  const Operand count = call.has(Role::kCount) ? call.of(Role::kCount)[0] : sequence.take(i64, {});
  sequence.add(listing_stage(call, Function::kReduce, made_once([] { return run_bounds(); }),
                             {{Role::kKeys, {keys}},
                              {Role::kOutput, {begins, ends}},
                              {Role::kCount, {count}},
                              {Role::kUniqueKeys, list_of(call, Role::kUniqueKeys)},
                              {Role::kLength, list_of(call, Role::kLength)}}));
  Call next = over_listed(call, begins, ends, count);
  next.shape = shape;
  next.indexes_lines = true;
  return next;
}

// It keeps bad offsets too, for the next stage to report.
OpHandle filled_segments() {
  return Predicate({.name = "filled segments",
                    .inputs = {{"begin", i64}, {"end", i64}},
                    .keep = "return begin != end || begin < 0 || begin > length;",
                    .parameters = {{"length", i64}}})
      .definition();
}

// No more segments than there are steps can be both filled and right.
Call after_dropping_empties(const Call& call, const Rows& rows, Sequence& sequence) {
  Operand given_begins = call.of(Role::kOffsets)[0];
  Operand given_ends = call.has(Role::kEnds) ? call.of(Role::kEnds)[0] : given_begins;
  if (!call.has(Role::kEnds)) {
    given_ends.offset += strides_of(call, given_begins)[0] * traits_of(given_begins.type).size;
  }
  given_begins.shape = given_ends.shape = {rows.segments};
  const Operand begins = sequence.take(i64, {rows.line_length + 1});
  const Operand ends = sequence.take(i64, begins.shape);
  const Operand count = sequence.take(i64, {});
  sequence.add(
      listing_stage(call, Function::kSelect, made_once([] { return filled_segments(); }),
                    {{Role::kInput, {given_begins, given_ends}},
                     {Role::kOutput, {begins, ends}},
                     {Role::kCount, {count}},
                     {Role::kParameter, {constant(static_cast<std::int64_t>(rows.line_length))}}}));
  return over_listed(call, begins, ends, count);
}

// Each line walks past every boundary. A scan with no array by row gains nothing from the empty
// segments, so where they must far outnumber its items it drops them first.
bool has_needless_segments(const Call& call, const Rows& rows) {
  constexpr std::uint64_t kWorthAKernel = 1 << 16;
  const auto is_by_row = [&](const Operand& seed) {
    return seed.is_array() && count_items(call.name(), "init", seed.shape) != 1;
  };
  return call.function == Function::kScan && call.has(Role::kOffsets) &&
         call.of(Role::kOffsets)[0].shape.size() == 1 && !call.has(Role::kTotal) &&
         std::ranges::none_of(call.of(Role::kInit), is_by_row) && rows.lines > 1 &&
         rows.size != 0 && rows.segments > 4 * rows.line_length && rows.count > kWorthAKernel;
}

ProgramHandle id_search() {
  Program program = define(KernelSource{
      .name = "offsets from ids", .inputs = {{"ids"}}, .outputs = {{"offsets"}}, .body = R"(
for (const i64 item : this_grid().strided(ids.size())) {
  const i64 id = i64(ids[item]);
  if (id < (item == 0 ? 0 : i64(ids[item - 1])) || id >= offsets.size() - 1) {
    ::warpfold::device::report(_Port, ::warpfold::device::Fault::kBadId, item);
  }
}
for (const i64 segment : this_grid().strided(offsets.size())) {
  i64 low = 0;
  for (i64 high = ids.size(); low < high;) {
    const i64 middle = (low + high) / 2;
    if (i64(ids[middle]) < segment) low = middle + 1; else high = middle;
  }
  offsets[segment] = ItemOf<decltype(offsets)>(low);
})"});
  program.reports = true;
  return std::make_shared<const Program>(std::move(program));
}

}  // namespace

std::optional<Call> after_listing_segments(const Call& call, Sequence& sequence) {
  if (!call.axes || !(finds_runs(call) || call.has(Role::kOffsets))) return std::nullopt;
  const Dims shape = item_shape(call);
  const Rows rows = cut_into_rows(call, shape);
  if (finds_runs(call) && rows.lines != 1) return after_listing_runs(call, shape, rows, sequence);
  if (has_needless_segments(call, rows)) return after_dropping_empties(call, rows, sequence);
  return std::nullopt;
}

void compose_offsets_from_ids(const Call& call, Sequence& sequence) {
  const Operand* ids = call.array(Role::kInput);
  const Operand* offsets = call.array(Role::kOutput);
  if (ids == nullptr || offsets == nullptr) call.refuse("it needs both ids and offsets");
  const std::uint64_t items = count_items(call.name(), "ids", ids->shape);
  const std::uint64_t count = count_items(call.name(), "offsets", offsets->shape);
  if (is_inexact(ids->type) || ids->type == boolean || ids->shape.size() != 1) {
    call.refuse("ids are {}, but must be integers in one dimension", array_text(ids));
  }
  if (offsets->shape.size() != 1 || count == 0) {
    call.refuse("offsets have shape {}, but n segments need (n + 1,)", shape_text(offsets->shape));
  }
  check_holds(call, *offsets, items);
  constexpr std::uint64_t kThreads = 256;
  Call stage{
      .function = Function::kLaunch,
      .program = made_once([] { return id_search(); }),
      .grid = {.threads = kThreads,
               .blocks = std::min<std::uint64_t>(std::max(items, count) / kThreads + 1, 2048)},
      .caller = call.function};
  stage.set(Role::kArray, std::array{*ids, *offsets});
  sequence.add(stage);
}

}  // namespace warpfold::detail
