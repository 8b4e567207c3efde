// No grouping overflows or underflows, no infinity is lost, and what fits its type is not spoiled.
#include <complex>

#include "tests/results/rows.h"
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

void require_near(Value got, Value exact, Value scale, const std::string& what, std::size_t at) {
  const Value rounded = cast(exact, f64, f32);
  const bool is_right = std::isfinite(rounded) ? std::abs(got - exact) <= 1e-5 * scale + 0x1p-145L
                                               : !std::isfinite(got);
  if (!is_right) {
    throw std::runtime_error(
        fmt::format("{}: {} at {} should be {}", what, double(got), at, double(exact)));
  }
}

TEST_CASE("a product is exact wherever it fits, however far it has strayed") {
  for_each_cut([](const Cutting& cut, bool reverse, std::uint64_t seed) {
    const Rows rows(cut);
    Values x = wandering_factors(rows, reverse, seed);
    x[x.size() / 7] = 0;
    Values totals;
    const Values y = rows.scan({x}, ops::prod, f32, f32, {.reverse = reverse}, &totals);
    const Values reduced = rows.has_flags() ? Values{} : rows.reduce({x}, ops::prod, f32, f32);
    rows.for_each(reverse, [&](std::size_t row, const Places& places) {
      Value exact = 1;
      for (const std::size_t i : places) require_near(y[i], exact *= x[i], 0, cut.name, i);
      if (rows.has_flags()) return;
      require_near(totals[row], exact, 0, cut.name + ", a total", row);
      require_near(reduced[row], exact, 0, cut.name + ", a reduce", row);
    });
  });
}

TEST_CASE("so is a recurrence, and only a gate of 0 clears an infinity") {
  for_each_cut([](const Cutting& cut, bool reverse, std::uint64_t seed) {
    const Rows rows(cut);
    std::mt19937_64 random(seed);
    Values a = wandering_factors(rows, reverse, seed);
    Values b(a.size());
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (random() % 40 == 0)
        b[i] = std::ldexp(random() % 7 + 1.0L, -static_cast<int>(random() % 99));
      if (random() % 3000 == 0) (random() % 2 == 0 ? a : b)[i] = random() % 2 == 0 ? kInf : -kInf;
      if (random() % 700 == 0) a[i] = 0;
    }
    const Values h = rows.scan({a, b}, ops::recurrence, f32, f32, {.reverse = reverse, .init = 3});
    rows.for_each(reverse, [&](std::size_t /*row*/, const Places& places) {
      Value exact = 3;
      Value scale = 3;
      for (const std::size_t i : places) {
        exact = a[i] == 0 ? b[i] : a[i] * exact + b[i];
        scale = a[i] == 0 ? std::abs(b[i]) : std::abs(a[i]) * scale + std::abs(b[i]);
        // Where terms that cancel are too large for the type, anything may come of it.
        if (std::isfinite(exact) && std::abs(exact) < 1e-4 * scale) continue;
        require_near(h[i], exact, scale, cut.name, i);
      }
    });
  });
}

Values repeated(const Values& items, std::size_t times, Values all = {}) {
  while (times-- != 0) all.insert(all.end(), items.begin(), items.end());
  return all;
}

Rows flat(std::size_t size) {
  return Rows({"flat", {static_cast<std::int64_t>(size)}, {}, Tiles::kUsual});
}

TEST_CASE("the products and recurrences that regrouping once spoiled") {
  const Values after_zero = repeated({2}, 999, {0});
  CHECK((flat(1000).scan({after_zero}, ops::prod, f32, f32) == Values(1000, 0)));
  CHECK(flat(1000).reduce({after_zero}, ops::prod, f32, f32)[0] == 0);
  for (const std::size_t ones : {1, 3}) {
    const Values x = repeated({1e-30F, 1e30F, 1e30F, 1e-30F}, 50, Values(ones, 1));
    CHECK(std::abs(flat(x.size()).reduce({x}, ops::prod, f32, f32)[0] - 1) < 1e-5);
  }
  const Values gates = repeated({2}, 200, Values(200, 0.5));
  CHECK(flat(400).scan({gates, Values(400)}, ops::recurrence, f32, f32, {.init = 0x1p100}).back() ==
        0x1p100L);
  const Values lost =
      flat(1000).scan({Values(1000, 0.5), repeated({1}, 999, {kInf})}, ops::recurrence, f32, f32);
  CHECK((lost == Values(1000, kInf)));
}

