// The parts of a loop's stub that hold one of its reductions.
#include "engine/codegen/stub_parts.h"

namespace warpfold::detail {
namespace {

// A reduce whose arrays have the types of the operator's own fields.
Operation operation_of(const OpSource& op, DType accumulator) {
  Operation operation{.function = Function::kReduce, .accumulator = accumulator};
  const auto bind = [&](Forms& forms, const std::vector<Field>& fields) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      forms[i] = {type_of(fields[i], accumulator), Form::kValue};
    }
  };
  bind(operation.inputs, op.inputs);
  bind(operation.totals, op.outputs);
  bind(operation.seeds, op.seeds);
  return operation;
}

// It takes the inputs, with the item's index before them or without.
std::string item_members(const OpSource& op, const Operation& operation) {
  Texts types;
  Texts parameters;
  Texts passed;
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    types.push_back(fmt::format("class X{}", i));
    parameters.push_back(fmt::format("X{0} x{0}", i));
    passed.push_back(
        fmt::format("argument_as<{}>(x{})", storage_name(operation.inputs[i].type), i));
  }
  return fmt::format(R"(  static constexpr u32 kInputs = {0};
  static constexpr bool kTakesIndex = {1};
  template <{2}> WF_DEVICE State item({3}) const {{ return load(NoIndex<X0>{{}}, {4}); }}
  template <class I, {2}> WF_DEVICE State item(I i, {3}) const {{ return load(argument_as<i64>(i), {4}); }}
)",
                     op.inputs.size(), !op.commutative && !op.load.empty(), commas(types),
                     commas(parameters), commas(passed));
}

// One output is a number, and several are a struct.
std::string result_member(const OpSource& op, const Operation& operation, std::string_view scope) {
  std::string variables;
  Texts names;
  Texts values;
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    const DType type = operation.totals[i].type;
    variables += fmt::format("{} y{}; ", storage_name(type), i);
    names.push_back(fmt::format("y{}", i));
    values.push_back(fmt::format("convert<{}>(y{})", name_of(type), i));
  }
  return fmt::format(
      "  WF_DEVICE auto result(const State& state) const {{ {}finish(state, {}); return {}; }}\n",
      variables, commas(names),
      values.size() == 1
          ? values[0]
          : fmt::format("::warpfold_operator::{}::_Result{{{}}}", scope, commas(values)));
}

}  // namespace

void add_reduction(StubParts& parts, const Program& loop, const ProgramSpec& spec,
                   std::size_t number, const ArgumentLayout& layout, std::size_t first_number) {
  const ProgramReduction& reduction = loop.reductions[number];
  const OpSource& op = reduction.op().source;
  const Operation operation = operation_of(op, spec.accumulators[number]);
  const std::string scope = reduction_scope(number);
  open_operator(parts, reduction.op_in(operation.accumulator), operation, layout, first_number,
                scope);
  parts.glue += static_member("kScans", reduction.is_scanned) +
                static_member("kOffset", LoopBytes(loop, spec).offsets[number]) +
                item_members(op, operation) + result_member(op, operation, scope) + "};\n\n";
}

}  // namespace warpfold::detail
