// The built-in operators and predicates. They are source text, as a user's are.
#include "engine/op/built_in.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "engine/op/names.h"
#include "engine/op/source_members.h"
#include "runtime/fail.h"
#include "runtime/once.h"

namespace warpfold {
namespace {

using detail::Algebra;
using detail::built_in;
using detail::define;
using detail::OpDefinition;

// A commutative operator on one number, `x`.
OpSource plain(const char* name, const char* identity, const char* combined, Domain domain) {
  return {.name = name,
          .state = {{"x"}},
          .identity = fmt::format("{{{}}}", identity),
          .combine = fmt::format("return {{{}}};", combined),
          .domain = domain,
          .commutative = true};
}

// The identity is -0, since +0 would turn a sum of -0 into +0.
OpDefinition sum(const char* name, Domain domain, std::vector<Field> inputs = {},
                 const char* load = "") {
  OpSource source = plain(name, "T(-T(0))", "add(l.x, r.x)", domain);
  source.empty = "{T(0)}";
  source.inputs = std::move(inputs);
  source.load = load;
  return define(source, Algebra::kSum);
}

// The result for no items is the output type's own limit, which the accumulator's may not be.
OpSource bound(const char* name, const char* limit, const char* combined,
               Domain domain = Domain::kReal) {
  OpSource source = plain(name, limit, combined, domain);
  source.empty = source.identity;
  source.exact = true;
  return source;
}

OpSource nan_bound(const char* name, const char* limit, const char* pick) {
  OpSource source = bound(name, limit, "");
  source.identity = fmt::format("{{is_infinite({0}) ? T({0} * T(0)) : {0}}}", limit);
  source.combine =
      fmt::format("return {{is_nan(l.x) ? r.x : is_nan(r.x) ? l.x : {}(l.x, r.x)}};", pick);
  return source;
}

OpSource counting(const char* name, DType type, const char* identity, const char* combined) {
  OpSource source = plain(name, identity, combined, Domain::kAny);
  source.state = {{"x", type}};
  source.inputs = {{"x", boolean}};
  return source;
}

// `keeps` is the comparison by which the left value holds its place. The identity's index is the
// lowest i64, so that a seed may have any other. Its high word alone tells it apart.
OpDefinition located(const char* name, const char* limit, const char* keeps, bool gives_value,
                     bool skips_nan = false) {
  OpSource source{
      .name = name,
      .state = {{"value"}, {"at", i64}},
      .identity = fmt::format("{{{}, lowest<i64>()}}", limit),
      .combine =
          fmt::format("const bool holds = is_there(l) & ((l.value {} r.value) | is_nan(l.value));\n"
                      "return {{holds ? l.value : r.value, holds ? l.at : r.at}};",
                      keeps),
      .inputs = {{"x"}},
      .load = "return {x, index};",
      .outputs = {{"at", i64}},
      .store = fmt::format("return {{{}is_there(state) ? state.at : -1}};",
                           gives_value ? "state.value, " : ""),
      .helpers =
          "inline bool is_there(State state) { return i32(state.at >> 32) != lowest<i32>(); }",
      .domain = Domain::kReal,
      .exact = true};
  if (skips_nan) {
    source.load = fmt::format("return is_nan(x) ? State{} : State{{x, index}};", source.identity);
  }
  if (gives_value) {
    source.outputs = source.state;
    source.empty = fmt::format("{{{}, -1}}", limit);
  }
  OpDefinition definition = define(source);
  definition.needs_items = true;
  definition.index_output = gives_value ? 1 : 0;
  definition.may_find_no_index = skips_nan;
  return definition;
}

OpSource minmax() {
  return {.name = "minmax",
          .state = {{"least"}, {"greatest"}},
          .identity = "{highest<T>(), lowest<T>()}",
          .combine = "return {minimum(l.least, r.least), maximum(l.greatest, r.greatest)};",
          .inputs = {{"x"}},
          .load = "return {x, x};",
          .empty = "{highest<T>(), lowest<T>()}",
          .domain = Domain::kReal,
          .commutative = true,
          .exact = true};
}

// The state stands for peak + log(1 + rest), so a combination takes one exponential and no
// logarithm. Equal peaks are not subtracted, since both may be the same infinity.
OpSource logsumexp() {
  return {.name = "logsumexp",
          .state = {{"peak"}, {"rest"}},
          .identity = "{lowest<T>(), 0}",
          .combine = R"(
const T scale = l.peak == r.peak ? T(1) : fast_exp(-fabs(l.peak - r.peak));
const bool left = l.peak > r.peak;
const T lesser = left ? r.rest : l.rest;
return {maximum(l.peak, r.peak), (left ? l.rest : r.rest) + fma(lesser, scale, scale)};)",
          .inputs = {{"x"}},
          .load = "return {x, 0};",
          .outputs = {{"y"}},
          .store = "return {state.peak + fast_log1p(state.rest)};",
          .seeds = {{"x"}},
          .seed = "return {x, 0};",
          .domain = Domain::kFloat,
          .commutative = true};
}

OpDefinition with_floats(const OpSource& plain, const OpSource& scaled, Algebra algebra) {
  OpDefinition definition = define(plain);
  definition.for_floats = share(built_in(define(scaled, algebra)));
  return definition;
}

OpDefinition item_count() {
  OpSource source = counting("count", i64, "0", "l.x + r.x");
  source.load = "return {1};";
  OpDefinition definition = define(source, Algebra::kUnknown, {{device::Fetch::kNothing}});
  definition.may_lack_inputs = definition.gives_count = true;
  return definition;
}

OpDefinition product(const char* name, const char* load) {
  return with_floats(plain(name, "T(1)", "multiply(l.x, r.x)", Domain::kAny),
                     {.name = name,
                      .state = {{"x"}, {"exponent", i32}},
                      .identity = "{T(1), 0}",
                      .combine = "return state_of(number_of(l) * number_of(r));",
                      .inputs = {{"x"}},
                      .load = load,
                      .outputs = {{"x"}},
                      .store = "return {number_of(state).value()};",
                      .seeds = {{"x"}},
                      .seed = "return state_of(Scaled<T>::of(x));",
                      .helpers = R"(
inline Scaled<T> number_of(State state) { return {state.x, state.exponent}; }
inline State state_of(Scaled<T> number) { return {number.mantissa, number.exponent}; })",
                      .commutative = true},
                     Algebra::kProduct);
}

