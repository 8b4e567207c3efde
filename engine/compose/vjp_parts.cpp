#include "engine/compose/vjp_parts.h"

#include <algorithm>

#include "engine/call/item_axes.h"

namespace warpfold::detail {

bool VjpParts::ignores(const std::string& name) const {
  return std::ranges::count(source_.vjp.ignores, name) != 0;
}

bool VjpParts::dl_ignores(const std::string& name) const {
  return ignores(name) || std::ranges::count(source_.vjp.dl_ignores, name) != 0;
}

void VjpParts::add(Parts& parts, std::string_view whole, std::span<const Field> fields,
                   std::size_t number, const Operand& array) const {
  Field field = fields[number];
  field.type = type_of(field, accumulator_);
  parts.add(fmt::format("Part<Of::{}, {}, {}>", whole,
                        shaped(name_of(type_of(field, accumulator_)), field),
                        field_offset(fields, number, accumulator_)),
            field, array);
}

Parts VjpParts::listed(Role role, std::string_view whole) const {
  Parts parts;
  const std::span<const Field> fields = fields_for(call_, role);
  for (std::size_t i = 0; i < call_.of(role).size(); ++i) {
    const Operand& array = call_.of(role)[i];
    if (!array.is_array()) continue;
    if (!is_inexact(type_of(fields[i], accumulator_))) {
      call_.refuse("{} is given, but '{}' is computed in {}, which has no gradient",
                   call_.label(array), fields[i].name, name_of(type_of(fields[i], accumulator_)));
    }
    add(parts, whole, fields, i, array);
  }
  return parts;
}

const Operand* VjpParts::given(Role role, std::size_t number) const {
  const std::span<const Operand> all = call_.of(role);
  return number < all.size() && all[number].is_array() ? &all[number] : nullptr;
}

const Operand& VjpParts::input(std::size_t number) const {
  if (const Operand* array = given(Role::kInput, number)) return *array;
  call_.refuse("the gradient of {} reads input '{}', which is missing", call_.op->title(),
               source_.inputs[number].name);
}

Parts VjpParts::inputs(bool are_all) const {
  Parts parts;
  for (std::size_t i = 0; i < source_.inputs.size(); ++i) {
    if (are_all || !ignores(source_.inputs[i].name))
      add(parts, "kInputs", source_.inputs, i, input(i));
  }
  return parts;
}

Parts VjpParts::item_gradients() const {
  return call_.reduces() ? Parts{} : listed(Role::kOutputGradient, "kGradient");
}

Parts VjpParts::total_gradients() const {
  return listed(call_.reduces() ? Role::kOutputGradient : Role::kTotalGradient, "kGradient");
}

Parts VjpParts::init_gradients() const {
  Parts parts;
  for (std::size_t i = 0; i < source_.seeds.size(); ++i) {
    if (const Operand* array = given(Role::kInitGradient, i)) {
      add(parts, "kState", source_.state, state_field_for(source_, source_.seeds, i), *array);
    }
  }
  return parts;
}

Parts VjpParts::state_parts(const std::function<bool(const Field&)>& holds) const {
  Parts parts;
  for (std::size_t i = 0; i < source_.state.size(); ++i) {
    if (holds(source_.state[i])) add(parts, "kState", source_.state, i);
  }
  return parts;
}

Parts VjpParts::state() const {
  return state_parts([](const Field&) { return true; });
}

Parts VjpParts::before() const {
  return state_parts([&](const Field& field) { return !ignores("l." + field.name); });
}

// Whether `type` has all the values of the field's type, or near enough.
bool VjpParts::can_stand_for(DType type, const Field& field) const {
  const DType own = type_of(field, accumulator_);
  return type == own || (is_float(type) && is_float(own) &&
                         (size_of(type) > size_of(own) || source_.vjp.takes_rounded_outputs));
}

std::optional<Parts> VjpParts::before_from_outputs() const {
  Parts parts = before();
  const bool are_states = !call_.reduces() && source_.store.empty();
  for (std::size_t i = 0; i < parts.fields.size(); ++i) {
    const std::size_t number = field_number(source_.outputs, parts.fields[i].name);
    const Operand* output = given(Role::kOutput, number);
    if (!are_states || output == nullptr || !can_stand_for(output->type, parts.fields[i]) ||
        !can_stand_for(type_of(source_.outputs[number], accumulator_), parts.fields[i])) {
      return std::nullopt;
    }
    parts.arrays[i] = *output;
    parts.fetch[i] = call_.modes.exclusive ? device::Fetch::kOwn : device::Fetch::kNext;
  }
  return parts;
}

OpHandle VjpParts::pullback(const Parts& items, const Parts& results, const Parts* seeds,
                            const Parts& totals) const {
  const std::array span{
      state_parts([&](const Field& field) { return !dl_ignores("l." + field.name); }),
      state_parts([&](const Field& field) { return !dl_ignores("r." + field.name); }),
      state_parts([&](const Field& field) {
        const bool adds = is_inexact(type_of(field, accumulator_)) || !source_.vjp.add.empty();
        return adds && !ignores("grad." + field.name);
      })};
  const VjpOf of = item_gradients().parts.empty()    ? VjpOf::kTotals
                   : total_gradients().parts.empty() ? VjpOf::kItems
                                                     : VjpOf::kBoth;
  std::string arguments = fmt::format(", Forward::{}, &Operator::parameter{}{}",
                                      of == VjpOf::kTotals    ? "kNone"
                                      : call_.modes.exclusive ? "kExclusive"
                                                              : "kInclusive",
                                      source_.parameters.size(), before().list());
  std::uint32_t words = 1;
  for (const Parts& kept : span) {
    arguments += kept.list();
    for (const Field& field : kept.fields) words += (bytes_of(field, accumulator_) + 3) / 4;
  }
  arguments +=
      items.list() + results.list() + (seeds != nullptr ? *seeds : Parts{}).list() + totals.list();
  return adapt(call_.op, {.header = "pullback",
                          .wrapper = "Pullback",
                          .arguments = arguments,
                          .inputs = items.fields,
                          .outputs = results.fields,
                          .totals = totals.fields,
                          .seeds = seeds != nullptr ? std::optional(seeds->fields) : std::nullopt,
                          .parameters = {{"first_index", i64}},
                          .state = {{"words", u32, {words}}},
                          .replaces_state = true,
                          .vjp = of,
                          .traits = OpTraits{items.fetch},
                          .suffix = " gradient"});
}

// A call from a manifest has none of its own.
OperandList VjpParts::pullback_parameters(std::int64_t first_index) const {
  OperandList parameters = list_of(call_, Role::kParameter);
  parameters.resize(source_.parameters.size(), constant(0));
  parameters.push_back(constant(first_index));
  return parameters;
}

}  // namespace warpfold::detail
