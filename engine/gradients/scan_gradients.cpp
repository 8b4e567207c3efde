// The gradient of a scan is a scan the other way. Here "before" and "previous" follow the forward
// scan, g is the gradient of an output y, and `first` is what came before the row.
#include <algorithm>

#include "engine/gradients/backward_call.h"
#include "engine/gradients/products.h"
#include "engine/gradients/row_values.h"
#include "runtime/fail.h"
#include "runtime/once.h"

namespace warpfold::detail {
namespace {

using device::Fetch;
using runtime::Once;
using Kind = Access::PartitionKind;

// With y = a * previous + b, what flows back into `previous` is a recurrence with the same gains.
// The scan is exclusive, so `state.b` is what has flowed into this item's y from those after it.
OpSource recurrence_gradient(const char* load, const char* store) {
  const OpSource& source = Access::handle(ops::recurrence).get().in(f32).source;
  return {.name = "recurrence gradient",
          .state = source.state,
          .identity = source.identity,
          .combine = source.combine,
          .inputs = {{"a"}, {"g"}, {"y"}},
          .load = load,
          .outputs = {{"da"}, {"db"}},
          .store = store,
          .store_total = "return {flow(state)};",
          .helpers = source.helpers + std::string(kProductHelpers) + R"(
inline T flow(State state) { return Wide{state.b, state.b_exponent}.value(); }
// (g + flow) * y, which may fit where the flow does not.
inline T flow_times(State state, T g, T y) {
  if (state.b_exponent == 0) return times(g + state.b, y);
  return times(Wide::of(g) + Wide::of(state.b, state.b_exponent), Wide::of(y)).value();
})",
          .exact = source.exact};
}

// An exclusive y is the `previous` of its own item.
const Op& exclusive_recurrence_gradient(bool reads_y) {
  static constinit std::array<Once<Op>, 2> made;
  return made[reads_y].get([&] {
    return derive_op(
        recurrence_gradient("return {a, g};", "return {flow_times(state, -T(0), y), flow(state)};"),
        {{Fetch::kOwn, Fetch::kOwn, reads_y ? Fetch::kOwn : Fetch::kNothing}, Algebra::kAffine});
  });
}

// `y` is fetched so that it is the previous one, bar at the index `edge`, where the row starts.
const Op& inclusive_recurrence_gradient(Fetch y, bool carried) {
  static constinit std::array<std::array<Once<Op>, 2>, 3> made;
  return made[static_cast<int>(y)][carried].get([&] {
    OpSource source = recurrence_gradient(
        "return {a, times(a, g)};",
        "return {flow_times(state, g, index == edge ? first : y), g + flow(state)};");
    source.parameters = {{"edge", i64}};
    return derive_op(with_row_values(source, {"first"}, carried),
                     {{Fetch::kOwn, Fetch::kOwn, y}, Algebra::kAffine});
  });
}

// In an exclusive scan it gives each item the one before it.
const Op& latest() {
  static constinit Once<Op> made;
  return made.get([] {
    return Op({.name = "latest",
               .state = {{"x"}, {"is_there", boolean}},
               .identity = "{T(0), false}",
               .combine = "return r.is_there ? r : l;",
               .inputs = {{"x"}},
               .load = "return {x, true};",
               .outputs = {{"x"}},
               .seeds = {{"x"}},
               .seed = "return {x, true};",
               .exact = true});
  });
}

// A record, which an equal item and a NaN are too, takes all that flows back to it and passes
// nothing on.
const Op& bound_gradient(bool is_max, bool exclusive) {
  static constinit std::array<std::array<Once<Op>, 2>, 2> made;
  return made[is_max][exclusive].get([&] {
    return Op({.name = is_max ? "max gradient" : "min gradient",
               .state = {{"sum"}, {"passes", boolean}},
               .identity = "{0, true}",
               .combine = "return {r.passes ? l.sum + r.sum : r.sum, l.passes && r.passes};",
               .inputs = {{"x"}, {"g"}, {"y"}},
               .load = exclusive ? "return {g, !is_record(x, y)};"
                                 : "return is_record(x, y) ? State{0, false} : State{g, true};",
               .outputs = {{"dx"}},
               .store = fmt::format("return {{is_record(x, y) ? {} : T(0)}};",
                                    exclusive ? "state.sum" : "state.sum + g"),
               .store_total = "return {state.sum};",
               .helpers =
                   fmt::format("inline bool is_record(T x, T y) {{ return (x {} y) | is_nan(x); }}",
                               is_max ? ">=" : "<=")});
  });
}

// An output is peak + log(1 + rest), and rounding it would cost exp(x - y) as many digits as y has
// before its point. So the scan is run again, to give the peak for y and g / (1 + rest) for g.
const Op& logsumexp_parts() {
  static constinit Once<Op> made;
  return made.get([] {
    OpSource source = op_source_of(Access::handle(ops::logsumexp).get());
    source.name = "logsumexp in parts";
    source.inputs = {{"x"}, {"g"}};
    source.outputs = {{"weight"}, {"peak"}};
    source.store = "return {state.peak == highest<T>() ? g : g / (1 + state.rest), state.peak};";
    return derive_op(source);
  });
}

// The state stands for the sum of g * exp(-y), as sum * exp(-least), so no exponent is above zero.
// Outputs over a prefix of -inf depend on nothing.
const Op& logsumexp_gradient(bool carried) {
  static constinit std::array<Once<Op>, 2> made;
  return made[carried].get([&] {
    return Op(
        with_row_values({.name = "logsumexp gradient",
                         .state = {{"least"}, {"sum"}},
                         .identity = "{highest<T>(), 0}",
                         .combine = R"(
const T scale = l.least == r.least ? T(1) : fast_exp(-fabs(l.least - r.least));
const bool left = l.least < r.least;
return {minimum(l.least, r.least), fma(left ? r.sum : l.sum, scale, left ? l.sum : r.sum)};)",
                         .inputs = {{"x"}, {"g"}, {"y"}},
                         .load = "return y == lowest<T>() ? State{highest<T>(), 0} : State{y, g};",
                         .outputs = {{"dx"}},
                         .store = "return {share(state, x)};",
                         .store_total = "return {share(state, first)};",
                         .helpers = R"(
inline T share(State state, T x) {
  return x == state.least ? state.sum : state.sum * fast_exp(x - state.least);
})"},
                        {"first"}, carried));
  });
}

