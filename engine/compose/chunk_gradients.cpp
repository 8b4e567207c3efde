// The same gradient as in vjp_gradients.cpp, for a call that would there store a state or a
// broadcast input's gradient for each item. By chunks it stores one state for each, and sums in its
// threads. It is also the only one that can go back in order.
#include <algorithm>

#include "engine/compose/chunks.h"
#include "engine/compose/vjp_parts.h"

namespace warpfold::detail {

namespace {

// However few its lines are.
std::size_t ordered_lane_axis(const BackwardCall& backward) {
  const Call& call = backward.call;
  if (!has_chunks(call, backward.rows)) {
    call.refuse<ErrorCode::kUnsupported>(
        "the gradient of {} goes back in order, which needs lines along one axis that share their "
        "offsets, and no head flags or keys",
        call.op->title());
  }
  std::size_t longest = backward.rows.axis;
  for (std::size_t axis = 0; axis < backward.shape.size(); ++axis) {
    const bool is_longer =
        longest == backward.rows.axis || backward.shape[axis] >= backward.shape[longest];
    if (axis != backward.rows.axis && is_longer) longest = axis;
  }
  return lane_axis_of(call, backward.shape, backward.rows).value_or(longest);
}

}  // namespace

bool backward_by_chunks(const BackwardCall& backward, GradientSums& sums) {
  const Call& call = backward.call;
  const OpSource& source = call.op->source;
  const std::span<const Operand> gradients = call.of(Role::kInputGradient);
  const bool would_store =
      !source.store.empty() || std::ranges::any_of(gradients, [&](const Operand& gradient) {
        return sums.sums_any(gradient);
      });
  const bool is_ordered =
      source.vjp.in_order && backward.rows.size != 0 && backward.rows.count != 0;
  const std::optional<std::size_t> lane_axis =
      is_ordered ? ordered_lane_axis(backward) : lane_axis_of(call, backward.shape, backward.rows);
  const auto inputs = std::ranges::count_if(call.of(Role::kInput), &Operand::is_array);
  if (!lane_axis || !(is_ordered || (would_store && inputs == std::ssize(source.inputs))))
    return false;

  const VjpParts parts(backward);
  Sequence& sequence = backward.sequence;
  Parts items = parts.inputs(true);
  const Parts given_states =
      (is_ordered || !source.store_total.empty() ? std::nullopt : parts.before_from_outputs())
          .value_or(Parts{});
  const bool has_states = !given_states.parts.empty();
  Chunking chunking{device::Pass::kTotals,
                    has_states ? light_steps(backward.rows) : device::kGradientChunkSteps,
                    *lane_axis};
  const auto pass = [&](const OperandList& from, const OperandList& to, const OpHandle& op,
                        StageOptions options) {
    options.modes.reverse = call.modes.reverse;
    options.init = backward.init();
    Call stage = sequence.stage_of(Function::kScan, from, to, op, options);
    stage.chunking = chunking;
    return stage;
  };
  const OperandList starts =
      has_states ? OperandList{}
                 : carry_across_chunks(pass(items.arrays, OperandList(source.outputs.size()),
                                            with_empty_state(call.op, sequence.accumulator),
                                            {.parameters = list_of(call, Role::kParameter)}),
                                       Role::kStarts, sequence);

  items.append(given_states);
  items.append(parts.item_gradients());
  const auto backward_pass = [&](const Parts& results, const Parts& rows) {
    Call stage = pass(items.arrays, results.arrays, parts.pullback(items, results, nullptr, rows),
                      {.total = rows.arrays, .parameters = parts.pullback_parameters(-1)});
    stage.set(Role::kStarts, starts);
    return stage;
  };
  Parts rows = parts.total_gradients();
  chunking.pass = device::Pass::kSpans;
  const OperandList pulls =
      is_ordered ? OperandList{}
                 : carry_across_chunks(backward_pass({}, rows), Role::kPulls, sequence);

  Parts results = parts.input_gradients();
  for (std::size_t input = 0, number = 0; input < gradients.size(); ++input) {
    if (!gradients[input].is_array()) continue;
    std::vector<std::int64_t> extents(backward.shape.begin(), backward.shape.end());
    const auto shorten = [&](std::size_t axis, std::int64_t by, std::uint32_t& mask) {
      if (!sums.sums(gradients[input], axis)) return false;
      extents[axis] = (extents[axis] + by - 1) / by;
      mask |= 1U << number;
      return true;
    };
    if (!shorten(backward.rows.axis, chunking.steps, chunking.sums_steps)) {
      shorten(*lane_axis, device::kWarpSize, chunking.sums_lanes);
    }
    results.arrays[number++] = sums.terms_for(input, extents);
  }
  rows.append(parts.init_gradients());
  chunking.pass = is_ordered ? device::Pass::kOrderedGradients : device::Pass::kGradients;
  Call last = backward_pass(results, rows);
  last.set(Role::kPulls, pulls);
  sequence.add(last);
  return true;
}

}  // namespace warpfold::detail
