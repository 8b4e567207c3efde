#include "engine/stub/stub.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "engine/dtype_traits.h"
#include "engine/planner/operand_words.h"
#include "engine/planner/staging.h"
#include "engine/stub/operator_text.h"
#include "engine/stub/user_text.h"

namespace warpfold::detail {
namespace {

// The user's names appear only before the templates and after the kernel, so that not even a macro
// of theirs can reach either.
constexpr std::string_view kStub = R"(#include "elements.cuh"
{structs}
#define WF_FEATURE_LEVEL {feature_level}
#include "operator_scope.cuh"
#include "kernels/{kernel}.cuh"
{more_headers}
{declarations}
namespace warpfold::device {{

namespace given = ::warpfold_operator::given;

struct Operator {{
{members}
  const Operands<{words}>& operands;
}};

struct Spec {{
  using Op = {op};
  using Inputs = List<{inputs}>;
  using Outputs = List<{outputs}>;
  using Totals = List<{totals}>;
  using Seeds = List<{seeds}>;
  using Offset = {offset};
  static WF_CONSTANT bool kScan = {scan};
  static WF_CONSTANT bool kExclusive = {exclusive};
  static WF_CONSTANT bool kReverse = {reverse};
  static WF_CONSTANT bool kDiscards = {discards};
  static WF_CONSTANT bool kFlagged = {flagged};
  static WF_CONSTANT bool kSharesRows = {shares_rows};
  static WF_CONSTANT bool kLooksBack = {looks_back};
  static WF_CONSTANT bool kHasFewTiles = {has_few_tiles};
  static WF_CONSTANT bool kPrefetches = {prefetches};
  static WF_CONSTANT u32 kPack = {pack};
  static WF_CONSTANT u32 kItemDims = {item_dims};
  static WF_CONSTANT u32 kColumnDims = {column_dims};
  static WF_CONSTANT u32 kRowDims = {row_dims};
  static WF_CONSTANT u32 kWords = {words};
}};

WF_KERNEL(kThreads, {least_blocks}) void {symbol}(Arguments arguments, Operands<{words}> operands) {{
  {kernel}(Call<Spec>(arguments, operands));
}}
WF_EXPORT_KERNEL({symbol})

}}  // namespace warpfold::device
{definitions})";

std::string_view kernel_name(const KernelSpec& spec) {
  if (spec.operation.primitive == Primitive::kSelect) return "select";
  if (spec.operation.arrangement == Arrangement::kSegments) return "segments";
  if (spec.operation.arrangement == Arrangement::kColumns) return "columns";
  return spec.row_class < RowClass::kBlock ? "short_rows" : "long_rows";
}

// Joins `text(binding, how many came before it)` for each that is present.
template <class Text>
std::string listed(const Bindings& bindings, Text text) {
  std::string list;
  std::size_t count = 0;
  for (const Binding& binding : bindings) {
    if (binding.form == Form::kAbsent) continue;
    list += count == 0 ? "" : ", ";
    list += text(binding, count++);
  }
  return list;
}

std::string describe(const KernelSpec& spec, const OpDefinition& op) {
  constexpr std::array<std::string_view, 5> kRowClasses{
      "a thread a row", "lanes share a row", "a block a row", "short look-back", "look-back"};
  const Operation& operation = spec.operation;
  const auto type = [](const Binding& array, std::size_t) { return name_of(array.type); };
  const std::string inputs = listed(operation.inputs, type);
  const std::string outputs = listed(
      operation.primitive == Primitive::kReduce ? operation.totals : operation.outputs, type);
  std::string text = fmt::format("{} {} {}", operation.call(), op.source.name, inputs);
  if (outputs != inputs && !outputs.empty()) text += " to " + outputs;
  if (!op.is_predicate && name_of(operation.accumulator) != outputs) {
    text += fmt::format(" in {}", name_of(operation.accumulator));
  }
  text += " (";
  for (const auto& [applies, word] :
       {std::pair{operation.exclusive, "exclusive, "},
        {operation.reverse, "reverse, "},
        {operation.flagged, "flags, "},
        {operation.arrangement == Arrangement::kColumns, "columns, "},
        {operation.arrangement != Arrangement::kColumns &&
             std::ranges::count(operation.inputs, Form::kStrided, &Binding::form) != 0,
         "strided, "}}) {
    if (applies) text += word;
  }
  if (operation.arrangement == Arrangement::kSegments) {
    text += fmt::format("{} offsets, ", name_of(operation.offsets));
  }
  if (operation.item_dims > 1 || operation.column_dims > 1 || operation.row_dims > 1) {
    text += fmt::format("dims {}/{}/{}, ", operation.item_dims, operation.column_dims,
                        operation.row_dims);
  }
  return fmt::format("{}{}, packs of {}{})", text,
                     kRowClasses.at(static_cast<std::size_t>(spec.row_class)), spec.pack,
                     spec.feature_level < 80 ? ", portable" : "");
}

runtime::Labels labels_of(const Operation& operation, const OpDefinition& op) {
  runtime::Labels labels{std::string(operation.call()), op.source.name};
  for (const Bindings* side : {&operation.inputs, &operation.outputs, &operation.totals}) {
    const bool has_flags = operation.flagged && side == &operation.inputs;
    for (const Binding& array : std::span(*side).subspan(has_flags ? 1 : 0)) {
      if (array.form != Form::kAbsent) labels.add_type(name_of(array.type));
    }
  }
  return labels;
}

// Flags are an input that the operator does not have.
std::string_view fetch_argument(const OpDefinition& op, std::size_t input) {
  constexpr std::array<std::string_view, 3> kTexts{"", ", Fetch::kNext", ", Fetch::kNothing"};
  const auto& fetch = op.traits.fetch;
  return input < fetch.size() ? kTexts.at(static_cast<std::size_t>(fetch[input])) : "";
}

std::string operator_type(const Operation& operation) {
  if (!operation.flagged) return "Operator";
  Bindings items = operation.inputs;
  items[0] = {};
  return fmt::format(
      "Flagged<Operator, {}, {}, {}>", operation.exclusive, operation.reverse,
      listed(items, [](const Binding& array, std::size_t) { return storage_name(array.type); }));
}

}  // namespace