// The state is the map h -> a * h + b. Over floats a scan takes each piece serially from the state
// before it, as it does for an exact operator.
OpDefinition recurrence() {
  return with_floats({.name = "recurrence",
                      .state = {{"a"}, {"b"}},
                      .identity = "{T(1), T(0)}",
                      .combine = "return {multiply(l.a, r.a), add(multiply(r.a, l.b), r.b)};",
                      .outputs = {{"b"}},
                      .seeds = {{"h"}},
                      .seed = "return {T(0), h};"},
                     {.name = "recurrence",
                      .state = {{"a"}, {"b"}, {"a_exponent", i32}, {"b_exponent", i32}},
                      .identity = "{T(1), T(-T(0))}",
                      .combine = "return Map::combine(l, r);",
                      .inputs = {{"a"}, {"b"}},
                      .load = "return {a, b};",
                      .outputs = {{"b"}},
                      .store = "return {Map::value(state)};",
                      .empty = "{T(0)}",
                      .seeds = {{"h"}},
                      .seed = "return Map::normalised({T(1), h});",
                      .helpers = "using Map = ::warpfold::device::AffineShortcut<State>;",
                      .exact = true},
                     Algebra::kAffine);
}

constexpr const char* kHighest = "highest<T>()";
constexpr const char* kLowest = "lowest<T>()";

