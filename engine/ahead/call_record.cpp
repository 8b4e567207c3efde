#include "engine/ahead/call_record.h"

#include <algorithm>

#include "engine/access.h"
#include "engine/operators/names.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using runtime::fail;
using Kind = Access::PartitionKind;

Numbers numbers_of(const Dims& dims) { return {dims.begin(), dims.end()}; }

MaybeArray array_of(const View* view) {
  if (view == nullptr || view->is_unused()) return std::nullopt;
  return ArrayRecord{view->dtype(), numbers_of(view->shape()), numbers_of(view->strides())};
}

std::vector<MaybeArray> arrays_of(std::span<const View> views) {
  std::vector<MaybeArray> arrays;
  for (const View& view : views) arrays.push_back(array_of(&view));
  return arrays;
}

void record_partition(CallRecord& record, const Partition& over) {
  switch (Access::kind(over)) {
    case Kind::kFlat: break;
    case Kind::kAxes: record.axes = numbers_of(Access::values(over)); break;
    case Kind::kBlocks: record.blocks = Access::values(over)[0]; break;
    case Kind::kSegments: record.segments = array_of(Access::boundaries(over)); break;
    case Kind::kFlags: record.head_flags = array_of(Access::boundaries(over)); break;
  }
}

template <class Part>
const Part& required(const std::optional<Part>& part, std::string_view name) {
  if (!part) fail(ErrorCode::kInvalidArgument, "\"{}\" is missing", name);
  return *part;
}

View view_of(const MaybeArray& array) {
  if (!array) return unused;
  return {nullptr, required(array->type, "type"), Dims(array->shape), Dims(array->strides)};
}

Views views_of(const std::vector<MaybeArray>& arrays) {
  Views views;
  for (const MaybeArray& array : arrays) views.push_back(view_of(array));
  return views;
}

Partition partition_of(const CallRecord& record) {
  std::vector<Partition> given;
  if (record.axes) given.push_back(axes(Dims(*record.axes)));
  if (record.blocks) given.push_back(blocks(*record.blocks));
  if (record.segments) given.push_back(segments(view_of(record.segments)));
  if (record.head_flags) given.push_back(head_flags(view_of(record.head_flags)));
  if (given.size() > 1) {
    fail(ErrorCode::kInvalidArgument, "give only one of axes, blocks, segments and head_flags");
  }
  return given.empty() ? Partition{} : given[0];
}

Op op_of(const CallRecord& record) {
  const Op& op = required(record.op, "op");
  const OpDefinition& definition = Access::handle(op).get();
  return definition.is_built_in ? op : make_op(op_source_of(definition), record.traits);
}

Seed seed_of(const CallRecord& record) {
  Seed seed;
  for (const MaybeArray& array : record.init) {
    seed.push_back(array ? SeedValue(view_of(array)) : SeedValue(0));
  }
  return seed;
}

KernelArguments arguments_of(const CallRecord& record) {
  KernelArguments arguments;
  for (const auto& [name, array, type, value] : record.arguments) {
    if (array) arguments.push_back({name, view_of(array)});
    if (type) arguments.push_back({name, *type});
    if (value) arguments.push_back({name, std::visit([](auto n) { return Scalar(n); }, *value)});
  }
  return arguments;
}

// One that is out of range stays so, and the call refuses it.
int narrowed(std::int64_t number) {
  return static_cast<int>(std::clamp<std::int64_t>(number, -1, 1 << 30));
}

