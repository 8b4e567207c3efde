// The parts of a stub that hold an operator. Only the text that the kernel uses is written.
#include <algorithm>

#include "engine/codegen/operator_glue.h"

namespace warpfold::detail {
namespace {

std::string_view shortcut_of(Algebra algebra) {
  constexpr std::array<std::string_view, 5> kNames{"", "", "Product", "Affine", "Moments"};
  return kNames.at(static_cast<std::size_t>(algebra));
}

bool is_any_present(const Forms& forms) {
  return std::ranges::any_of(forms,
                             [](const OperandForm& one) { return one.form != Form::kAbsent; });
}

class OperatorWriter : OperatorGlue {
 public:
  OperatorWriter(StubParts& parts, const OpDefinition& op, const Operation& operation,
                 std::string_view scope)
      : OperatorGlue(parts, scope),
        outer_(op),
        op_(op.text()),
        source_(op_.source),
        shortcut_(shortcut_of(op_.algebra)),
        operation_(operation),
        uses_{.load = op.core_parts.load,
              .store =
                  op.core_parts.store && operation.is_scan() && is_any_present(operation.outputs),
              .finish = op.core_parts.finish && is_any_present(operation.totals),
              .seed = op.core_parts.seed && !source_.seeds.empty(),
              .vjp = op.core_parts.vjp} {
    if (operation.lacks_inputs) {
      inputs_.in_member = {
          fmt::format("{}", storage_name(operation.inputs[operation.hidden_inputs()].type))};
      return;
    }
    for (std::size_t i = 0; uses_.load && i < source_.inputs.size(); ++i) {
      const DType own = type_of(source_.inputs[i], operation.accumulator);
      const DType stored =
          op.core_parts.inputs ? operation.inputs[i + operation.hidden_inputs()].given_type() : own;
      inputs_.add(op.is_predicate ? type_of(source_.inputs[i], stored) : own, source_.inputs[i],
                  shaped(storage_name(stored), source_.inputs[i]), fmt::format("x{}", i));
    }
  }

  void write(const ArgumentLayout& layout, std::size_t first_number) && {
    parts_.glue += fmt::format(
        "struct {} {{\n  const GivenWords& operands;\n  const FaultPort* port = nullptr;\n",
        scope_.empty() ? "Operator" : scope_);
    // Those of its adaptors follow its own.
    const std::vector<Parameter>& parameters = outer_.source.parameters;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const DType type = arithmetic_type(parameters[i].type.value_or(operation_.accumulator));
      parts_.glue +=
          fmt::format("  {0} parameter{1} = (operands.value<{0}, {2}>());\n", storage_name(type), i,
                      layout.first(Side::kNumbers, first_number + i));
      if (i < source_.parameters.size())
        parameters_.add(type, {parameters[i].name}, "", fmt::format("parameter{}", i));
    }
    write_tables(layout);
    write_structs();
    if (op_.is_predicate) {
      write_predicate();
    } else {
      write_algebra();
      write_results();
      if (has_vjp()) write_vjp(*this, op_, operation_.accumulator, uses_.vjp);
    }
    parts_.declarations += fmt::format("namespace {}::given {{\n{}}}\n", namespace_, declarations_);
    parts_.definitions +=
        fmt::format("{}namespace {}::given {{\n{}{}}}\n", before_bodies(names()), namespace_,
                    labelled(fmt::format("{}helpers", scope_), source_.helpers), definitions_);
  }

 private:
  [[nodiscard]] bool gives_results() const { return uses_.store || uses_.finish; }
  [[nodiscard]] bool has_vjp() const { return uses_.vjp != VjpOf::kNothing; }
  [[nodiscard]] bool has_empty() const { return gives_results() && !source_.empty.empty(); }

  [[nodiscard]] std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    for (const auto& [fields, is_used] : {std::pair{&source_.state, true},
                                          {&source_.inputs, uses_.load},
                                          {&source_.outputs, gives_results() || has_vjp()},
                                          {&source_.seeds, uses_.seed}}) {
      for (std::size_t i = 0; is_used && i < fields->size(); ++i) all.push_back((*fields)[i].name);
    }
    for (const Parameter& parameter : source_.parameters) all.push_back(parameter.name);
    for (const Field& table : source_.tables) all.push_back(table.name);
    return all;
  }