struct Listed {
  const char* name;
  OpDefinition (*make)(const char* name);
};

constexpr std::array<Listed, 33> kBuiltIn{{
    {"sum", [](const char* name) { return sum(name, Domain::kAny); }},
    {"prod", [](const char* name) { return product(name, "return {x, 0};"); }},
    {"min", [](const char* name) { return define(bound(name, kHighest, "minimum(l.x, r.x)")); }},
    {"max", [](const char* name) { return define(bound(name, kLowest, "maximum(l.x, r.x)")); }},
    {"minmax", [](const char*) { return define(minmax()); }},
    {"and",
     [](const char* name) {
       return define(bound(name, "T(-1)", "T(l.x & r.x)", Domain::kInteger));
     }},
    {"or",
     [](const char* name) {
       return define(plain(name, "T(0)", "T(l.x | r.x)", Domain::kInteger));
     }},
    {"xor",
     [](const char* name) {
       return define(plain(name, "T(0)", "T(l.x ^ r.x)", Domain::kInteger));
     }},
    {"nansum",
     [](const char* name) {
       return sum(name, Domain::kAny, {{"x"}}, "return {is_nan(x) ? T(0) : x};");
     }},
    {"nanprod",
     [](const char* name) { return product(name, "return {is_nan(x) ? T(1) : x, 0};"); }},
    {"nanmin", [](const char* name) { return define(nan_bound(name, kHighest, "minimum")); }},
    {"nanmax", [](const char* name) { return define(nan_bound(name, kLowest, "maximum")); }},
    {"argmin", [](const char* name) { return located(name, kHighest, "<=", false); }},
    {"argmax", [](const char* name) { return located(name, kLowest, ">=", false); }},
    {"nanargmin", [](const char* name) { return located(name, kHighest, "<=", false, true); }},
    {"nanargmax", [](const char* name) { return located(name, kLowest, ">=", false, true); }},
    {"min_with_index", [](const char* name) { return located(name, kHighest, "<=", true); }},
    {"max_with_index", [](const char* name) { return located(name, kLowest, ">=", true); }},
    {"any",
     [](const char* name) { return define(counting(name, boolean, "false", "bool(l.x | r.x)")); }},
    {"all",
     [](const char* name) { return define(counting(name, boolean, "true", "bool(l.x & r.x)")); }},
    {"count_nonzero",
     [](const char* name) { return define(counting(name, i64, "0", "l.x + r.x")); }},
    {"count", [](const char*) { return item_count(); }},
    {"mean", detail::statistic},
    {"var", detail::statistic},
    {"std", detail::statistic},
    {"nanmean", detail::statistic},
    {"nanvar", detail::statistic},
    {"nanstd", detail::statistic},
    {"dot",
     [](const char* name) {
       return sum(name, Domain::kAny, {{"x"}, {"y"}}, "return {multiply(x, y)};");
     }},
    {"logsumexp", [](const char*) { return define(logsumexp()); }},
    {"recurrence", [](const char*) { return recurrence(); }},
    {"nonzero",
     [](const char* name) {
       return define(PredicateSource{name, {{"x", boolean}}, "return x;"});
     }},
    {"masked",
     [](const char* name) {
       return define(PredicateSource{name, {{"x"}, {"mask", boolean}}, "return mask;"});
     }},
}};

constexpr int number_of(std::string_view name) {
  return static_cast<int>(std::ranges::find(kBuiltIn, name, &Listed::name) - kBuiltIn.begin());
}

constexpr int kOperators = number_of("nonzero");

constexpr detail::BuiltIn named(std::string_view name) { return detail::BuiltIn{number_of(name)}; }

}  // namespace

// A user's operator with the same text has another key.
OpDefinition detail::built_in(OpDefinition definition) {
  definition.is_built_in = true;
  definition.is_checked = false;
  definition.key = key_of(definition.key);
  definition.kernel_key = definition.key;
  return definition;
}

