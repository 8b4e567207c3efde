// The gradient of a scan or a reduce whose operator gives the vjp of its parts. The rule is in
// templates/adaptors/pullback.cuh. It needs the state before each item, which the forward outputs
// may hold. Otherwise a first stage scans again, and records it.
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/call/item_axes.h"
#include "engine/compose/backward_call.h"

namespace warpfold::detail {
namespace {

using device::Fetch;

// Arrays of a stage, each of which holds a part of one of the operator's structs.
struct Parts {
  void add(std::string part, const Field& field, const Operand& array = {},
           Fetch how = Fetch::kOwn) {
    parts.push_back(std::move(part));
    fields.push_back(field);
    arrays.push_back(array);
    fetch.push_back(how);
  }

  void append(const Parts& more) {
    for (std::size_t i = 0; i < more.parts.size(); ++i) {
      add(more.parts[i], more.fields[i], more.arrays[i], more.fetch[i]);
    }
  }

  [[nodiscard]] std::string list() const {
    return fmt::format(", List<{}>", fmt::join(parts, ", "));
  }

  std::vector<std::string> parts;
  std::vector<Field> fields;
  OperandList arrays;
  std::vector<Fetch> fetch;
};

constexpr const char* kNoPart = "Part<Of::kNothing, u8>";

class VjpBackward {
 public:
  explicit VjpBackward(const BackwardCall& backward)
      : backward_(backward),
        call_(backward.call),
        source_(call_.op->source),
        accumulator_(backward.sequence.accumulator) {}

  void compose() {
    Parts items = inputs();
    Parts seeds;
    const bool is_seeded = call_.has(Role::kInit);
    const std::optional<std::int64_t> first = is_seeded ? -1 : backward_.first_index();
    std::optional<Parts> previous = first ? previous_from_outputs() : std::nullopt;
    const bool needs_total = call_.reduces() && !(source_.store + source_.store_total).empty();
    if (!previous || needs_total) previous = record(!first, needs_total, seeds);
    items.append(*previous);
    (call_.reduces() ? seeds : items).append(listed(Role::kOutputGradient, "kGradient"));

    const Parts results = listed(Role::kInputGradient, "kInputs");
    if (items.parts.empty())
      items.add(kNoPart, results.fields[0], results.arrays[0], Fetch::kNothing);
    const Parts totals = init_gradients();
    OperandList parameters = list_of(call_, Role::kParameter);
    parameters.resize(source_.parameters.size(), constant(0));
    parameters.push_back(constant(first.value_or(-1)));
    backward_.scan(items.arrays, results.arrays, pullback(items, results, seeds, totals),
                   {.modes = {.exclusive = true, .reverse = !call_.modes.reverse},
                    .init = seeds.arrays,
                    .total = totals.arrays,
                    .parameters = parameters});
  }

 private:
  [[nodiscard]] bool ignores(const std::string& name) const {
    return std::ranges::count(source_.vjp.ignores, name) != 0;
  }

  [[nodiscard]] bool dl_ignores(const std::string& name) const {
    return ignores(name) || std::ranges::count(source_.vjp.dl_ignores, name) != 0;
  }

  void add(Parts& parts, std::string_view whole, std::span<const Field> fields, std::size_t number,
           const Operand& array = {}, Fetch fetch = Fetch::kOwn) const {
    Field field = fields[number];
    field.type = type_of(field, accumulator_);
    parts.add(fmt::format("Part<Of::{}, {}, {}>", whole, shaped(name_of(*field.type), field),
                          field_offset(fields, number, accumulator_)),
              field, array, fetch);
  }

