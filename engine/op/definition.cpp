#include "engine/op/definition.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "engine/op/checker.h"
#include "engine/op/dtype_traits.h"
#include "engine/op/names.h"
#include "engine/op/source_members.h"

namespace warpfold::detail {
namespace {

std::array<std::string*, 13> texts_of(OpSource& source) {
  return {&source.identity,    &source.combine,  &source.load,      &source.store,
          &source.store_total, &source.empty,    &source.seed,      &source.helpers,
          &source.vjp.combine, &source.vjp.load, &source.vjp.store, &source.vjp.store_total,
          &source.vjp.add};
}

std::vector<std::string_view> parameters_and(const OpSource& source,
                                             std::vector<std::string_view> names) {
  for (const Parameter& parameter : source.parameters) names.push_back(parameter.name);
  if (!source.vjp.combine.empty()) names.insert(names.end(), {"grad", "dinputs", "dstate"});
  for (const Field& table : source.tables) names.push_back(table.name);
  return names;
}

// The names that every part sees.
void check_common_names(const Checker& checker, const OpSource& source,
                        std::vector<std::string_view> taken) {
  if (!source.vjp.combine.empty())
    taken.insert(taken.end(), {"grad", "dl", "dr", "dinputs", "dstate"});
  checker.add_names(source.parameters, "parameter", kMaxOperands, taken, &Parameter::type);
  checker.add_names(source.tables, "table", kMaxOperands, taken, &Field::type);
}

// Where a value is copied with no text of the user's, it must keep its shape.
void check_default_shapes(const Checker& checker, const OpSource& source) {
  const auto check = [&](const Field& field, std::string_view role, std::size_t in_state) {
    const Field& other = source.state[in_state];
    if (field.shape == other.shape) return;
    checker.refuse("{} '{}' has another shape than field '{}'", role, field.name, other.name);
  };
  for (std::size_t i = 0; source.load.empty() && i < source.inputs.size(); ++i) {
    check(source.inputs[i], "input", state_field_for(source, source.inputs, i));
  }
  for (std::size_t i = 0; source.seed.empty() && i < source.seeds.size(); ++i) {
    check(source.seeds[i], "seed", state_field_for(source, source.seeds, i));
  }
  for (const Field& output : source.outputs) {
    if (source.store.empty()) check(output, "output", field_number(source.state, output.name));
  }
}

void check_vjp(const Checker& checker, const OpSource& source) {
  const VjpSource& vjp = source.vjp;
  for (const auto& [part, text, own] : {std::tuple{"load", &vjp.load, &source.load},
                                        {"store", &vjp.store, &source.store},
                                        {"store_total", &vjp.store_total, &source.store_total}}) {
    if (text->empty()) continue;
    if (own->empty()) checker.refuse("it has `vjp.{0}`, but no `{0}`", part);
    checker.require(vjp.combine, "vjp.combine");
  }
  if (!vjp.add.empty()) checker.require(vjp.combine, "vjp.combine");
  const auto is_field = [&](std::string_view name, std::string_view of) {
    return name.starts_with(of) &&
           field_number(source.state, name.substr(of.size())) < source.state.size();
  };
  for (const std::string& name : vjp.ignores) {
    if (is_field(name, "l.") || is_field(name, "grad.") ||
        field_number(source.inputs, name) < source.inputs.size()) {
      continue;
    }
    checker.refuse("`vjp.ignores` has {}, which is no input, and no field of `l` or `grad`",
                   detail::quoted(name));
  }
  for (const std::string& name : vjp.dl_ignores) {
    if (is_field(name, "l.") || is_field(name, "r.")) continue;
    checker.refuse("`vjp.dl_ignores` has {}, which is no field of `l` or `r`",
                   detail::quoted(name));
  }
}

void set_key(OpDefinition& op) {
  std::string name = std::exchange(op.source.name, {});
  op.kernel_key =
      key_of(op.source, op.is_predicate, op.store_sees_inputs, op.algebra, op.traits.fetch,
             op.traits.discards, op.traits.is_serial, op.type, op.core);
  op.key = key_of(op.kernel_key, name);
  op.source.name = std::move(name);
}

}  // namespace

std::string OpDefinition::title() const {
  return fmt::format("{} '{}'", is_predicate ? "predicate" : "operator", source.name);
}

bool OpDefinition::has_shapes() const {
  const auto is_array = [](const Field& field) { return !field.shape.empty(); };
  return std::ranges::any_of(
      std::array{&source.state, &source.inputs, &source.outputs, &source.seeds},
      [&](const std::vector<Field>* fields) { return std::ranges::any_of(*fields, is_array); });
}

bool OpDefinition::nests(DType accumulator) const {
  if (!is_inexact(accumulator)) return false;
  const Algebra own = for_floats ? for_floats->algebra : algebra;
  return own == Algebra::kSum || own == Algebra::kProduct;
}

OpHandle with_empty_state(const OpHandle& op, DType accumulator) {
  constexpr std::array kOfWidth{u8, u16, u32, u64, complex128};
  const DType mark = kOfWidth.at(std::countr_zero(struct_alignment(op->source.state, accumulator)));
  OpDefinition outer =
      *adapt(op, {.header = "optional", .wrapper = "Optional", .state = {{"is_filled", mark}}});
  outer.is_checked = op->is_checked;
  return share(std::move(outer));
}

OpHandle specialised(const OpHandle& op, DType accumulator) {
  if (op->lacks_identity) return with_empty_state(op, accumulator);
  if (op->for_complex[0] && is_complex(accumulator)) {
    return op->for_complex[accumulator == complex128 ? 1 : 0];
  }
  return op->for_floats && is_inexact(accumulator) ? op->for_floats : op;
}

OpDefinition define(OpSource given, Algebra algebra, OpTraits traits) {
  OpDefinition definition{
      .source = std::move(given), .algebra = algebra, .traits = std::move(traits)};
  OpSource& source = definition.source;
  const Checker checker("operator", source.name);
  checker.clean_texts(texts_of(source));
  if (source.state.empty()) checker.refuse("its state has no field");
  checker.check_count(source.limit_doublings, "limit doubling", 2);
  const std::size_t limit = kMaxStateBytes << source.limit_doublings;
  checker.check_names(source.state, "field", limit);
  if (const std::uint32_t bytes = struct_bytes(source.state, u8); bytes > limit) {
    checker.refuse("a state of {} bytes is more than the limit of {}", bytes, limit);
  }
  checker.require(source.combine, "combine");
  check_common_names(checker, source, {"l", "r", "state", "index"});

  definition.is_checked = true;
  definition.lacks_identity = source.identity.empty();
  definition.may_lack_inputs = source.inputs.empty() && !source.load.empty();
  definition.store_sees_inputs = !source.inputs.empty();
  if (source.inputs.empty()) source.inputs = source.state;
  if (source.outputs.empty()) source.outputs = source.state;
  if (source.seeds.empty() && source.state.size() <= kMaxOperands) source.seeds = source.state;
  definition.totals = source.outputs;
  // A name matters only where some text will see it.
  std::vector<std::string_view> beside_inputs;
  if (!source.load.empty()) beside_inputs = parameters_and(source, {"index"});
  if (!source.store.empty() && definition.store_sees_inputs) {
    beside_inputs = parameters_and(source, {"index", "state"});
  }
  checker.check_names(source.inputs, "input", kMaxOperands, beside_inputs);
  checker.check_names(source.outputs, "output", kMaxOperands);
  checker.check_names(
      source.seeds, "seed", kMaxOperands,
      source.seed.empty() ? std::vector<std::string_view>{} : parameters_and(source, {}));

  if (source.inputs.size() != source.state.size()) checker.require(source.load, "load");
  if (!source.seeds.empty() && source.seeds.size() != source.state.size()) {
    checker.require(source.seed, "seed");
  }
  for (const Field& output : source.outputs) {
    if (source.store.empty() && std::ranges::count(source.state, output.name, &Field::name) == 0) {
      checker.refuse("it needs `store`, since output '{}' is not a field of its state",
                     output.name);
    }
  }
  check_default_shapes(checker, source);
  check_vjp(checker, source);
  set_key(definition);
  return definition;
}

OpDefinition define(const PredicateSource& given) {
  OpDefinition definition{.source = {.name = given.name,
                                     .state = {{"kept", u64}},
                                     .inputs = given.inputs,
                                     .load = given.keep,
                                     .parameters = given.parameters,
                                     .tables = given.tables,
                                     .helpers = given.helpers},
                          .is_predicate = true};
  const Checker checker("predicate", given.name);
  checker.clean_texts(texts_of(definition.source));
  checker.require(definition.source.load, "keep");
  check_common_names(checker, definition.source, {"index"});
  checker.check_names(given.inputs, "input", kMaxOperands,
                      parameters_and(definition.source, {"index"}));
  set_key(definition);
  return definition;
}

OpSource op_source_of(const OpDefinition& definition) {
  OpSource source = definition.source;
  // The other defaults mean the same when they are spelled out.
  if (!definition.store_sees_inputs) source.inputs.clear();
  return source;
}

PredicateSource predicate_source_of(const OpDefinition& definition) {
  const OpSource& source = definition.source;
  return {source.name,       source.inputs, source.load,
          source.parameters, source.tables, source.helpers};
}

OpHandle adapt(const OpHandle& inner, const Adaptor& adaptor) {
  OpDefinition outer = *inner;
  OpSource& source = outer.source;
  for (std::string* text : texts_of(source)) text->clear();
  source.name += adaptor.suffix;
  source.inputs = adaptor.inputs.value_or(source.inputs);
  source.outputs = adaptor.outputs.value_or(source.outputs);
  source.seeds = adaptor.seeds.value_or(source.seeds);
  outer.totals = adaptor.totals.value_or(outer.totals);
  source.parameters.insert(source.parameters.end(), adaptor.parameters.begin(),
                           adaptor.parameters.end());
  if (adaptor.replaces_state) source.state.clear();
  source.state.insert(source.state.begin(), adaptor.state.begin(), adaptor.state.end());
  outer.traits = adaptor.traits.value_or(outer.traits);
  // The call that it is a stage of has been checked.
  outer.needs_items = false;
  outer.index_output.reset();
  outer.lacks_identity = outer.is_checked = outer.gives_count = false;
  outer.may_lack_inputs &= !adaptor.inputs;

  if (!outer.core) outer.core = inner;
  outer.core_parts.load &= adaptor.calls_load;
  outer.core_parts.vjp = std::max(outer.core_parts.vjp, adaptor.vjp);
  outer.core_parts.inputs &= !adaptor.inputs;
  outer.core_parts.store &= !adaptor.outputs;
  outer.core_parts.finish &= !adaptor.totals;
  outer.core_parts.seed &= !adaptor.seeds;
  outer.type = fmt::format("{}<{}{}>", adaptor.wrapper, outer.type, adaptor.arguments);
  outer.includes += fmt::format("#include \"adaptors/{}.cuh\"\n", adaptor.header);
  set_key(outer);
  return share(std::move(outer));
}

OpHandle widened(const OpHandle& inner, DType accumulator, std::uint32_t columns) {
  const Field bytes{"bytes", u8, {columns * struct_bytes(inner->source.state, accumulator)}};
  OpDefinition outer = *adapt(inner, {.header = "wide",
                                      .wrapper = "Wide",
                                      .arguments = fmt::format(", {}", columns),
                                      .state = {bytes},
                                      .replaces_state = true});
  OpSource& source = outer.source;
  for (std::vector<Field>* fields :
       {&source.inputs, &source.outputs, &source.seeds, &outer.totals}) {
    for (Field& field : *fields) field.shape = {columns};
  }
  outer.is_checked = inner->is_checked;
  set_key(outer);
  return share(std::move(outer));
}

}  // namespace warpfold::detail
