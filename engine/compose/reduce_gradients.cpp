// The gradient of a reduce spreads values of each row over its items, which a seeded scan does for
// every layout and partition. Here g is the gradient of a row's result y, and `first` its seed.
#include <fmt/ranges.h>

#include "engine/compose/backward_call.h"

namespace warpfold::detail {
namespace {

using device::Fetch;

// Its state is the row's `values`, which the items leave as they are. `gradient` is that of an item
// `x`. It is the seed's too, if the last of them is `first`. With a `scaling` such as "g / count",
// it has one more seed, `count`, and that is the state's g.
OpHandle spreading(const char* name, const std::vector<std::string>& values, const char* gradient,
                   Fetch x = Fetch::kOwn, std::string_view scaling = {}) {
  std::vector<Field> state;
  std::string sums;
  std::string nothing;  // adding -0 changes no value, so the compiler leaves it out
  for (const std::string& value : values) {
    state.push_back({value});
    sums += fmt::format("l.{0} + r.{0}, ", value);
    nothing += "-T(0), ";
  }
  std::vector<Field> seeds = state;
  std::vector<std::string> seeded = values;
  if (!scaling.empty()) {
    seeds.insert(seeds.begin() + 1, {std::string(scaling.substr(scaling.rfind(' ') + 1))});
    seeded[0] = scaling;
  }
  const std::string opened = fmt::format("const auto [{}] = state;\n", fmt::join(values, ", "));
  return share(
      define({.name = name,
              .state = state,
              .identity = fmt::format("{{{}}}", nothing),
              .combine = fmt::format("return {{{}}};", sums),
              .inputs = {{"x"}},
              .load = fmt::format("return {{{}}};", nothing),
              .outputs = {{"dx"}},
              .store = fmt::format("{}return {{{}}};", opened, gradient),
              .store_total = fmt::format("{}const T x = {};\nreturn {{{}}};", opened,
                                         values.back() == "first" ? "first" : "T(0)", gradient),
              .seeds = seeds,
              .seed = fmt::format("return {{{}}};", fmt::join(seeded, ", ")),
              .exact = true},
             Algebra::kUnknown, {{x}}));
}

// NaNs tie with each other.
OpHandle counting_ties(bool is_max) {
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
             .commutative = true})
      .definition();
}

class ReduceBackward {
 public:
  explicit ReduceBackward(const BackwardCall& backward)
      : backward_(backward), g_(backward.output_gradient()), dx_(backward.input_gradient()) {}

  void sum() const {
    spread(made_once([] { return spreading("sum gradient", {"g"}, "g", Fetch::kNothing); }), {g_},
           dx_);
  }

  void mean() const {
    const auto counting = [] {
      return adjoint(
          ops::mean,
          {.wrapper = "Counting", .totals = {{{"count"}}}, .traits = OpTraits{{Fetch::kNothing}}});
    };
    const auto op = [] {
      return spreading("mean gradient", {"g"}, "g", Fetch::kNothing, "g / count");
    };
    const Operand count = backward_.rows_have_one_length()
                              ? constant(static_cast<std::int64_t>(backward_.rows.length))
                              : survey(made_once(counting), dx_)[0];
    spread(made_once(op), {g_, count}, dx_);
  }

  void variance() const {
    const auto centres = [] {
      return adjoint(ops::var, {.wrapper = "Centring", .totals = {{{"mean"}, {"low"}, {"scale"}}}});
    };
    const auto op = [] {
      return spreading("var gradient", {"g", "mean", "low"}, "g * (x - mean - low)", Fetch::kOwn,
                       "g * scale");
    };
    const OperandList rows = survey(made_once(centres), backward_.input());
    spread(made_once(op), {g_, rows[2], rows[0], rows[1]}, backward_.input());
  }

  // The items that tie for the result share its gradient.
  void bound(bool is_max) const {
    const auto op = [&] {
      return spreading("bound gradient", with_first({"g", "y"}), "x == y || is_nan(x) ? g : T(0)",
                       Fetch::kOwn, "g / ties");
    };
    const OperandList rows =
        survey(made_once<2>([&] { return counting_ties(is_max); }, is_max), backward_.input());
    spread(made_once<2>(op, is_seeded()), with_init({g_, rows[1], rows[0]}), backward_.input());
  }

  // Not from the result, whose rounding would cost exp(x - y) many digits.
  void logsumexp() const {
    const auto peaks = [] {
      return adjoint(ops::logsumexp, {.wrapper = "Peaks", .totals = {{{"peak"}, {"share"}}}});
    };
    const auto op = [&] {
      return spreading("logsumexp gradient", with_first({"g", "y"}),
                       "y == lowest<T>() ? T(0) : g * (x == y ? T(1) : fast_exp(x - y))",
                       Fetch::kOwn, "g * share");
    };
    const OperandList rows = survey(made_once(peaks), backward_.input());
    spread(made_once<2>(op, is_seeded()), with_init({g_, rows[1], rows[0]}), backward_.input());
  }

  // An item's gradient is the product of those before it, times that of g and those after it.
  void product() const {
    const auto forward = [] {
      return adjoint(ops::prod,
                     {.wrapper = "WideProduct", .outputs = {{{"x"}, {"exponent", i32}}}});
    };
    const auto op = [] {
      return adjoint(ops::prod, {.wrapper = "ProductAdjoint",
                                 .inputs = {{{"x"}, {"before"}, {"shift", i32}}},
                                 .outputs = {{{"dx"}}}});
    };
    const Operand& x = backward_.input();
    const DType accumulator = backward_.sequence.accumulator;
    const Operand before = dx_.type == accumulator ? dx_ : backward_.take(accumulator);
    const Operand shifts = backward_.take(i32);
    backward_.scan({x}, {before, shifts}, made_once(forward),
                   {{.exclusive = true}, backward_.init()});
    backward_.scan({x, before, shifts}, {dx_}, made_once(op),
                   {{.exclusive = true, .reverse = true}, {g_}, backward_.init_gradient()});
  }

 private:
  [[nodiscard]] bool is_seeded() const { return backward_.call.has(Role::kInit); }

  [[nodiscard]] std::vector<std::string> with_first(std::vector<std::string> names) const {
    if (is_seeded()) names.emplace_back("first");
    return names;
  }

  [[nodiscard]] OperandList with_init(OperandList values) const {
    if (is_seeded()) values.push_back(backward_.init()[0]);
    return values;
  }

  void spread(const OpHandle& op, const OperandList& values, const Operand& x) const {
    backward_.scan({x}, {dx_}, op, {.init = values, .total = backward_.init_gradient()});
  }

  // Reduces `x` as the forward call did, into new arrays.
  [[nodiscard]] OperandList survey(const OpHandle& op, const Operand& x) const {
    Sequence& sequence = backward_.sequence;
    OperandList rows(op->totals.size());
    for (Operand& row : rows) row = sequence.take(sequence.accumulator, g_.shape);
    sequence.add(
        Function::kReduce, {x}, rows, op,
        {.init = backward_.init(), .parameters = list_of(backward_.call, Role::kParameter)});
    return rows;
  }

  const BackwardCall& backward_;
  const Operand& g_;
  const Operand& dx_;
};

}  // namespace

void reduce_backward(const BackwardCall& backward) {
  const ReduceBackward of(backward);
  const std::string_view op = backward.op();
  if (op == "sum") return of.sum();
  if (op == "mean") return of.mean();
  if (op == "var") return of.variance();
  if (op == "prod") return of.product();
  op == "logsumexp" ? of.logsumexp() : of.bound(op == "max");
}

}  // namespace warpfold::detail
