// The built-in means, variances and standard deviations.
#include <fmt/format.h>

#include "engine/op/built_in.h"

namespace warpfold::detail {
namespace {

// Each part keeps its squared distances from its own mean, so nothing large is ever subtracted.
// That mean is `mean` + `low`, since one float could not place it within a small spread. A sum of
// squares that would overflow is kept times -2^-128.
constexpr std::string_view kMergeMoments = R"(
if (r.count == 0 || l.count == 0) return r.count == 0 ? l : r;
const T count = l.count + r.count;
const T share = r.count / count;
using W = decltype(l.squares);
const W gap = (W(r.mean) - l.mean) + (r.low - l.low);
const W step = fma(gap, W(share), W(l.low));
const T mean = l.mean + step;
W squares = fma(gap, gap * (share * l.count), l.squares + r.squares);
if ((l.squares < 0) | (r.squares < 0) | (squares == highest<W>())) {
  const W small = gap * W(0x1p-64);
  squares = fma(small, -small * (share * l.count), shrunk(l.squares) + shrunk(r.squares));
}
return {count, mean, T(step - (W(mean) - l.mean)), squares};)";

constexpr std::string_view kRealHelpers = R"(
template <class R> R shrunk(R sum) { return sum < 0 ? sum : sum * R(-0x1p-64) * R(0x1p-64); }
template <class R> R mean_of(R sum, R count, R shrunk) {
  const bool fits = fabs(sum) < highest<R>();
  return (fits ? sum : shrunk) / count * (fits ? R(1) : R(0x1p64));
}
template <class R> R var_of(R squares, R divisor) {
  const R quotient = squares / divisor;
  return squares < 0 ? quotient * R(-0x1p64) * R(0x1p64) : quotient;
})";

constexpr std::string_view kRootHelper = R"(
inline f64 std_of(f64 squares, f64 divisor) {
  return sqrt(fabs(squares) / divisor) * (squares < 0 ? 0x1p64 : 1);
})";

struct Statistic {
  std::string name;
  bool skips_nan = name.starts_with("nan");
  std::string kind = name.substr(skips_nan ? 3 : 0);
  std::optional<DType> part = {};  // the type of a complex number's parts, if it is for those

  // `item` is the state of one that counts.
  [[nodiscard]] OpSource source(std::vector<Field> state, std::string identity, std::string combine,
                                std::string_view item) const {
    std::string load = fmt::format(
        "{}return {};", skips_nan ? "if (is_nan(x)) return " + identity + ";\n" : "", item);
    return {.name = name,
            .state = std::move(state),
            .identity = std::move(identity),
            .combine = std::move(combine),
            .inputs = {{"x"}},
            .load = std::move(load),
            .outputs = {{kind}},
            .helpers = std::string(kRealHelpers),
            .domain = Domain::kFloat,
            .commutative = true};
  }
};

// Counts are floats here. Past 2^24 an f32 count rounds, but only as the sum beside it does. A
// second sum, of the items times 2^-64, takes over if the first overflows.
OpSource mean(const Statistic& which) {
  OpSource source = which.source(
      {{"sum"}, {"count", which.part}, {"shrunk"}}, "{-T(0), 0, T(0)}",
      "return {l.sum + r.sum, l.count + r.count, l.shrunk + r.shrunk};",
      which.part ? "{x, 1, T(x.re * 0x1p-64F, x.im * 0x1p-64F)}" : "{x, 1, x * T(0x1p-64)}");
  source.store = which.part ? R"(
return {T(mean_of(state.sum.re, state.count, state.shrunk.re),
          mean_of(state.sum.im, state.count, state.shrunk.im))};)"
                            : "return {mean_of(state.sum, state.count, state.shrunk)};";
  return source;
}

// The variance of complex numbers is that of their real parts plus that of their imaginary parts.
// The squares of an infinity are NaN.
OpSource spread(const Statistic& which) {
  OpSource source =
      which.source({{"count", which.part}, {"mean"}, {"low"}, {"squares"}}, "{0, T(0), T(0)}",
                   std::string(kMergeMoments),
                   which.part ? "{1, x, T(0), {x.re - x.re, x.im - x.im}}" : "{1, x, T(0), x - x}");
  // A root can fit an f32 where its square is far outside that range.
  if (which.kind == "std") source.state[3].type = which.part ? complex128 : f64;
  source.outputs[0].type = which.part;
  if (which.kind == "std") source.helpers += kRootHelper;
  source.parameters = {{"correction", which.part, 0}};
  // As in NumPy, only those that skip NaN give NaN for any count up to the correction.
  source.store =
      fmt::format(R"(
using R = decltype(state.count);
const R divisor = state.count == 0 ? R(0) : fmax(state.count - correction, R(0));
const auto of = [&](auto squares) {{ return {}_of({}squares, divisor); }};
return {{{}}};)",
                  which.kind, which.skips_nan ? "divisor == 0 ? 0 : " : "",
                  !which.part           ? "of(state.squares)"
                  : which.kind == "var" ? "of(state.squares.re) + of(state.squares.im)"
                                        : "hypot(of(state.squares.re), of(state.squares.im))");
  if (!which.part) return source;
  source.helpers += fmt::format(R"(
using Squares = decltype(State::squares);
struct Part {{ T::Part count, mean, low; Squares::Part squares; }};
inline Part merged(Part l, Part r) {{ using T = decltype(l.count); {} }})",
                                kMergeMoments);
  source.combine = R"(
const Part re = merged({l.count, l.mean.re, l.low.re, l.squares.re},
                       {r.count, r.mean.re, r.low.re, r.squares.re});
const Part im = merged({l.count, l.mean.im, l.low.im, l.squares.im},
                       {r.count, r.mean.im, r.low.im, r.squares.im});
return {re.count, T(re.mean, im.mean), T(re.low, im.low), Squares(re.squares, im.squares)};)";
  return source;
}

OpDefinition define_statistic(const Statistic& which) {
  const bool is_mean = which.kind == "mean";
  OpDefinition definition = define(is_mean ? mean(which) : spread(which),
                                   is_mean || which.part ? Algebra::kUnknown : Algebra::kMoments);
  definition.source.seeds.clear();
  if (which.kind == "std") definition.includes = "#include \"standard_names.cuh\"\n";
  return definition;
}

}  // namespace

OpDefinition statistic(const char* name) {
  OpDefinition definition = define_statistic({name});
  for (const DType part : {f32, f64}) {
    definition.for_complex[part == f64 ? 1 : 0] =
        share(built_in(define_statistic({.name = name, .part = part})));
  }
  return definition;
}

}  // namespace warpfold::detail