TEST_CASE("gates of at most 1 still bring back a state that has overflowed") {
  const Value most = 0x1p128L - 0x1p105L;
  const auto last = [](const Values& terms, Value first) {
    const Values gates(terms.size(), 1);
    return flat(terms.size())
        .scan({gates, terms}, ops::recurrence, f32, f32, {.init = static_cast<double>(first)})
        .back();
  };
  CHECK(last(repeated({0x1p106, -0x1p106}, 5000), most) == most);
  CHECK(last(repeated({0x1p126, -0x1p126}, 5000), 0x1.8p127) == 0x1.8p127);
}

TEST_CASE(
    "gates that fall fast, slowly, to 0 or not at all leave a state that can be brought back") {
  for_each_cut([](const Cutting& cut, bool reverse, std::uint64_t seed) {
    const Rows rows(cut);
    std::mt19937_64 random(seed);
    Values a(rows.size());
    Values b(a.size());
    rows.for_each(reverse, [&](std::size_t /*row*/, const Places& places) {
      Value gain = 1;
      Value gate = 1;
      bool has_terms = false;
      for (const std::size_t i : places) {
        if (random() % 60 == 0) {
          gate = std::array{1.0L, 0.5L, 0x1p-9L, 0x1p-40L, 1 + 0x1p-6L}.at(random() % 5);
          has_terms = random() % 4 == 0;
        }
        const bool rises = gain < 0x1p-500L || (gate == 1 && gain < 0x1p-60L);
        a[i] = rises ? 0x1p60L : random() % 2000 == 0 ? 0 : gate;
        b[i] = has_terms && random() % 9 == 0 ? cast(gain, f64, f32) : 0;
        gain = a[i] == 0 ? 1 : gain * a[i];
      }
    });
    const Values h = rows.scan({a, b}, ops::recurrence, f32, f32, {.reverse = reverse, .init = 3});
    rows.for_each(reverse, [&](std::size_t /*row*/, const Places& places) {
      Value exact = 3;
      for (const std::size_t i : places) {
        exact = a[i] * exact + b[i];
        require_near(h[i], exact, 10 * exact, cut.name, i);  // equal gates round alike
      }
    });
  });
}

TEST_CASE("a recurrence keeps its range by chunks, where a term is the same at every step") {
  const Rows rows({"chunks", {300, 40}, 0, Tiles::kUsual});
  for (const bool reverse : {false, true}) {
    const Values a = wandering_factors(rows, reverse, 1);
    Array gates = rows.array(a, f32);
    Array term = array_of(f32, {0});
    Array h = rows.array(a, f32);
    engine().scan({gates.view(), term.view()}, h.view(), ops::recurrence,
                  {.over = axis(0), .reverse = reverse, .init = 3});
    const Values found = h.values();
    CHECK_NOTHROW(rows.for_each(reverse, [&](std::size_t /*row*/, const Places& places) {
      Value exact = 3;
      for (const std::size_t i : places) require_near(found[i], exact *= a[i], 0, "chunks", i);
    }));
  }
}

TEST_CASE("a NaN outlasts a gate of 0, and an infinite gate is not lost on a state of 0") {
  const auto states = [](const Values& a, const Values& b) {
    return flat(a.size()).scan({a, b}, ops::recurrence, f32, f32);
  };
  CHECK(std::isnan(states(repeated({0}, 999, {1}), repeated({1}, 999, {NAN})).back()));
  CHECK(std::isnan(states(repeated({0}, 999, {NAN}), Values(1000, 1)).back()));
  CHECK(!std::isfinite(states(repeated({0.5}, 999, {kInf}), Values(1000, 1)).back()));
  CHECK(states(repeated({0.5}, 998, {1, kInf}), Values(1000, 1)).back() == kInf);
}

template <class Real>
void check_complex_range(DType type, int far) {
  using Complex = std::complex<Real>;
  const auto last_of = [&](const Op& op, const std::vector<std::vector<Complex>>& inputs) {
    std::list<Buffer> buffers;
    Views views;
    for (const auto& items : inputs)
      views.push_back(view_of(buffers.emplace_back(to_device(items)), type));
    engine().scan(views, views[0], op);
    return to_host<Complex>(buffers.front());
  };
  const auto is_finite = [](Complex z) { return std::isfinite(std::abs(z)); };
  const Real large = std::ldexp(Real(1), far);
  std::vector<Complex> gates(1000, {0, 1 / large});
  gates.insert(gates.end(), 1000, {0, large});
  CHECK(last_of(ops::prod, {gates}).back() == Complex(1));
  std::vector<Complex> terms(gates.size());
  terms[0] = 1 / large;
  CHECK(last_of(ops::recurrence, {gates, terms}).back() == Complex(0, -1));
  terms.assign(3, 1);
  terms[0] = INFINITY;
  CHECK(std::ranges::none_of(last_of(ops::recurrence, {std::vector<Complex>(3, 0.5), terms}),
                             is_finite));
}