  // Each part takes them after its parameters.
  void write_tables(const ArgumentLayout& layout) {
    for (std::size_t i = 0; i < source_.tables.size(); ++i) {
      const OperandForm& table = operation_.tables[i];
      const Field& field = source_.tables[i];
      const DType value = type_of(field, op_.is_predicate ? table.type : operation_.accumulator);
      declarations_ += fmt::format(
          "using _Table{} = ::warpfold::device::Table<::warpfold::device::{}, {}, {}, {}>;\n", i,
          storage_name(table.type), full_name(value), table.rank, table.form == Form::kDense);
      const std::string type = fmt::format("::{}::given::_Table{}", namespace_, i);
      parts_.glue += fmt::format(
          "  {0} table{1}{{(operands.address<const {2}, {3}>()), operands.word + {3} + 1, port, "
          "{1}}};\n",
          type, i, storage_name(table.type), layout.first(Side::kTables, i));
      parameters_.types.push_back(fmt::format("const {}&", type));
      parameters_.named.push_back(fmt::format("const {}& {}", type, field.name));
      parameters_.passed.push_back(fmt::format("table{}", i));
    }
  }

  void write_structs() {
    const auto members = [](const std::vector<Field>& fields, const std::string& open_type) {
      std::string text;
      for (const Field& field : fields) {
        text += fmt::format(
            " {} {};",
            shaped(field.type ? full_name(arithmetic_type(*field.type)) : open_type, field),
            field.name);
      }
      return text;
    };
    const std::string accumulator = full_name(operation_.accumulator);
    parts_.structs += fmt::format(
        R"({}namespace {} {{
struct _State {{{} }};
template <class _T> struct _Outputs {{{} }};
using T = {};
using State = _State;
using _Result = _Outputs<T>;
{}}}
)",
        undefine(names()), namespace_, members(source_.state, accumulator),
        gives_results() || has_vjp() ? members(source_.outputs, "_T") : "", accumulator,
        has_vjp() ? fmt::format("struct _Inputs {{{} }};\n", members(source_.inputs, accumulator))
                  : "");
  }

  [[nodiscard]] Variables state_named(const Texts& names) const {
    Variables variables;
    for (const std::string& name : names) {
      variables.types.emplace_back(state_type_);
      variables.named.push_back(fmt::format("{} {}", state_type_, name));
      variables.in_member.push_back("const State& " + name);
      variables.passed.push_back(opened(name));
    }
    return variables;
  }

  // With `front` before the item's index and, if they are seen, its inputs.
  [[nodiscard]] Variables with_item(Variables front, bool sees_inputs) const {
    front.add(i64, {"index"}, "i64", "index");
    front.in_member = front.in_member + inputs_.in_member;
    if (!sees_inputs) return front;
    return {front.types + inputs_.types, front.named + inputs_.named, front.in_member,
            front.passed + inputs_.passed};
  }

  [[nodiscard]] Texts in_state_order(const std::vector<Field>& fields, const Texts& values) const {
    if (fields.size() != source_.state.size()) return values;
    Texts ordered(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      ordered[state_field_for(source_, fields, i)] = values[i];
    }
    return ordered;
  }

  // The user's body if there is one. Otherwise the values become the state's fields, in order.
  std::string make_state(std::string_view part, const std::string& body, const Variables& seen,
                         const Texts& values) {
    return fmt::format("return {};", closed(body.empty() ? from_fields(values)
                                                         : wrap(part, state_type_, seen, body)));
  }

  [[nodiscard]] std::string from_fields(const Texts& values) const {
    Texts fields;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Field& field = source_.state[i];
      fields.push_back(fmt::format("convert<{}>({})",
                                   shaped(name_of(type_of(field, operation_.accumulator)), field),
                                   values[i]));
    }
    return fmt::format("{{{}}}", commas(fields));
  }

  // A state crosses lanes and blocks as words. Padding is undefined, and the compiler lets it spill
  // into the bits beside it. So a user's struct that has any is repacked: widest fields first, and
  // then zeros.
  void write_state() {
    const std::uint32_t bytes = struct_bytes(source_.state, operation_.accumulator);
    std::uint32_t spare = bytes;
    std::string members;
    Texts in_order(source_.state.size());
    Texts by_width;
    for (std::uint32_t width = 16; width != 0; width /= 2) {
      for (std::size_t i = 0; i < source_.state.size(); ++i) {
        const DType type = type_of(source_.state[i], operation_.accumulator);
        if (size_of(type) != width) continue;
        spare -= width * elements_of(source_.state[i]);
        members += fmt::format(" {} v{};", shaped(name_of(type), source_.state[i]), i);
        in_order[i] = fmt::format("state.v{}", i);
        by_width.push_back(fmt::format("v{}", i));
      }
    }
    is_repacked_ = spare != 0;
    for (; spare != 0; spare -= std::min(spare & -spare, 4U)) {
      members += fmt::format(" u{} spare{} = 0;", 8 * std::min(spare & -spare, 4U), spare);
    }
    if (is_repacked_) {
      parts_.glue +=
          fmt::format("  struct State {{{} static WF_CONSTANT u32 kFieldBytes = {}; }};\n", members,
                      field_bytes(source_.state, operation_.accumulator));
      member(fmt::format("{} opened", state_type_), {"const State& state"},
             fmt::format("return {{{}}};", commas(in_order)));
      member("State closed", {fmt::format("const {}& state", state_type_)},
             fmt::format("{} return {{{}}};", unpack("state", in_order.size()), commas(by_width)));
    } else {
      parts_.glue += fmt::format("  using State = {};\n", state_type_);
      if (!shortcut_.empty() || outer_.core) {
        for (const char* name : {"State opened", "State closed"}) {
          member(name, {"const State& state"}, "return state;");
        }
      }
    }
    parts_.glue += fmt::format("  using Fields = {};\n  static_assert(sizeof(State) == {});\n",
                               state_type_, bytes);
  }

  // From the kernel's state to the user's, and back.
  [[nodiscard]] std::string opened(const std::string& state) const {
    return is_repacked_ ? fmt::format("opened({})", state) : state;
  }
  [[nodiscard]] std::string closed(const std::string& state) const {
    return is_repacked_ ? fmt::format("closed({})", state) : state;
  }

  void write_properties(bool is_exact) {
    parts_.glue +=
        static_member("kExact", is_exact) +
        static_member("kNests", operation_.is_scan() && op_.nests(operation_.accumulator)) +
        static_member("kHasEmpty", has_empty()) +
        static_member("kIsChecked", outer_.is_checked && gives_results());
    parts_.glue += fmt::format(
        "  using Shortcut = {};\n",
        shortcut_.empty() ? "void" : fmt::format("{}Shortcut<{}>", shortcut_, state_type_));
    if (!shortcut_.empty()) {
      parts_.includes +=
          fmt::format("#include \"shortcuts/{}{}.cuh\"\n",
                      static_cast<char>(shortcut_[0] + 'a' - 'A'), shortcut_.substr(1));
    }
  }

  // A loop's source may leave the index out, so there its type is open: see kernels/tallies.cuh.
  void write_load() {
    Variables item = with_item({}, true);
    const bool is_open = !scope_.empty();
    if (is_open) {
      item.types[0] = "_Index";
      item.named[0] = item.in_member[0] = "_Index index";
      item.passed[0] = "index";
    }
    const std::string head = is_open ? "template <class _Index> " : "";
    // Items that may be taken in any order have no index.
    const std::string state =
        source_.load.empty()  ? from_fields(in_state_order(source_.inputs, inputs_.passed))
        : source_.commutative ? wrap("load", state_type_, inputs_, source_.load)
                              : wrap("load", state_type_, item, source_.load, head);
    const auto add = [&](const std::string& signature, const std::string& value) {
      parts_.glue += head;
      member(signature, item.in_member, fmt::format("return {};", value));
    };
    if (!shortcut_.empty()) add(state_type_ + " raw_load", state);
    add("State load",
        closed(shortcut_.empty() ? state : fmt::format("Shortcut::normalised({})", state)));
  }

  void write_algebra() {
    const bool rounds = std::ranges::any_of(source_.state, [&](const Field& field) {
      return is_inexact(type_of(field, operation_.accumulator));
    });
    write_state();
    write_properties(source_.exact || !rounds);
    if (!op_.lacks_identity) {
      member("State identity", {},
             make_state("identity", fmt::format("return {}\n;", source_.identity), {}, {}));
    }
    const Variables pair = state_named({"l", "r"});
    member("State combine", pair.in_member, make_state("combine", source_.combine, pair, {}));
    if (uses_.load) write_load();
    if (!uses_.seed) return;
    Variables seeds;
    for (std::size_t i = 0; i < source_.seeds.size(); ++i) {
      // A number from the host fills a small array.
      const OperandForm& given = operation_.seeds[i];
      seeds.add(
          type_of(source_.seeds[i], operation_.accumulator), source_.seeds[i],
          shaped(storage_name(given.type), given.form == Form::kValue ? Field{} : source_.seeds[i]),
          fmt::format("x{}", i));
    }
    member("State seed", seeds.in_member,
           make_state("seed", source_.seed, seeds, in_state_order(source_.seeds, seeds.passed)));
  }

  [[nodiscard]] Texts references(const Forms& outputs) const {
    Texts texts;
    for (std::size_t i = 0; i < source_.outputs.size(); ++i) {
      if (outputs[i].form == Form::kAbsent) continue;
      texts.push_back(fmt::format("{}& y{}", stored_type(outputs, i), i));
    }
    return texts;
  }

  [[nodiscard]] std::string stored_type(const Forms& outputs, std::size_t output) const {
    return shaped(storage_name(outputs[output].type), source_.outputs[output]);
  }

  [[nodiscard]] std::string assign(const Forms& outputs, std::size_t output,
                                   std::size_t field) const {
    return fmt::format(" y{} = convert<{}>(v{});", output, stored_type(outputs, output), field);
  }

  // `part` is "store" for an item's results, and "finish" for a row's.
  void write_store(const std::string& part, const Forms& outputs, const Variables& seen,
                   const std::string& body) {
    const char* label = &body == &source_.store ? "store" : "store_total";
    std::string text =
        body.empty()
            ? unpack(opened("state"), source_.state.size())
            : unpack(wrap(part, fmt::format("::{}::_Result", namespace_), seen, body, "", label),
                     source_.outputs.size());
    std::string empty;
    for (std::size_t i = 0; i < source_.outputs.size(); ++i) {
      if (outputs[i].form == Form::kAbsent) continue;
      text += assign(outputs, i,
                     body.empty() ? field_number(source_.state, source_.outputs[i].name) : i);
      const std::string value =
          fmt::format("::{}::given::_Wf_empty<{}>({})", namespace_,
                      name_of(arithmetic_type(outputs[i].type)), commas(parameters_.passed));
      empty +=
          fmt::format("{{ {}{} }}", unpack(value, source_.outputs.size()), assign(outputs, i, i));
    }
    member("void " + part, seen.in_member + references(outputs), text);
    if (!source_.empty.empty()) member("void " + part + "_empty", references(outputs), empty);
  }

  void write_results() {
    if (has_empty()) {
      wrap("empty", fmt::format("::{}::_Outputs<_T>", namespace_), {},
           fmt::format("using T = _T; return {}\n;", source_.empty), "template <class _T> ");
    }
    const Variables state = state_named({"state"});
    if (uses_.store)
      write_store("store", operation_.outputs, with_item(state, op_.store_sees_inputs),
                  source_.store);
    if (uses_.finish)
      write_store("finish", operation_.totals, state,
                  source_.store_total.empty() ? source_.store : source_.store_total);
  }

  void write_predicate() {
    parts_.glue += "  using State = u64;\n";
    write_properties(true);
    member("State identity", {}, "return 0;");
    member("State combine", {"State l", "State r"}, "return l + r;");
    const Variables item = with_item({}, true);
    member("bool keeps", item.in_member,
           fmt::format("return {};", wrap("keep", "bool", item, source_.load)));
  }

  const OpDefinition& outer_;  // with its adaptors
  const OpDefinition& op_;
  const OpSource& source_;
  std::string_view shortcut_;
  const Operation& operation_;
  TextParts uses_;
  bool is_repacked_ = false;
  Variables inputs_;
};

}  // namespace

void open_operator(StubParts& parts, const OpDefinition& op, const Operation& operation,
                   const ArgumentLayout& layout, std::size_t first_number, std::string_view scope) {
  OperatorWriter(parts, op, operation, scope).write(layout, first_number);
}

}  // namespace warpfold::detail
