// Gradients where differences say nothing: at zeros, infinities and ties. And what they refuse.
#include <cmath>
#include <complex>

#include "tests/support/arrays.h"

namespace warpfold::test {
namespace {

// Of the sum of the outputs.
Array scan_gradient(const Op& op, const Values& values, DType type = f32) {
  const Shape shape{std::ssize(values)};
  Array x = array_of(type, values);
  Array y = blank(type, shape);
  Array ones = array_of(type, Values(values.size(), 1));
  Array dx = blank(type, shape);
  engine().scan(x.view(), y.view(), op);
  engine().scan_vjp({x.view(), y.view(), ones.view(), dx.view()}, op);
  return dx;
}

Array reduce_gradient(const Op& op, const Values& values, DType type = f32) {
  Array x = array_of(type, values);
  Array y = blank(type, {1});
  Array one = array_of(type, {1});
  Array dx = blank(type, {std::ssize(values)});
  engine().reduce(x.view(), y.view(), op);
  engine().reduce_vjp({x.view(), y.view(), one.view(), dx.view()}, op);
  return dx;
}

TEST_CASE("a product's gradient is right at zeros and infinities") {
  check_values(scan_gradient(ops::prod, {2, 0, 3, 4}), {1, 32, 0, 0});
  check_values(scan_gradient(ops::prod, {2, 0, 3, 0}), {1, 8, 0, 0});
  check_values(scan_gradient(ops::prod, {2, 0, 3, 4}, bf16), {1, 32, 0, 0});
  check_values(scan_gradient(ops::prod, {2, kInf, 3}), {kInf, 8, kInf});
  check_values(reduce_gradient(ops::prod, {2, 0, 3, 4}), {0, 24, 0, 0});
  check_values(reduce_gradient(ops::prod, {2, 0, 3, 0}), {0, 0, 0, 0});
  check_values(reduce_gradient(ops::prod, {2, kInf, 3}), {kInf, 6, kInf});
  Values overflowing(300, 2);
  overflowing[0] = overflowing[1] = 0;
  check_values(reduce_gradient(ops::prod, overflowing), Values(300, 0));
  // The product of the first two is beyond f16.
  check_values(reduce_gradient(ops::prod, {512, 512, 0x1p-4L, 0x1p-5L}, f16), {1, 1, 8192, 16384});
}

TEST_CASE("an infinite gradient is not lost on an output that only underflowed") {
  for (const Value first : {0x1p-100L, 0.0L}) {
    Array x = array_of(f32, {first, 0x1p-100L, 1});
    Array y = blank(f32, {3});
    Array g = array_of(f32, {0, 0, -kInf});
    Array dx = blank(f32, {3});
    engine().scan(x.view(), y.view(), ops::prod);
    engine().scan_vjp({x.view(), y.view(), g.view(), dx.view()}, ops::prod);
    CHECK(dx.values()[2] == (first == 0 ? 0 : -kInf));
  }
}

TEST_CASE("a prefix of -inf has a gradient of 0 under logsumexp") {
  check_values(scan_gradient(ops::logsumexp, {-kInf, -kInf, 5, -kInf}), {0, 0, 2, 0});
  check_values(scan_gradient(ops::logsumexp, {1, kInf, 5}), {1, 2, 0});
  check_values(scan_gradient(ops::logsumexp, {-1000, 1000, -1000}), {1, 2, 0});
  check_values(reduce_gradient(ops::logsumexp, {-kInf, -kInf}), {0, 0});
  check_values(reduce_gradient(ops::logsumexp, {-kInf, 3, kInf}), {0, 0, 1});
}

TEST_CASE("of ties a scan favours the latest, and a reduce none") {
  check_values(scan_gradient(ops::max, {1, 3, 2, 3, 0, NAN, 9}), {1, 2, 0, 2, 0, 2, 0});
  check_values(scan_gradient(ops::min, {kInf, 1, 1, 2}), {1, 1, 2, 0});
  check_values(reduce_gradient(ops::max, {3, 1, 3, 3, 3}), {0.25, 0, 0.25, 0.25, 0.25});
  check_values(reduce_gradient(ops::max, {-kInf, -kInf}), {0.5, 0.5});
  check_values(reduce_gradient(ops::min, {NAN, 1, NAN}), {0.5, 0, 0.5});
}

TEST_CASE("a recurrence gives either gradient alone, in one kernel") {
  Array a = array_of(f32, {2, 0, 3});
  Array h = array_of(f32, {11, 1, 4});  // from 5, with every b 1
  Array g = array_of(f32, {1, 1, 1});
  Array gradient = blank(f32, {3});
  Array d_init = blank(f32, {});
  const std::uint64_t launches = engine().stats().launches;
  engine().scan_vjp({{a.view(), unused}, {}, g.view(), {unused, gradient.view()}}, ops::recurrence);
  check_values(gradient, {1, 4, 1});
  engine().scan_vjp(
      {{a.view(), unused}, h.view(), g.view(), {gradient.view(), unused}, d_init.view()},
      ops::recurrence, {.init = 5});
  check_values(gradient, {5, 44, 1});
  check_values(d_init, {2});
  CHECK(engine().stats().launches == launches + 2);
}

TEST_CASE("a complex gradient is not conjugated") {
  using Complex = std::complex<double>;
  Buffer x = to_device(std::vector<Complex>{{0, 1}, {2, 3}});
  Buffer y = to_device(std::vector<Complex>{{0, 1}, {-3, 2}});
  Buffer g = to_device(std::vector<Complex>{{1, 0}, {0, 1}});
  Buffer dx = engine().allocate(x.size_bytes());
  const auto view = [](Buffer& buffer) { return view_of(buffer, complex128); };
  engine().scan_vjp({view(x), view(y), view(g), view(dx)}, ops::prod);
  CHECK((to_host<Complex>(dx) == std::vector<Complex>{{-2, 2}, {-1, 0}}));
}

TEST_CASE("with no items the seed takes the whole gradient of a reduce") {
  Array g = array_of(f32, {3, 4});
  Array d_init = blank(f32, {2});
  const View none(nullptr, f32, {2, 0});
  engine().reduce_vjp({none, {}, g.view(), none, d_init.view()}, ops::max,
                      {.over = axis(1), .init = 7});
  check_values(d_init, {3, 4});
}

TEST_CASE("a gradient works in the scratch that it asked for, and reserves none") {
  const Engine fresh({.device = device()});
  Array x = array_of(f64, {1, 2, 6, 5, 7}, fresh);
  Array offsets = array_of(i32, {0, 3, 5}, fresh);
  Array g = array_of(f64, {3, 1}, fresh);
  Array dx = blank(f64, {5}, fresh);
  const GradientArrays arrays{x.view(), {}, g.view(), dx.view()};
  ReduceOptions options{.over = segments(offsets.view()), .scratch = Scratch{}};
  const std::size_t bytes = fresh.prepare_reduce_vjp(arrays, ops::var, options);
  const std::uint64_t misses = fresh.stats().misses + fresh.stats().disk_hits;
  Buffer scratch = to_device(std::vector<char>(bytes, '\xff'), fresh);
  options.scratch = {scratch.data(), bytes - 1};
  check_error([&] { fresh.reduce_vjp(arrays, ops::var, options); }, ErrorCode::kInvalidArgument,
              "reduce_vjp: scratch has");
  CHECK(fresh.stats().launches == 0);
  options.scratch = {scratch.data(), bytes};
  fresh.reduce_vjp(arrays, ops::var, options);
  check_values(dx, {-4, -2, 6, -1, 1});
  CHECK(fresh.stats().scratch_allocations == 0);
  CHECK(fresh.stats().misses + fresh.stats().disk_hits == misses);
}

TEST_CASE("a wrong gradient call is refused by the name of its array") {
  Array arrays = blank(f32, {16});
  auto* items = static_cast<float*>(const_cast<void*>(arrays.view().data()));
  const View x(items, f32, {4});
  const View y(items + 4, f32, {4});
  const View g(items + 8, f32, {4});
  const View dx(items + 12, f32, {4});
  const auto refused = [](const GradientArrays& given, const Op& op, std::string_view text,
                          const ScanOptions& options = {}) {
    check_error([&] { engine().scan_vjp(given, op, options); }, ErrorCode::kInvalidArgument, text);
  };
  check_error(
      [&] {
        engine().scan_vjp({x, y, g, dx}, ops::mean);
      },
      ErrorCode::kUnsupported, "scan_vjp: operator 'mean' has no gradient");
  const Op named_sum({.name = "sum", .state = {{"x"}}, .identity = "{0}", .combine = "return l;"});
  check_error(
      [&] {
        engine().scan_vjp({x, y, g, dx}, named_sum);
      },
      ErrorCode::kUnsupported, "has no gradient");
  refused({x, {}, g, dx}, ops::prod, "reads outputs, which is missing");
  refused({x, y, {}, dx}, ops::prod, "output_gradients is missing");
  refused({x, y, g, unused}, ops::prod, "input_gradients has no array");
  refused({x, y, g, dx}, ops::recurrence, "inputs has 1 views, but operator 'recurrence' needs 2");
  refused({x, y, g, g}, ops::prod, ") overlaps output_gradients");
  refused({x, y, {items, f32, {3}}, dx}, ops::sum, "output_gradients has shape (3,)");
  refused({{items, i32, {4}}, y, g, dx}, ops::max, "inputs is i32");
  refused({x, {items + 4, f16, {4}}, g, dx}, ops::max, "too narrow");
  refused({x, y, g, {static_cast<const float*>(items + 12), f32, {4}}}, ops::sum,
          "input_gradients is read-only");
  refused({{}, {}, g, dx, {items, f32, {}}}, ops::sum, "`init` is not");
  refused({{}, {}, g, dx}, ops::sum, "scan_vjp: axis 2 is out of range", {.over = axis(2)});
  refused({{}, {}, g, dx}, ops::sum, "`total` has no gradient", {.total = {items, f32, {}}});
}

}  // namespace
}  // namespace warpfold::test