TEST_CASE("complex numbers have the same range") {
  check_complex_range<float>(complex64, 100);
  check_complex_range<double>(complex128, 900);
}

TEST_CASE("var is within 1e-5 whatever the mean, and neither it nor a mean overflows inside") {
  for_each_cut([](const Cutting& cut, bool /*reverse*/, std::uint64_t seed) {
    const Rows rows(cut);
    if (rows.has_flags()) return;
    std::mt19937_64 random(seed);
    std::normal_distribution<double> normal;
    const std::vector<std::function<double(std::size_t)>> kinds{
        [&](std::size_t) { return 1e6 + normal(random); },
        [&](std::size_t i) { return i % 2 == 0 ? 1e18 : -1e18; },
        [&](std::size_t i) { return i % 1000 == 0 ? 1e7 : 0.1; },
        [&](std::size_t i) { return i % 977 == 0 ? 5e19 : normal(random); },
        [&](std::size_t) { return 3e38; }};
    for (const auto& kind : kinds) {
      Values x(rows.size());
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = cast(kind(i), f64, f32);
      const Values means = rows.reduce({x}, ops::mean, f32, f32);
      const Values variances = rows.reduce({x}, ops::var, f32, f32);
      rows.for_each(false, [&](std::size_t row, const Places& places) {
        if (places.empty()) return;
        Value mean = 0;
        Value size = 0;
        Value squares = 0;
        for (const std::size_t i : places) mean += x[i];
        mean /= places.size();
        for (const std::size_t i : places) {
          size += std::abs(x[i]) / places.size();
          squares += (x[i] - mean) * (x[i] - mean) / places.size();
        }
        require_near(means[row], mean, size, cut.name + ", a mean", row);
        require_near(variances[row], squares, squares, cut.name + ", a variance", row);
      });
    }
  });
  const Values large = repeated({2'000'000'001, 2'000'000'003}, 50);
  CHECK(flat(100).reduce({large}, ops::var, i32, f32)[0] == 1);
}

Values gradient_of(const Op& op, const Values& items, DType type, bool scans) {
  const Rows rows = flat(items.size());
  Array x = rows.array(items, type);
  Array y = scans ? rows.array(items, type) : rows.array_for_rows(type);
  Array g = scans ? rows.array(items, type) : rows.array_for_rows(type);
  Array dx = rows.array(items, type);
  g.assign(Values(scans ? items.size() : 1, 1));
  const GradientArrays arrays{x.view(), y.view(), g.view(), dx.view()};
  if (scans) {
    engine().scan(x.view(), y.view(), op);
    engine().scan_vjp(arrays, op);
  } else {
    engine().reduce(x.view(), y.view(), op);
    engine().reduce_vjp(arrays, op);
  }
  return dx.values();
}

TEST_CASE("a gradient loses no digits to a rounded output, nor its range to the grouping") {
  CHECK(gradient_of(ops::logsumexp, {300, 300}, bf16, true) == Values{1.5, 0.5});
  CHECK(gradient_of(ops::logsumexp, {1e9, 1e9}, f32, true) == Values{1.5, 0.5});
  CHECK(gradient_of(ops::logsumexp, {300, 300}, bf16, false) == Values{0.5, 0.5});
  CHECK(gradient_of(ops::var, {0x1p24, 0x1p24 - 1}, f32, false) == Values{0.5, -0.5});
  CHECK(gradient_of(ops::prod, {0x1p100, 0x1p100, 1, 0x1p-100, 0x1p-100}, f32, false) ==
        Values{0x1p-100, 0x1p-100, 1, 0x1p100, 0x1p100});
  CHECK(gradient_of(ops::prod, {0x1p-100, 1, 0x1p100, 0x1p100}, f32, true) ==
        Values{kInf, 0x1p100, 1, 1});
  CHECK(gradient_of(ops::prod, {0x1p-13, 0x1p-13, 0x1p13, 0x1p13}, f16, true)[2] == 0x1p-13);
}

}  // namespace
}  // namespace warpfold::test