void add_call(CallList& list, const CallRecord& record) {
  const Views inputs = views_of(record.inputs);
  const Views outputs = views_of(record.outputs);
  if (record.call == "scan") {
    list.add_scan(inputs, outputs, op_of(record),
                  {.over = partition_of(record),
                   .exclusive = record.exclusive,
                   .reverse = record.reverse,
                   .init = seed_of(record),
                   .accumulator = record.accumulator,
                   .total = views_of(record.total)});
  } else if (record.call == "reduce") {
    list.add_reduce(
        inputs, outputs, op_of(record),
        {.over = partition_of(record), .init = seed_of(record), .accumulator = record.accumulator});
  } else if (record.call == "select") {
    list.add_select(inputs, outputs, view_of(record.count), required(record.keep, "keep"),
                    {.indices = view_of(record.indices)});
  } else if (record.call == "iterate_until") {
    if (record.threads.size() != 1)
      fail(ErrorCode::kInvalidArgument, "\"threads\" must list one number");
    list.add_loop(Loop(required(record.loop, "loop")), arguments_of(record),
                  {.threads = narrowed(record.threads[0])});
  } else if (record.call == "launch") {
    const int cluster_blocks = narrowed(record.cluster_blocks.value_or(1));
    list.add_kernel(Kernel(required(record.kernel, "kernel")), arguments_of(record),
                    {.blocks = cluster_blocks,
                     .threads = Dims(record.threads),
                     .cooperative = record.cooperative,
                     .cluster_blocks = cluster_blocks});
  } else {
    fail(ErrorCode::kInvalidArgument,
         "\"call\" is {}, but must be scan, reduce, select, iterate_until or launch",
         detail::quoted(record.call));
  }
}

}  // namespace

PredicateSource predicate_source_of(const OpDefinition& definition) {
  const OpSource& source = definition.source;
  return {source.name, source.inputs, source.load, source.parameters, source.helpers};
}

Predicate parse_predicate(std::string_view name) {
  for (const Predicate& keep : {predicates::nonzero, predicates::masked}) {
    if (keep.name() == name) return keep;
  }
  fail(ErrorCode::kInvalidArgument, "unknown predicate {}; the predicates are nonzero and masked",
       detail::quoted(name));
}

CallRecord record_of(const Request& request, const KernelSpec& /*spec*/, bool portable) {
  const OpDefinition& op = *request.op;
  CallRecord record;
  record.call = name_of(request.primitive);
  record.portable = portable;
  record.inputs = arrays_of(request.inputs);
  record.outputs =
      arrays_of(request.primitive == Primitive::kReduce ? request.totals : request.outputs);
  if (request.primitive == Primitive::kSelect) {
    record.keep =
        op.is_built_in ? parse_predicate(op.source.name) : Predicate(predicate_source_of(op));
    record.count = array_of(request.totals.data());
    record.indices = array_of(request.indices.data());
    return record;
  }
  record.op = op.is_built_in ? parse_op(op.source.name) : Op(op_source_of(op));
  if (!op.is_built_in) record.traits = op.traits;
  if (request.primitive == Primitive::kScan) record.total = arrays_of(request.totals);
  for (const SeedValue& seed : request.init) record.init.push_back(array_of(Access::array(seed)));
  record_partition(record, *request.over);
  record.exclusive = request.exclusive;
  record.reverse = request.reverse;
  record.accumulator = request.accumulator;
  return record;
}

CallRecord record_of(const ProgramRequest& request, const Variant& variant, bool portable) {
  const Program& program = *request.program;
  CallRecord record;
  record.call = program.call();
  record.portable = portable;
  if (const auto* loop = std::get_if<LoopSource>(&program.given)) {
    record.loop = *loop;
    record.threads = {variant.threads[0]};
  } else {
    record.kernel = std::get<KernelSource>(program.given);
    record.threads = {variant.threads.begin(), variant.threads.end()};
    record.cooperative = variant.is_cooperative != 0;
    if (variant.cluster_blocks != 1) record.cluster_blocks = variant.cluster_blocks;
  }

  for (const KernelArgument& argument : *request.arguments) {
    const View* view = std::get_if<View>(&Access::value(argument));
    if (view != nullptr) record.arguments.push_back({std::string(argument.name()), array_of(view)});
  }
  if (variant.has_open_type != 0) record.arguments.push_back({"T", {}, variant.open_type});
  for (std::size_t i = 0; i < program.types.size(); ++i) {
    record.arguments.push_back({program.types[i].name, {}, variant.types[i]});
  }
  for (std::size_t i = 0; i < program.constants.size(); ++i) {
    const Constant& constant = program.constants[i];
    ArgumentRecord& argument = record.arguments.emplace_back(ArgumentRecord{constant.name});
    argument.value = variant.constants[i];
    if (constant.type != u64) argument.value = static_cast<std::int64_t>(variant.constants[i]);
  }
  return record;
}

std::shared_ptr<const SavedCall> call_of(const CallRecord& record) {
  CallList list;
  add_call(list, record);
  return Access::calls(list)[0];
}

}  // namespace warpfold::detail