// Each is defined when it is first used, since all would take a quarter of a cached first call.
detail::OpHandle detail::built_in_definition(BuiltIn which) {
  static constinit std::array<runtime::Once<OpDefinition>, kBuiltIn.size()> defined{};
  const auto index = static_cast<std::size_t>(which.number);
  const Listed& listed = kBuiltIn[index];
  return {OpHandle(), &defined[index].get([&] { return built_in(listed.make(listed.name)); })};
}

detail::OpHandle detail::find_built_in(std::string_view name) {
  return number_of(name) < kOperators ? built_in_definition(named(name)) : nullptr;
}

OpSource detail::record_gradient(const char* name, std::vector<Field> inputs,
                                 std::string_view is_record, bool of_exclusive_scan) {
  return {.name = name,
          .state = {{"sum"}, {"passes", boolean}},
          .identity = "{0, true}",
          .combine = "return {r.passes ? l.sum + r.sum : r.sum, l.passes && r.passes};",
          .inputs = std::move(inputs),
          .load = of_exclusive_scan
                      ? fmt::format("return {{g, !{}}};", is_record)
                      : fmt::format("return {} ? State{{0, false}} : State{{g, true}};", is_record),
          .outputs = {{"dx"}},
          .store = fmt::format("return {{{} ? state.sum{} : T(0)}};", is_record,
                               of_exclusive_scan ? "" : " + g"),
          .store_total = "return {state.sum};"};
}

namespace ops {

constinit const Op sum{named("sum")};
constinit const Op prod{named("prod")};
constinit const Op min{named("min")};
constinit const Op max{named("max")};
constinit const Op minmax{named("minmax")};
constinit const Op bit_and{named("and")};
constinit const Op bit_or{named("or")};
constinit const Op bit_xor{named("xor")};
constinit const Op nansum{named("nansum")};
constinit const Op nanprod{named("nanprod")};
constinit const Op nanmin{named("nanmin")};
constinit const Op nanmax{named("nanmax")};
constinit const Op argmin{named("argmin")};
constinit const Op argmax{named("argmax")};
constinit const Op nanargmin{named("nanargmin")};
constinit const Op nanargmax{named("nanargmax")};
constinit const Op min_with_index{named("min_with_index")};
constinit const Op max_with_index{named("max_with_index")};
constinit const Op any{named("any")};
constinit const Op all{named("all")};
constinit const Op count_nonzero{named("count_nonzero")};
constinit const Op count{named("count")};
constinit const Op mean{named("mean")};
constinit const Op var{named("var")};
constinit const Op stddev{named("std")};
constinit const Op nanmean{named("nanmean")};
constinit const Op nanvar{named("nanvar")};
constinit const Op nanstd{named("nanstd")};
constinit const Op dot{named("dot")};
constinit const Op logsumexp{named("logsumexp")};
constinit const Op recurrence{named("recurrence")};

}  // namespace ops

constinit const Predicate predicates::nonzero{named("nonzero")};
constinit const Predicate predicates::masked{named("masked")};

Op parse_op(std::string_view name) {
  if (number_of(name) < kOperators) return Op(named(name));
  std::string known;
  for (const Listed& op : std::span(kBuiltIn).first(kOperators)) {
    known += fmt::format("{}{}", known.empty() ? "" : ", ", op.name);
  }
  runtime::fail(ErrorCode::kInvalidArgument, "unknown operator {}; the operators are {}",
                detail::quoted(name), known);
}

Predicate detail::parse_predicate(std::string_view name) {
  for (const Predicate& keep : {predicates::nonzero, predicates::masked}) {
    if (keep.name() == name) return keep;
  }
  runtime::fail(ErrorCode::kInvalidArgument,
                "unknown predicate {}; the predicates are nonzero and masked", quoted(name));
}

}  // namespace warpfold
