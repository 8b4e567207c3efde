// The gradient of a scan is a scan the other way. Here "before" and "previous" follow the forward
// scan, g is the gradient of an output y, and `first` is what came before the row.
#include "engine/compose/backward_call.h"
#include "engine/op/built_in.h"

namespace warpfold::detail {
namespace {

// An equal item and a NaN are records too.
OpHandle bound_gradient(bool is_max, bool of_exclusive) {
  OpSource source = record_gradient(is_max ? "max gradient" : "min gradient", {{"x"}, {"g"}, {"y"}},
                                    "is_record(x, y)", of_exclusive);
  source.helpers = fmt::format("inline bool is_record(T x, T y) {{ return (x {} y) | is_nan(x); }}",
                               is_max ? ">=" : "<=");
  return share(define(source));
}

// The state stands for the sum of g * exp(-y), as sum * exp(-least), so no exponent is above zero.
// Outputs over a prefix of -inf depend on nothing.
OpHandle logsumexp_gradient() {
  return share(define({.name = "logsumexp gradient",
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
                       .parameters = {{"first"}},
                       .helpers = R"(
inline T share(State state, T x) {
  return x == state.least ? state.sum : state.sum * fast_exp(x - state.least);
})"}));
}

void bound_backward(const BackwardCall& backward) {
  const DType x = backward.input().type;
  if (const DType y = backward.output().type; y != x && size_of(y) <= size_of(x)) {
    backward.call.refuse("outputs is {}, too narrow to tell which of the {} inputs it came from",
                         name_of(y), name_of(x));
  }
  const bool is_max = backward.op() == "max";
  const bool exclusive = backward.call.modes.exclusive;
  backward.scan({backward.input(), backward.output_gradient(), backward.output()},
                {backward.input_gradient()},
                made_once<4>([&] { return bound_gradient(is_max, exclusive); },
                             (is_max ? 2 : 0) + (exclusive ? 1 : 0)),
                backward.backward_options(true));
}

// An output is peak + log(1 + rest), and rounding it would cost exp(x - y) as many digits as y has
// before its point. So the scan is run again, to give the peak for y and g / (1 + rest) for g.
void logsumexp_backward(const BackwardCall& backward) {
  const auto weighing = [] {
    return adjoint(
        ops::logsumexp,
        {.wrapper = "Weighing", .inputs = {{{"x"}, {"g"}}}, .outputs = {{{"weight"}, {"peak"}}}});
  };
  const Operand& x = backward.input();
  const Operand& dx = backward.input_gradient();
  const DType accumulator = backward.sequence.accumulator;
  // A peak is an input or the seed, so the gradient's own array may be able to hold it.
  const bool holds_peaks = dx.type == accumulator || (dx.type == x.type && backward.init().empty());
  const Operand peaks = holds_peaks ? dx : backward.take(accumulator);
  const Operand weights = backward.take(accumulator);
  backward.scan({x, backward.output_gradient()}, {weights, peaks}, made_once(weighing),
                backward.forward_options());
  StageOptions options = backward.backward_options(backward.call.modes.exclusive);
  const Operand first = options.total.empty() ? constant(0) : backward.init_or(0);
  give_first(options, first);
  const auto op = [&] { return carrying_if(first.is_array(), logsumexp_gradient()); };
  backward.scan({x, weights, peaks}, {dx}, made_once<2>(op, first.is_array()), options);
}

}  // namespace

void scan_backward(const BackwardCall& backward) {
  const std::string_view op = backward.op();
  if (op == "prod" || op == "recurrence") return recurrence_backward(backward);
  if (op == "logsumexp") return logsumexp_backward(backward);
  if (op != "sum") return bound_backward(backward);
  backward.scan({backward.output_gradient()}, {backward.input_gradient()}, backward.call.op,
                backward.backward_options(backward.call.modes.exclusive));
}

}  // namespace warpfold::detail