  [[nodiscard]] Parts listed(Role role, std::string_view whole) const {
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

  [[nodiscard]] const Operand* given(Role role, std::size_t number) const {
    const std::span<const Operand> all = call_.of(role);
    return number < all.size() && all[number].is_array() ? &all[number] : nullptr;
  }

  [[nodiscard]] const Operand& input(std::size_t number) const {
    if (const Operand* array = given(Role::kInput, number)) return *array;
    call_.refuse("the gradient of {} reads input '{}', which is missing", call_.op->title(),
                 source_.inputs[number].name);
  }

  [[nodiscard]] Parts inputs() const {
    Parts parts;
    for (std::size_t i = 0; i < source_.inputs.size(); ++i) {
      if (!ignores(source_.inputs[i].name)) add(parts, "kInputs", source_.inputs, i, input(i));
    }
    return parts;
  }

  // The fields of the state for which `holds(field)`.
  [[nodiscard]] Parts state_parts(auto holds) const {
    Parts parts;
    for (std::size_t i = 0; i < source_.state.size(); ++i) {
      if (holds(source_.state[i])) add(parts, "kState", source_.state, i);
    }
    return parts;
  }

  [[nodiscard]] Parts previous_parts() const {
    return state_parts([&](const Field& field) { return !ignores("l." + field.name); });
  }

  // Whether `type` has all the values of the field's type, or near enough.
  [[nodiscard]] bool can_stand_for(DType type, const Field& field) const {
    return type == field.type ||
           (is_float(type) && is_float(*field.type) &&
            (size_of(type) > size_of(*field.type) || source_.vjp.takes_rounded_outputs));
  }

  [[nodiscard]] std::optional<Parts> previous_from_outputs() const {
    Parts parts = previous_parts();
    const bool are_states = !call_.reduces() && source_.store.empty() &&
                            (call_.modes.exclusive || !call_.has(Role::kInit));
    for (std::size_t i = 0; i < parts.fields.size(); ++i) {
      const std::size_t number = field_number(source_.outputs, parts.fields[i].name);
      const Operand* output = given(Role::kOutput, number);
      if (!are_states || output == nullptr || !can_stand_for(output->type, parts.fields[i]) ||
          !can_stand_for(type_of(source_.outputs[number], accumulator_), parts.fields[i])) {
        return std::nullopt;
      }
      parts.arrays[i] = *output;
      parts.fetch[i] = call_.modes.exclusive ? Fetch::kOwn : Fetch::kNext;
    }
    return parts;
  }

  // Gives the parts arrays in scratch. Too many become one, of all the state's bytes.
  [[nodiscard]] Parts in_scratch(Parts parts, const Dims& shape) const {
    if (parts.parts.size() > kMaxOperands) {
      const Field bytes{"bytes", u8, {struct_bytes(source_.state, accumulator_)}};
      parts = {};
      add(parts, "kState", {&bytes, 1}, 0);
    }
    for (std::size_t i = 0; i < parts.fields.size(); ++i) {
      const Field& field = parts.fields[i];
      parts.arrays[i] = backward_.sequence.take(*field.type, shape, field.shape);
    }
    return parts;
  }

  // Adds the first stage, and returns the arrays that it fills for each item.
  Parts record(bool marks_firsts, bool gives_totals, Parts& totals) const {
    Parts previous = in_scratch(previous_parts(), backward_.shape);
    if (marks_firsts || previous.parts.empty()) {
      previous.add("Part<Of::kFlag, bool>", {"has_previous", boolean}, backward_.take(boolean));
    }
    if (gives_totals) {
      totals = in_scratch(state_parts([](const Field&) { return true; }),
                          row_shape_of(call_, backward_.shape, backward_.rows));
    }
    Parts stored;
    for (std::size_t i = 0; i < source_.inputs.size(); ++i) stored.add(kNoPart, {}, input(i));
    const OperandList inputs = stored.arrays;
    stored.append(previous);
    backward_.scan(
        inputs, previous.arrays,
        adapt(with_empty_state(call_.op, accumulator_), {.header = "pullback",
                                                         .wrapper = "Recording",
                                                         .arguments = stored.list() + totals.list(),
                                                         .outputs = previous.fields,
                                                         .totals = totals.fields,
                                                         .suffix = " states"}),
        {.modes = {.exclusive = true, .reverse = call_.modes.reverse},
         .init = backward_.init(),
         .total = totals.arrays,
         .parameters = list_of(call_, Role::kParameter)});
    return previous;
  }

  [[nodiscard]] Parts init_gradients() const {
    Parts parts;
    for (std::size_t i = 0; i < source_.seeds.size(); ++i) {
      if (const Operand* array = given(Role::kInitGradient, i)) {
        add(parts, "kState", source_.state, state_field_for(source_, source_.seeds, i), *array);
      }
    }
    return parts;
  }

  [[nodiscard]] OpHandle pullback(const Parts& items, const Parts& results, const Parts& seeds,
                                  const Parts& totals) const {
    const std::array span{
        state_parts([&](const Field& field) { return !dl_ignores("l." + field.name); }),
        state_parts([&](const Field& field) { return !dl_ignores("r." + field.name); }),
        state_parts([&](const Field& field) {
          return is_inexact(type_of(field, accumulator_)) && !ignores("grad." + field.name);
        })};
    std::string arguments = fmt::format(", Forward::{}, &Operator::parameter{}",
                                        call_.reduces()         ? "kReduce"
                                        : call_.modes.exclusive ? "kExclusive"
                                                                : "kInclusive",
                                        source_.parameters.size());
    std::uint32_t words = 1;
    for (const Parts& kept : span) {
      arguments += kept.list();
      for (const Field& field : kept.fields) words += (bytes_of(field, accumulator_) + 3) / 4;
    }
    for (const Parts* arrays : {&items, &results, &seeds, &totals}) arguments += arrays->list();
    return adapt(call_.op, {.header = "pullback",
                            .wrapper = "Pullback",
                            .arguments = arguments,
                            .inputs = items.fields,
                            .outputs = results.fields,
                            .totals = totals.fields,
                            .seeds = seeds.fields,
                            .parameters = {{"first_index", i64}},
                            .state = {{"words", u32, {words}}},
                            .replaces_state = true,
                            .vjp = call_.reduces() ? VjpOf::kReduce : VjpOf::kScan,
                            .traits = OpTraits{items.fetch},
                            .suffix = " gradient"});
  }

  const BackwardCall& backward_;
  const Call& call_;
  const OpSource& source_;
  DType accumulator_;
};

}  // namespace

void backward_by_vjp(const BackwardCall& backward) { VjpBackward(backward).compose(); }

}  // namespace warpfold::detail