runtime::KernelSource generate_source(const KernelSpec& spec, const OpDefinition& op) {
  using fmt::arg;
  const Operation& operation = spec.operation;
  const WordCounts counts{operation};
  std::uint32_t words = counts.extents();
  const auto take = [&](std::uint32_t count) { return std::exchange(words, words + count); };
  const auto item_array = [](const Binding& array, std::uint32_t word, std::size_t input,
                             std::string_view fetch = "") {
    return fmt::format("ItemArray<{}, {}, {}, {}{}>", storage_name(array.type), word,
                       array.form == Form::kDense, input, fetch);
  };
  const auto by_row = [&](const Binding& operand, std::size_t) {
    const bool is_value = operand.form == Form::kValue;
    return fmt::format("Row{}<{}, {}>", is_value ? "Value" : "Array", storage_name(operand.type),
                       take(counts.by_row(operand)));
  };
  const auto pairs = pair_outputs(operation);
  const std::string inputs =
      listed(operation.inputs, [&](const Binding& array, std::size_t number) {
        return item_array(array, take(counts.input(array)), number,
                          fetch_argument(op, number - (operation.flagged ? 1 : 0)));
      });
  const std::string outputs =
      listed(operation.outputs, [&](const Binding& array, std::size_t number) {
        return item_array(array, take(counts.output(array)), pairs[number]);
      });
  const std::string totals = listed(operation.totals, by_row);
  const std::string seeds = listed(operation.seeds, by_row);
  const auto parameters = static_cast<std::uint32_t>(op.source.parameters.size());
  const OperatorText text = operator_text(op, operation, take(WordCounts::kValue * parameters));

  const std::string_view kernel = kernel_name(spec);
  const std::string symbol = operation.primitive == Primitive::kSelect
                                 ? "warpfold_select"
                                 : fmt::format("warpfold_{}_{}", operation.call(), kernel);
  const bool looks_back = spec.row_class > RowClass::kBlock;
  return {
      symbol, describe(spec, op),
      fmt::format(
          kStub, arg("structs", text.structs), arg("declarations", text.declarations),
          arg("members", text.members), arg("definitions", text.definitions),
          arg("feature_level", spec.feature_level), arg("kernel", kernel), arg("symbol", symbol),
          arg("more_headers", text.headers +
                                  (operation.flagged ? "#include \"kernels/flagged.cuh\"\n" : "") +
                                  (op.is_built_in ? "" : "#include \"standard_names.cuh\"\n")),
          arg("op", operator_type(operation)), arg("inputs", inputs), arg("outputs", outputs),
          arg("totals", totals), arg("seeds", seeds),
          arg("offset", operation.offsets == i32 ? "i32" : "i64"), arg("scan", operation.is_scan()),
          arg("exclusive", operation.exclusive), arg("reverse", operation.reverse),
          arg("discards", op.traits.discards), arg("flagged", operation.flagged),
          arg("shares_rows", spec.row_class != RowClass::kThread), arg("looks_back", looks_back),
          arg("has_few_tiles", spec.row_class == RowClass::kFewTiles),
          arg("prefetches", looks_back && operation.primitive != Primitive::kReduce),
          arg("pack", spec.pack), arg("item_dims", operation.item_dims),
          arg("column_dims", operation.column_dims), arg("row_dims", operation.row_dims),
          arg("words", words), arg("least_blocks", spec.least_blocks)),
      labels_of(operation, op)};
}

}  // namespace warpfold::detail
