// The gradient of a reduce spreads values of each row over its items, which a seeded scan does for
// every layout and partition. Here g is the gradient of a row's result y, and `first` its seed.
#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "engine/gradients/backward_call.h"
#include "engine/gradients/row_values.h"
#include "runtime/once.h"

namespace warpfold::detail {
namespace {

using device::Fetch;
using runtime::Once;

// `gradient` is that of an item `x`, from the row's `values`. It is the seed's too, if one of them
// is `first`.
Op spreading(const char* name, std::initializer_list<const char*> values, const char* gradient,
             Fetch x = Fetch::kOwn) {
  const bool has_first = std::ranges::count(values, std::string_view("first")) != 0;
  const std::string result = fmt::format("return {{{}}};", gradient);
  return make_op(with_row_values({.name = name,
                                  .identity = "{}",
                                  .combine = "return {};",
                                  .inputs = {{"x"}},
                                  .load = "return {};",
                                  .outputs = {{"dx"}},
                                  .store = result,
                                  .store_total = fmt::format("const T x = {};\n{}",
                                                             has_first ? "first" : "T(0)", result),
                                  .exact = true},
                                 values, true),
                 {x});
}

// A built-in operator that gives other outputs.
Op giving(const Op& op, std::vector<Field> outputs, const char* store, Fetch x = Fetch::kOwn) {
  OpSource source = op_source_of(Access::handle(op).get());
  source.outputs = std::move(outputs);
  source.store = store;
  return make_op(source, {x});
}

// NaNs tie with each other.
Op counting_ties(bool is_max) {
  return Op({.name = is_max ? "max and its ties" : "min and its ties",
             .state = {{"y"}, {"ties"}},
             .identity = is_max ? "{lowest<T>(), 0}" : "{highest<T>(), 0}",
             .combine = fmt::format(R"(
const T y = {}(l.y, r.y);
return {{y, (l.y == y || is_nan(l.y) ? l.ties : 0) + (r.y == y || is_nan(r.y) ? r.ties : 0)}};)",
                                    is_max ? "maximum" : "minimum"),
             .inputs = {{"x"}},
             .load = "return {x, 1};",
             .seeds = {{"x"}},
             .seed = "return {x, 1};",
             .commutative = true});
}

// A product in which a zero outweighs an overflow.
Op careful_product() {
  OpSource source = op_source_of(Access::handle(ops::prod).get());
  source.combine = "return {times(l.x, r.x)};";
  source.helpers = Access::handle(ops::recurrence).get().source.helpers;
  return Op(source);
}

// In a reverse, exclusive scan from g: `before` is the product of all that comes before the item.
Op product_gradient() {
  return Op({.name = "prod gradient",
             .state = {{"after"}},
             .identity = "{T(1)}",
             .combine = "return {times(l.after, r.after)};",
             .inputs = {{"x"}, {"before"}},
             .load = "return {x};",
             .outputs = {{"dx"}},
             .store = "return {times(before, state.after)};",
             .store_total = "return {state.after};",
             .helpers = Access::handle(ops::recurrence).get().source.helpers});
}

class Backward {
 public:
  Backward(const BackwardCall& call, Steps& steps)
      : call_(call), steps_(steps), g_(call.output_gradient()) {}

  void sum() const {
    static constinit Once<Op> op;
    spread(op.get([] { return spreading("sum gradient", {"g"}, "g", Fetch::kNothing); }), g_,
           call_.input_gradient());
  }

  void mean() const {
    static constinit Once<Op> counting;
    static constinit Once<Op> op;
    const View& dx = call_.input_gradient();
    SeedValue count = call_.rows.length;
    if (!call_.rows_have_one_length()) {
      count = survey(counting.get([] {
        return giving(ops::mean, {{"count"}}, "return {state.count};", Fetch::kNothing);
      }),
                     dx, 1)[0];
    }
    spread(op.get([] {
      return spreading("mean gradient", {"g", "count"}, "g / count", Fetch::kNothing);
    }),
           {g_, count}, dx);
  }

  void variance() const {
    static constinit Once<Op> moments;
    static constinit Once<Op> op;
    const Views rows = survey(moments.get([] {
      return giving(ops::var, {{"mean"}, {"scale"}},
                    "return {state.mean, 2 / fmax(state.count - correction, T(0))};");
    }),
                              call_.input(), 2);
    spread(op.get([] {
      return spreading("var gradient", {"g", "mean", "scale"}, "g * scale * (x - mean)");
    }),
           {g_, rows[0], rows[1]}, call_.input());
  }

  // The items that tie for the result share its gradient.
  void bound(bool is_max) const {
    static constinit std::array<Once<Op>, 2> counting;
    static constinit Once<Op> op;
    const Views rows =
        survey(counting[is_max].get([&] { return counting_ties(is_max); }), call_.input(), 2);
    spread(op.get([] {
      return spreading("bound gradient", {"g", "y", "ties", "first"},
                       "x == y || is_nan(x) ? g / ties : T(0)");
    }),
           {g_, rows[0], rows[1], call_.init_or(0)}, call_.input());
  }

  void logsumexp() const {
    static constinit Once<Op> op;
    spread(op.get([] {
      return spreading("logsumexp gradient", {"g", "y", "first"},
                       "y == lowest<T>() ? T(0) : x == y ? g : g * fast_exp(x - y)");
    }),
           {g_, call_.output(), call_.init_or(0)}, call_.input());
  }

  void product() const {
    static constinit Once<Op> forward;
    static constinit Once<Op> op;
    const View& dx = call_.input_gradient();
    // In a narrower type the product so far could overflow where the gradient does not.
    const View before =
        dx.dtype() == call_.accumulator ? dx : steps_.take(call_.accumulator, call_.shape);
    steps_.scan(call_.input(), before, forward.get(careful_product),
                {.over = *call_.forward.over,
                 .exclusive = true,
                 .init = call_.forward.init,
                 .accumulator = call_.accumulator});
    ScanOptions options = options_from(g_);
    options.exclusive = options.reverse = true;
    steps_.scan({call_.input(), before}, dx, op.get(product_gradient), options);
  }

 private:
  [[nodiscard]] ScanOptions options_from(const Seed& values) const {
    return {.over = *call_.forward.over,
            .init = values,
            .accumulator = call_.accumulator,
            .total = call_.init_gradient()};
  }

  void spread(const Op& op, const Seed& values, const View& x) const {
    steps_.scan(x, call_.input_gradient(), op, options_from(values));
  }

  // Reduces `x` as the forward call did, into new arrays.
  [[nodiscard]] Views survey(const Op& op, const View& x, std::size_t outputs) const {
    const Request& forward = call_.forward;
    Views rows;
    while (rows.size() < outputs) rows.push_back(steps_.take(call_.accumulator, g_.shape()));
    steps_.reduce(x, rows, op,
                  {.over = *forward.over,
                   .init = forward.init,
                   .accumulator = call_.accumulator,
                   .parameters = forward.parameters});
    return rows;
  }

  const BackwardCall& call_;
  Steps& steps_;
  const View& g_;
};

}  // namespace

void reduce_backward(const BackwardCall& call, Steps& steps) {
  const Backward backward(call, steps);
  if (call.op() == "sum") {
    backward.sum();
  } else if (call.op() == "mean") {
    backward.mean();
  } else if (call.op() == "var") {
    backward.variance();
  } else if (call.op() == "prod") {
    backward.product();
  } else if (call.op() == "logsumexp") {
    backward.logsumexp();
  } else {
    backward.bound(call.op() == "max");
  }
  call.zero_outside_segments(steps);
}

}  // namespace warpfold::detail
