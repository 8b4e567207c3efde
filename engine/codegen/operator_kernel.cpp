// The stub of a scan, a reduce or a select.
#include <algorithm>

#include "engine/codegen/stub_parts.h"
#include "engine/plan/staging.h"

namespace warpfold::detail {
namespace {

const char* function_name(const Operation& operation) {
  return kFunctionNames.at(static_cast<std::size_t>(operation.function));
}

std::string_view template_name(const OpDefinition& op, const KernelSpec& spec) {
  if (op.is_predicate) return "select";
  if (op.traits.is_serial) return "serial";
  if (spec.operation.arrangement == Arrangement::kSegments) return "segments";
  if (spec.operation.arrangement == Arrangement::kSegmentedColumns) return "segmented_columns";
  if (spec.operation.arrangement == Arrangement::kChunks) {
    return spec.operation.pass < device::Pass::kSpans ? "chunks" : "chunk_gradients";
  }
  if (spec.operation.finds_runs()) return "runs";
  if (spec.is_direct()) return "direct_columns";
  if (spec.row_class == RowClass::kWalk) return "walked_columns";
  if (spec.operation.arrangement == Arrangement::kColumns) return "columns";
  return spec.row_class < RowClass::kBlock ? "short_rows" : "long_rows";
}

// Joins `text(form, how many came before it)` for each that is present.
template <class Text>
std::string listed(std::span<const OperandForm> forms, Text text) {
  Texts all;
  for (const OperandForm& operand : forms) {
    if (operand.form != Form::kAbsent) all.emplace_back(text(operand, all.size()));
  }
  return commas(all);
}

std::span<const OperandForm> own_inputs(const Operation& operation) {
  return std::span(operation.inputs).subspan(operation.hidden_inputs());
}

void describe(StubParts& parts, const OpDefinition& op, const KernelSpec& spec) {
  constexpr std::array kRowClasses{"direct, a thread a row",
                                   "direct, threads share a row",
                                   "direct, blocks share a row",
                                   "a thread a row",
                                   "a block walks rows",
                                   "lanes share a row",
                                   "a block a row",
                                   "short look-back",
                                   "look-back"};
  const Operation& operation = spec.operation;
  const auto type = [](const OperandForm& array, std::size_t) { return name_of(array.type); };
  const std::size_t shown = operation.hidden_inputs() + (operation.lacks_inputs ? 0 : kMaxOperands);
  const std::string inputs = listed(std::span(operation.inputs).first(shown), type);
  const std::string outputs =
      listed(operation.is_reduce() ? operation.totals : operation.outputs, type);
  parts.title = fmt::format("{} {} {}", function_name(operation), op.source.name, inputs);
  if (outputs != inputs && !outputs.empty()) parts.title += " to " + outputs;
  if (!op.is_predicate && name_of(operation.accumulator) != outputs) {
    parts.title += fmt::format(" in {}", name_of(operation.accumulator));
  }

  Texts details;
  list_members(Tag<Modes>{}, [&](const char* name, auto mode) {
    if (operation.modes.*mode) details.emplace_back(name);
  });
  if (operation.heads != Heads::kNone) {
    details.emplace_back(operation.heads == Heads::kKeys ? "keys" : "flags");
  }
  if (operation.marks[kLengthMark].form != Form::kAbsent) details.emplace_back("length");
  if (operation.arrangement == Arrangement::kChunks) {
    constexpr std::array kPasses{"totals", "scan", "spans", "gradients", "ordered gradients"};
    details.push_back(
        fmt::format("{} of chunks", kPasses.at(static_cast<std::size_t>(operation.pass))));
  } else if (operation.has_columns()) {
    details.emplace_back(operation.arrangement == Arrangement::kColumns ? "columns"
                                                                        : "segmented columns");
  } else if (std::ranges::any_of(operation.inputs, [](const OperandForm& input) {
               return input.form > Form::kDense;
             })) {
    details.emplace_back("strided");
  }
  if (operation.arrangement == Arrangement::kSegments) {
    details.push_back(fmt::format("{} offsets", name_of(operation.offsets)));
  }
  if (operation.item_dims > 1 || operation.column_dims > 1 || operation.row_dims > 1) {
    details.push_back(fmt::format("dims {}/{}/{}", operation.item_dims, operation.column_dims,
                                  operation.row_dims));
  }
  details.emplace_back(kRowClasses.at(static_cast<std::size_t>(spec.row_class)));
  parts.details = fmt::format("{}, packs of {}", commas(details), spec.pack);

  parts.labels = {function_name(operation), op.source.name};
  for (const auto side : {own_inputs(operation), {operation.outputs}, {operation.totals}}) {
    for (const OperandForm& array : side) {
      if (array.form != Form::kAbsent) parts.labels.add_type(name_of(array.type));
    }
  }
}

// The type of the array's items, if it is among `forms` after `hidden` others that have no field.
std::string item_type(const OperandForm& array, const Forms& forms, std::span<const Field> fields,
                      std::size_t hidden = 0) {
  const bool is_small = array.unit != 0;
  return shaped(storage_name(array.type),
                is_small ? fields[&array - forms.data() - hidden] : Field{});
}

// The types of its Spec. Returns how many of the layout's numbers they take.
std::size_t write_arrays(std::string& text, const OpDefinition& op, const Operation& operation,
                         const ArgumentLayout& layout) {
  const auto add = [&](std::string_view name, const std::string& list) {
    text += fmt::format("  using {} = List<{}>;\n", name, list);
  };
  const auto access = [&](Side side, const OperandForm& array, std::size_t number) {
    if (array.unit == 0) return std::string();
    return fmt::format(", InMemory<{}, {}>", array.unit,
                       array.rank != 0 ? layout.first(side, number, Word::kElementStride) : 0);
  };
  const auto item_array = [&](Side side, const OperandForm& array, std::size_t number,
                              std::size_t input, const std::string& type) {
    constexpr std::array kFetches{"kOwn", "kNext", "kNothing", "kOnce", "kShared", "kHeld"};
    return fmt::format(
        "ItemArray<{}, {}, {}, {}, {}, Fetch::{}{}>", type, layout.first(side, number),
        array.form == Form::kDense, array.form <= Form::kCompact, input,
        kFetches.at(static_cast<std::size_t>(array.fetch)), access(side, array, number));
  };
  add("Inputs", listed(operation.inputs, [&](const OperandForm& array, std::size_t number) {
        const std::string stored =
            item_type(array, operation.inputs, op.source.inputs, operation.hidden_inputs());
        std::string own = item_array(Side::kInputs, array, number, number, stored);
        if (array.fetch != device::Fetch::kShared) return own;
        return fmt::format("SharedArray<{}, {}>", own,
                           shaped(storage_name(array.given_type()), op.source.inputs[number]));
      }));
  add("Outputs", listed(operation.outputs, [&](const OperandForm& array, std::size_t number) {
        return item_array(Side::kOutputs, array, number, pair_outputs(operation)[number],
                          item_type(array, operation.outputs, op.source.outputs));
      }));
  add("Rejected", listed(operation.rejected, [&](const OperandForm& array, std::size_t number) {
        return item_array(Side::kRejected, array, number, &array - operation.rejected.data(),
                          item_type(array, operation.rejected, {}));
      }));
  for (std::size_t which = 0, number = 0; which < kMarkNames.size(); ++which) {
    const OperandForm& mark = operation.marks[which];
    text +=
        fmt::format("  using {} = {};\n", kMarkNames[which],
                    mark.form == Form::kAbsent ? "void"
                                               : fmt::format("RowArray<{}, {}>", name_of(mark.type),
                                                             layout.first(Side::kMarks, number++)));
  }
  std::size_t values = 0;
  for (const Side side : {Side::kTotals, Side::kSeeds}) {
    const auto by_row = [&](const OperandForm& operand, std::size_t number) {
      if (operand.form == Form::kValue) {
        return fmt::format("RowValue<{}, {}>", storage_name(operand.type),
                           layout.first(Side::kNumbers, values++));
      }
      return fmt::format(
          "RowArray<{}, {}{}>",
          side == Side::kTotals ? item_type(operand, operation.totals, op.totals)
                                : item_type(operand, operation.seeds, op.source.seeds),
          layout.first(side, number - values), access(side, operand, number - values));
    };
    side == Side::kTotals ? add("Totals", listed(operation.totals, by_row))
                          : add("Seeds", listed(operation.seeds, by_row));
  }
  return values;
}

// Whether a copy of its code for each call would take too long to compile.
bool is_long(const OpDefinition& op, DType accumulator) {
  constexpr std::size_t kLongTextBytes = 8000;
  const OpSource& text = op.text().source;
  return !op.is_predicate &&
         (struct_bytes(op.source.state, accumulator) > kLargeStateBytes ||
          text.combine.size() +
                  (op.core_parts.vjp != VjpOf::kNothing ? text.vjp.combine.size() / 2 : 0) >
              kLongTextBytes);
}

std::string constants_of(const OpDefinition& op, const KernelSpec& spec) {
  const Operation& operation = spec.operation;
  const bool looks_back =
      spec.row_class > RowClass::kBlock || spec.row_class == RowClass::kOwnTeams;
  // Its loads follow each other with no wait between them.
  const bool is_plain_reduce = operation.is_reduce() && !operation.finds_runs() &&
                               operation.arrangement != Arrangement::kSegmentedColumns;
  std::string text = fmt::format(
      "  using Offset = {};\n",
      operation.arrangement == Arrangement::kSegments ? name_of(operation.offsets) : "void");
  if (operation.arrangement == Arrangement::kChunks) {
    text +=
        fmt::format("  static WF_CONSTANT Pass kPass{{{}}};\n", static_cast<int>(operation.pass)) +
        static_member("kHasLongSteps", operation.has_long_steps);
  }
  list_members(Tag<Modes>{}, [&](const char* name, auto mode) {
    text +=
        static_member(fmt::format("k{:c}{}", name[0] - 'a' + 'A', name + 1), operation.modes.*mode);
  });
  return text + static_member("kScan", operation.is_scan()) +
         static_member("kTakesAnyBits", op.is_built_in && op.algebra <= Algebra::kSum) +
         static_member("kDiscards", op.traits.discards) +
         static_member("kFlagged", operation.is_flagged()) +
         static_member("kJoinsLines", operation.joins_lines) +
         static_member("kHasChunks", operation.arrangement == Arrangement::kChunks) +
         static_member("kIsWide", operation.is_wide) +
         static_member("kListsPlaces", lists_places(operation)) +
         static_member("kSharesRows", spec.row_class != RowClass::kThread &&
                                          spec.row_class != RowClass::kOwnThread) +
         static_member("kCommutes", op.source.commutative) + static_member("kTurns", spec.turns) +
         static_member("kLooksBack", looks_back) +
         static_member("kHasFewTiles", spec.row_class == RowClass::kFewTiles) +
         static_member("kPrefetches", looks_back && !is_plain_reduce) +
         static_member("kPack", spec.pack) + static_member("kItemDims", operation.item_dims) +
         static_member("kColumnDims", operation.column_dims) +
         static_member("kRowDims", operation.row_dims);
}

}  // namespace

StubParts operator_kernel(const OpDefinition& op, const KernelSpec& spec,
                          const ArgumentLayout& layout) {
  const Operation& operation = spec.operation;
  const std::string_view kernel = template_name(op, spec);
  StubParts parts;
  parts.includes = fmt::format("#include \"operator_scope.cuh\"\n#include \"kernels/{}.cuh\"\n{}",
                               kernel, op.includes);
  if (!op.is_built_in) parts.includes += "#include \"standard_names.cuh\"\n";
  std::string type = op.type;
  if (!op.source.tables.empty()) parts.includes += "#include \"table.cuh\"\n";
  if (operation.arrangement != Arrangement::kChunks && is_long(op, operation.accumulator)) {
    parts.includes += "#include \"adaptors/outlined.cuh\"\n";
    type = fmt::format("Outlined<{}>", type);
  }
  if (operation.finds_runs()) type = fmt::format("BesideKeys<{}>", type);
  if (operation.is_flagged()) {
    parts.includes += "#include \"adaptors/flagged.cuh\"\n";
    const auto item = [&](const OperandForm& array, std::size_t) {
      return item_type(array, operation.inputs, op.source.inputs, operation.hidden_inputs());
    };
    const std::string items = listed(own_inputs(operation), item);
    const bool exclusive = operation.modes.exclusive;
    type = operation.heads == Heads::kKeys
               ? fmt::format("Keyed<{}, {}, {}>", type, exclusive, items)
               : fmt::format("Flagged<{}, {}, {}, {}>", type, exclusive, operation.modes.reverse,
                             items);
  }
  std::string arrays;
  open_operator(parts, op, operation, layout, write_arrays(arrays, op, operation, layout));
  parts.glue += fmt::format("}};\n\nstruct Spec {{\n  using Op = {};\n{}{}{}}};\n", type, arrays,
                            constants_of(op, spec), static_member("kWords", layout.words().size()));
  parts.bounds =
      fmt::format("{}, {}",
                  spec.is_direct() && spec.row_class != RowClass::kOwnThread ? "kMostDirectThreads"
                                                                             : "kThreads",
                  spec.least_blocks);
  parts.symbol = op.is_predicate ? "warpfold_select"
                                 : fmt::format("warpfold_{}_{}", function_name(operation), kernel);
  parts.first_argument = "Arguments arguments";
  parts.body = fmt::format("{}(Call<Spec>(arguments, operands));", kernel);
  if (operation.stands_by) {
    parts.includes = "#define WF_STANDS_BY\n#include \"kernels/standby.cuh\"\n" + parts.includes;
    parts.body = fmt::format("stand_by(arguments, [&] {{ {} }});", parts.body);
  }
  describe(parts, op, spec);
  return parts;
}

}  // namespace warpfold::detail
