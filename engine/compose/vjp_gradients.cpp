// The gradient of a scan or a reduce whose operator gives the vjp of its parts. The rule is in
// templates/adaptors/pullback.cuh. It needs the state before each item, which the forward outputs
// may hold. Otherwise a first stage scans again, and records it.
#include "engine/compose/vjp_parts.h"

namespace warpfold::detail {
namespace {

using device::Fetch;

class VjpBackward {
 public:
  explicit VjpBackward(const BackwardCall& backward)
      : backward_(backward),
        parts_(backward),
        call_(backward.call),
        source_(call_.op->source),
        accumulator_(backward.sequence.accumulator) {}

  void compose() const {
    Parts items = parts_.inputs(false);
    Parts seeds;
    const std::optional<std::int64_t> first = call_.has(Role::kInit) ? -1 : backward_.first_index();
    // An inclusive scan's outputs lack the state before a row's first item.
    const bool has_all = first && (call_.modes.exclusive || !call_.has(Role::kInit) ||
                                   parts_.before().parts.empty());
    std::optional<Parts> before = has_all ? parts_.before_from_outputs() : std::nullopt;
    const Parts of_totals = parts_.total_gradients();
    const bool needs_total =
        !of_totals.parts.empty() && !(source_.store + source_.store_total).empty();
    if (!before || needs_total) before = record(!first, needs_total, seeds);
    items.append(*before);
    items.append(parts_.item_gradients());
    seeds.append(of_totals);

    // A scan must have an input and an output.
    Parts results = parts_.input_gradients();
    if (results.parts.empty()) results.add(kNoPart, {"nothing", u8}, backward_.take(u8));
    if (items.parts.empty())
      items.add(kNoPart, results.fields[0], results.arrays[0], Fetch::kNothing);
    const Parts totals = parts_.init_gradients();
    backward_.scan(items.arrays, results.arrays, parts_.pullback(items, results, &seeds, totals),
                   {.modes = {.exclusive = true, .reverse = !call_.modes.reverse},
                    .init = seeds.arrays,
                    .total = totals.arrays,
                    .parameters = parts_.pullback_parameters(first.value_or(-1))});
  }

 private:
  // Gives the parts arrays in scratch. Too many to go beside `others` become one, of all the
  // state's bytes.
  [[nodiscard]] Parts in_scratch(Parts parts, std::size_t others, const Dims& shape) const {
    if (others + parts.parts.size() > kMaxOperands) {
      const Field bytes{"bytes", u8, {struct_bytes(source_.state, accumulator_)}};
      parts = {};
      parts_.add(parts, "kState", {&bytes, 1}, 0);
    }
    for (std::size_t i = 0; i < parts.fields.size(); ++i) {
      const Field& field = parts.fields[i];
      parts.arrays[i] = backward_.sequence.take(type_of(field, accumulator_), shape, field.shape);
    }
    return parts;
  }

  // Adds the first stage, and returns the arrays that it fills for each item.
  Parts record(bool marks_firsts, bool gives_totals, Parts& totals) const {
    const std::size_t others = parts_.inputs(false).parts.size() +
                               parts_.item_gradients().parts.size() + (marks_firsts ? 1 : 0);
    Parts before = in_scratch(parts_.before(), others, backward_.shape);
    if (marks_firsts || before.parts.empty()) {
      before.add("Part<Of::kFlag, bool>", {"has_before", boolean}, backward_.take(boolean));
    }
    if (gives_totals) {
      totals = in_scratch(parts_.state(), parts_.total_gradients().parts.size(),
                          row_shape_of(call_, backward_.shape, backward_.rows));
    }
    Parts stored;
    for (std::size_t i = 0; i < source_.inputs.size(); ++i)
      stored.add(kNoPart, {}, parts_.input(i));
    const OperandList inputs = stored.arrays;
    stored.append(before);
    backward_.scan(
        inputs, before.arrays,
        adapt(with_empty_state(call_.op, accumulator_), {.header = "pullback",
                                                         .wrapper = "Recording",
                                                         .arguments = stored.list() + totals.list(),
                                                         .outputs = before.fields,
                                                         .totals = totals.fields,
                                                         .suffix = " states"}),
        {.modes = {.exclusive = true, .reverse = call_.modes.reverse},
         .init = backward_.init(),
         .total = totals.arrays,
         .parameters = list_of(call_, Role::kParameter)});
    return before;
  }

  const BackwardCall& backward_;
  VjpParts parts_;
  const Call& call_;
  const OpSource& source_;
  DType accumulator_;
};

}  // namespace

void backward_by_vjp(const BackwardCall& backward) { VjpBackward(backward).compose(); }

}  // namespace warpfold::detail
