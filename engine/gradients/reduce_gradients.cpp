// The gradient of a reduce spreads values of each row over its items, which a seeded scan does for
// every layout and partition. Here g is the gradient of a row's result y, and `first` its seed.
#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "engine/gradients/backward_call.h"
#include "engine/gradients/products.h"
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
  return derive_op(
      with_row_values(
          {.name = name,
           .identity = "{}",
           .combine = "return {};",
           .inputs = {{"x"}},
           .load = "return {};",
           .outputs = {{"dx"}},
           .store = result,
           .store_total = fmt::format("const T x = {};\n{}", has_first ? "first" : "T(0)", result),
           .exact = true},
          values, true),
      {{x}});
}

// A built-in operator that gives other outputs.
Op giving(const Op& op, std::vector<Field> outputs, const char* store, Fetch x = Fetch::kOwn) {
  const OpDefinition& definition = Access::handle(op).get();
  OpSource source = op_source_of(definition);
  source.outputs = std::move(outputs);
  source.store = store;
  return derive_op(source, {{x}, definition.traits.algebra});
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

// A product in which a zero outweighs an infinity, and whose results keep their exponents.
OpSource careful_product() {
  OpSource source = op_source_of(Access::handle(ops::prod).get().in(f32));
  source.name = "prod with its exponent";
  source.combine = "return state_of(times(number_of(l), number_of(r)));";
  source.outputs = source.state;
  source.store.clear();
  source.helpers += kProductHelpers;
  return source;
}

// In a reverse, exclusive scan from g: `before` is the product of all that comes before the item.
OpSource product_gradient() {
  OpSource source = careful_product();
  source.name = "prod gradient";
  source.inputs = {{"x"}, {"before"}, {"shift", i32}};
  source.outputs = {{"dx"}};
  source.store =
      "return {times(Wide::of(before, shift), Wide::of(state.x, state.exponent)).value()};";
  source.store_total = "return {number_of(state).value()};";
  return source;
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
      return giving(ops::var, {{"mean"}, {"low"}, {"scale"}},
                    "return {state.mean, state.low, 2 / fmax(state.count - correction, T(0))};");
    }),
                              call_.input(), 3);
    spread(op.get([] {
      return spreading("var gradient", {"g", "mean", "low", "scale"},
                       "g * scale * (x - mean - low)");
    }),
           {g_, rows[0], rows[1], rows[2]}, call_.input());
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

  // Not from the result, whose rounding would cost exp(x - y) many digits.
  void logsumexp() const {
    static constinit Once<Op> parts;
    static constinit Once<Op> op;
    const Views rows = survey(parts.get([] {
      return giving(
          ops::logsumexp, {{"peak"}, {"share"}},
          "return {state.peak, state.peak == highest<T>() ? T(1) : 1 / (1 + state.rest)};");
    }),
                              call_.input(), 2);
    spread(op.get([] {
      return spreading("logsumexp gradient", {"g", "y", "share", "first"},
                       "y == lowest<T>() ? T(0) : g * share * (x == y ? T(1) : fast_exp(x - y))");
    }),
           {g_, rows[0], rows[1], call_.init_or(0)}, call_.input());
  }

  void product() const {
    static constinit Once<Op> forward;
    static constinit Once<Op> op;
    const OpTraits scaled{.algebra = Algebra::kProduct};
    const View& dx = call_.input_gradient();
    const View before =
        dx.dtype() == call_.accumulator ? dx : steps_.take(call_.accumulator, call_.shape);
    const View shifts = steps_.take(i32, call_.shape);
    steps_.scan(call_.input(), {before, shifts},
                forward.get([&] { return derive_op(careful_product(), scaled); }),
                {.over = *call_.forward.over,
                 .exclusive = true,
                 .init = call_.forward.init,
                 .accumulator = call_.accumulator});
    ScanOptions options = options_from(g_);
    options.exclusive = options.reverse = true;
    steps_.scan({call_.input(), before, shifts}, dx,
                op.get([&] { return derive_op(product_gradient(), scaled); }), options);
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
