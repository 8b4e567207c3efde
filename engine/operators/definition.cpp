#include "engine/operators/definition.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "engine/dtype_traits.h"
#include "engine/operators/checker.h"
#include "runtime/digest.h"

namespace warpfold::detail {
namespace {

constinit std::atomic<std::uint64_t> serials = 0;

std::array<std::string*, 8> texts_of(OpSource& source) {
  return {&source.identity,    &source.combine, &source.load, &source.store,
          &source.store_total, &source.empty,   &source.seed, &source.helpers};
}

std::vector<std::string_view> parameters_and(const OpSource& source,
                                             std::vector<std::string_view> names) {
  for (const Parameter& parameter : source.parameters) names.push_back(parameter.name);
  return names;
}

void set_key(OpDefinition& definition) {
  OpSource& source = definition.source;
  std::vector<std::string> parts{fmt::format("{} {} {} {}", source.commutative,
                                             definition.is_predicate, definition.store_sees_inputs,
                                             source.exact)};
  const auto add_fields = [&](const auto& fields) {
    std::string& part = parts.emplace_back();
    for (const auto& field : fields) {
      part += fmt::format("{} {};", field.type ? name_of(*field.type) : "T", field.name);
    }
  };
  for (const auto* fields : {&source.state, &source.inputs, &source.outputs, &source.seeds}) {
    add_fields(*fields);
  }
  add_fields(source.parameters);
  for (const std::string* text : texts_of(source)) parts.push_back(*text);
  const OpTraits& traits = definition.traits;
  for (const device::Fetch fetch : traits.fetch)
    parts[0] += std::to_string(static_cast<int>(fetch));
  parts[0] += fmt::format(" {} {} {}", static_cast<int>(traits.algebra), traits.is_derived,
                          traits.discards);
  const std::vector<std::string_view> views(parts.begin(), parts.end());
  runtime::digest_of_parts(views).copy(definition.key.data(), definition.key.size());
}

}  // namespace

Serial::Serial() noexcept : value_(++serials) {}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment, cert-oop54-cpp): a new number does no harm
Serial& Serial::operator=(const Serial& /*other*/) noexcept {
  value_ = ++serials;
  return *this;
}

std::string OpDefinition::title() const {
  return fmt::format("{} '{}'", is_predicate ? "predicate" : "operator", source.name);
}

const OpDefinition& OpDefinition::in(DType accumulator) const {
  return for_floats != nullptr && is_inexact(accumulator) ? *for_floats : *this;
}

bool OpDefinition::nests(DType accumulator) const {
  const Algebra algebra = in(accumulator).traits.algebra;
  return is_inexact(accumulator) && (algebra == Algebra::kSum || algebra == Algebra::kProduct);
}

OpDefinition define(OpSource given, OpTraits traits) {
  OpDefinition definition{.source = std::move(given), .traits = std::move(traits)};
  OpSource& source = definition.source;
  const Checker checker("operator", source.name);
  checker.clean_texts(texts_of(source));
  if (source.state.empty()) checker.refuse("its state has no field");
  checker.check_names(source.state, "field", kMaxStateBytes);
  if (const std::uint32_t bytes = struct_bytes(source.state, u8); bytes > kMaxStateBytes) {
    checker.refuse("a state of {} bytes is more than the limit of {}", bytes, kMaxStateBytes);
  }
  checker.require(source.identity, "identity");
  checker.require(source.combine, "combine");
  checker.check_names(source.parameters, "parameter",
                      kMaxOperands + (definition.traits.is_derived ? 1 : 0),
                      {"l", "r", "state", "index"});

  definition.store_sees_inputs = !source.inputs.empty();
  if (source.inputs.empty()) source.inputs = source.state;
  if (source.outputs.empty()) source.outputs = source.state;
  if (source.seeds.empty() && source.state.size() <= kMaxOperands) source.seeds = source.state;
  definition.takes_seed = !source.seeds.empty();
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

  if (const auto& fetch = definition.traits.fetch;
      !fetch.empty() && fetch.size() != source.inputs.size()) {
    checker.refuse("`fetch` must list all of its {} inputs", source.inputs.size());
  }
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
  definition.takes_any_float = source.domain != Domain::kInteger &&
                               std::ranges::none_of(source.outputs, [](const Field& output) {
                                 return output.type && is_complex(*output.type);
                               });
  set_key(definition);
  return definition;
}

OpDefinition define(const PredicateSource& given) {
  OpDefinition definition{.source = {.name = given.name,
                                     .state = {{"kept", u64}},
                                     .inputs = given.inputs,
                                     .load = given.keep,
                                     .parameters = given.parameters,
                                     .helpers = given.helpers},
                          .is_predicate = true};
  const Checker checker("predicate", given.name);
  checker.clean_texts(texts_of(definition.source));
  if (given.inputs.empty()) checker.refuse("it has no input");
  checker.require(definition.source.load, "keep");
  checker.check_names(given.parameters, "parameter", kMaxOperands, {"index"});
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

DType type_of(const Field& field, DType accumulator) {
  return arithmetic_type(field.type.value_or(accumulator));
}

std::uint32_t struct_alignment(std::span<const Field> fields, DType accumulator) {
  std::uint32_t alignment = 1;
  for (const Field& field : fields) {
    alignment = std::max(alignment, traits_of(type_of(field, accumulator)).size);
  }
  return alignment;
}

std::uint32_t field_bytes(std::span<const Field> fields, DType accumulator) {
  std::uint32_t bytes = 0;
  for (const Field& field : fields) bytes += traits_of(type_of(field, accumulator)).size;
  return bytes;
}

std::uint32_t struct_bytes(std::span<const Field> fields, DType accumulator) {
  std::uint32_t bytes = 0;
  for (const Field& field : fields) {
    const std::uint32_t size = traits_of(type_of(field, accumulator)).size;
    bytes = ((bytes + size - 1) & -size) + size;
  }
  const std::uint32_t alignment = struct_alignment(fields, accumulator);
  return (bytes + alignment - 1) & -alignment;
}

}  // namespace warpfold::detail
