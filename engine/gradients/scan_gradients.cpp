// The gradient of a scan is a scan the other way. Here "before" and "previous" follow the forward
// scan, g is the gradient of an output y, and `first` is what came before the row.
#include <algorithm>

#include "engine/gradients/backward_call.h"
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
  OpSource source = op_source_of(Access::handle(ops::recurrence).get());
  return {.name = "recurrence gradient",
          .state = source.state,
          .identity = source.identity,
          .combine = source.combine,
          .inputs = {{"a"}, {"g"}, {"y"}},
          .load = load,
          .outputs = {{"da"}, {"db"}},
          .store = store,
          .store_total = "return {state.b};",
          .helpers = source.helpers};
}

// An exclusive y is the `previous` of its own item.
const Op& exclusive_recurrence_gradient(bool reads_y) {
  static constinit std::array<Once<Op>, 2> made;
  return made[reads_y].get([&] {
    return make_op(recurrence_gradient("return {a, g};", "return {times(state.b, y), state.b};"),
                   {Fetch::kOwn, Fetch::kOwn, reads_y ? Fetch::kOwn : Fetch::kNothing});
  });
}

// `y` is fetched so that it is the previous one, bar at the index `edge`, where the row starts.
const Op& inclusive_recurrence_gradient(Fetch y, bool carried) {
  static constinit std::array<std::array<Once<Op>, 2>, 3> made;
  return made[static_cast<int>(y)][carried].get([&] {
    OpSource source = recurrence_gradient("return {a, times(a, g)};", R"(
const T whole = g + state.b;
return {times(whole, index == edge ? first : y), whole};)");
    source.parameters = {{"edge", i64}};
    return make_op(with_row_values(source, {"first"}, carried), {Fetch::kOwn, Fetch::kOwn, y});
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

ScanOptions backward_options(const BackwardCall& call, std::size_t outputs = 1) {
  return {.over = *call.forward.over,
          .exclusive = call.forward.exclusive,
          .reverse = !call.forward.reverse,
          .accumulator = call.accumulator,
          .total = call.init_gradient(outputs)};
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
    steps.scan(y, da, latest(),
               {.over = *forward.over,
                .exclusive = true,
                .reverse = forward.reverse,
                .init = first,
                .accumulator = call.accumulator});
    y = da;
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
  ScanOptions options = backward_options(call);
  const SeedValue first = options.total.empty() ? SeedValue(0) : call.init_or(0);
  give_first(options, first);
  steps.scan({call.input(), call.output_gradient(), call.output()}, call.input_gradient(),
             logsumexp_gradient(must_carry(first)), options);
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
