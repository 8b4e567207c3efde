// The operators that only PyTorch's conventions call for.
#include "engine/op/built_in.h"
#include "engine/op/names.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

// Of equal items and of NaNs PyTorch gives the last, where `argmax` gives the first.
OpSource latest_record(const char* name, const char* limit, const char* beats) {
  return {.name = name,
          .state = {{"value"}, {"at", i64}},
          .identity = fmt::format("{{{}<T>(), -1}}", limit),
          .combine = fmt::format(
              "const bool wins = (r.at >= 0) & (is_nan(r.value) | (r.value {} l.value));\n"
              "return {{wins ? r.value : l.value, wins ? r.at : l.at}};",
              beats),
          .inputs = {{"x"}},
          .load = "return {x, index};",
          .domain = Domain::kReal,
          .exact = true};
}

OpSource complex_logsumexp() {
  return {.name = "complex logsumexp",
          .state = {{"z"}},
          .identity = "{T(lowest<decltype(T::re)>())}",
          .combine = R"(
using Real = decltype(T::re);
if (is_nan(l.z) || is_nan(r.z)) return {T(l.z.re + l.z.im + r.z.re + r.z.im) * T(1, 1)};
const T high = l.z.re > r.z.re ? l.z : r.z;
const T low = l.z.re > r.z.re ? r.z : l.z;
if (low.re == lowest<Real>()) return {high};
const Real scale = low.re == high.re ? Real(1) : exp(low.re - high.re);
const Real re = scale * cos(low.im - high.im);
const Real im = scale * sin(low.im - high.im);
const Real length = scale < Real(0.5) ? log1p(re * (2 + re) + im * im) / 2 : log(hypot(1 + re, im));
return {high + T(length, atan2(im, 1 + re))};)"};
}

// A scan that hands each item its segment's seed, the sum of g * y.
OpSource softmax_gradient() {
  return {.name = "softmax gradient",
          .state = {{"sum"}},
          .identity = "{-T(0)}",
          .combine = "return {l.sum + r.sum};",
          .inputs = {{"g"}, {"y"}},
          .load = "return {-T(0)};",
          .outputs = {{"dx"}},
          .store = "return {y * (g - state.sum)};",
          .domain = Domain::kFloat,
          .exact = true};
}

}  // namespace

Op pytorch_op(std::string_view name) {
  for (const OpSource& source :
       {latest_record("cummax", "lowest", ">="), latest_record("cummin", "highest", "<="),
        record_gradient("cummax and cummin gradient", {{"g"}, {"at", i64}}, "at == index", false),
        complex_logsumexp(), softmax_gradient()}) {
    if (source.name == name) return Op(source);
  }
  runtime::fail(ErrorCode::kInvalidArgument, "unknown operator {}", quoted(name));
}

}  // namespace warpfold::detail