ScanOptions forward_options(const BackwardCall& call) {
  return {.over = *call.forward.over,
          .exclusive = call.forward.exclusive,
          .reverse = call.forward.reverse,
          .init = call.forward.init,
          .accumulator = call.accumulator};
}

ScanOptions backward_options(const BackwardCall& call, std::size_t outputs = 1) {
  return {.over = *call.forward.over,
          .exclusive = call.forward.exclusive,
          .reverse = !call.forward.reverse,
          .accumulator = call.accumulator,
          .total = call.init_gradient(outputs)};
}

View run_again(const BackwardCall& call, Steps& steps) {
  const View y = steps.take(call.accumulator, call.shape);
  steps.scan(call.input(), y, ops::prod, forward_options(call));
  return y;
}

// A product is the recurrence with no b, from 1.
void recurrence_backward(const BackwardCall& call, Steps& steps) {
  const Request& forward = call.forward;
  const bool is_product = call.op() == "prod";
  const View& da = call.input_gradient();
  const Views gradients{da, is_product ? View(unused) : call.arrays.input_gradients[1]};
  const View& g = call.output_gradient();
  const bool reads_y = !da.is_unused();
  View y = reads_y ? call.output() : g;
  // A product soon leaves the range of f16, where its gradient need not.
  if (is_product && y.dtype() == f16 && reads_y) y = run_again(call, steps);
  ScanOptions options = backward_options(call, 2);
  options.exclusive = true;
  if (forward.exclusive) {
    return steps.scan({call.input(), g, y}, gradients, exclusive_recurrence_gradient(reads_y),
                      options);
  }

  const SeedValue first = reads_y ? call.init_or(is_product ? 1 : 0) : SeedValue(0);
  Fetch fetch = reads_y ? Fetch::kNext : Fetch::kNothing;
  auto edge = forward.reverse ? static_cast<std::int64_t>(call.rows.length) - 1 : 0;
  const bool index_shows_edge =
      forward.reverse ? call.rows_have_one_length() : call.kind() != Kind::kFlags;
  if (reads_y && !index_shows_edge) {
    const View previous =
        y.dtype() == call.output().dtype() ? da : steps.take(y.dtype(), call.shape);
    steps.scan(y, previous, latest(),
               {.over = *forward.over,
                .exclusive = true,
                .reverse = forward.reverse,
                .init = first,
                .accumulator = call.accumulator});
    y = previous;
    fetch = Fetch::kOwn;
    edge = -1;
  }
  options.parameters = {{"edge", edge}};
  give_first(options, first);
  steps.scan({call.input(), g, y}, gradients,
             inclusive_recurrence_gradient(fetch, must_carry(first)), options);
}

void bound_backward(const BackwardCall& call, Steps& steps) {
  const DType x = call.input().dtype();
  if (const DType y = call.output().dtype(); y != x && size_of(y) <= size_of(x)) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "{}: outputs is {}, too narrow to tell which of the {} inputs it came from",
                  call.forward.call(), name_of(y), name_of(x));
  }
  ScanOptions options = backward_options(call);
  options.exclusive = true;
  steps.scan({call.input(), call.output_gradient(), call.output()}, call.input_gradient(),
             bound_gradient(call.op() == "max", call.forward.exclusive), options);
}

void logsumexp_backward(const BackwardCall& call, Steps& steps) {
  const Request& forward = call.forward;
  const View& x = call.input();
  const View& dx = call.input_gradient();
  // A peak is an input or the seed, so the gradient's own array may be able to hold it.
  const bool holds_peaks =
      dx.dtype() == call.accumulator || (dx.dtype() == x.dtype() && forward.init.empty());
  const View peaks = holds_peaks ? dx : steps.take(call.accumulator, call.shape);
  const View weights = steps.take(call.accumulator, call.shape);
  steps.scan({x, call.output_gradient()}, {weights, peaks}, logsumexp_parts(),
             forward_options(call));
  ScanOptions options = backward_options(call);
  const SeedValue first = options.total.empty() ? SeedValue(0) : call.init_or(0);
  give_first(options, first);
  steps.scan({x, weights, peaks}, dx, logsumexp_gradient(must_carry(first)), options);
}

}  // namespace

void scan_backward(const BackwardCall& call, Steps& steps) {
  if (call.op() == "sum") {
    steps.scan(call.output_gradient(), call.input_gradient(), ops::sum, backward_options(call));
  } else if (call.op() == "prod" || call.op() == "recurrence") {
    recurrence_backward(call, steps);
  } else if (call.op() == "logsumexp") {
    logsumexp_backward(call, steps);
  } else {
    bound_backward(call, steps);
  }
  call.zero_outside_segments(steps);
}

}  // namespace warpfold::detail
