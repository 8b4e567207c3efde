// The gradient of a product or a recurrence is right wherever it fits its type, even if the outputs
// that it is made from, or the flows that meet them, do not.
#include <complex>

#include "tests/results/rows.h"

namespace warpfold::test {
namespace {

struct Job {
  Values a;
  Values b;  // none for a product
  Values g;
  DType type = f32;
  bool exclusive = false;
  bool reverse = false;
  Value first = 1;
};

// A serial loop's, and the same on absolute values.
struct Slopes {
  Values da;
  Values db;
};

Slopes exact_slopes(const Rows& rows, const Job& job, bool absolute) {
  const auto at = [&](const Values& items, std::size_t i) {
    return items.empty() ? 0 : absolute ? std::abs(items[i]) : items[i];
  };
  Slopes slopes{Values(rows.size()), Values(rows.size())};
  rows.for_each(job.reverse, [&](std::size_t /*row*/, const Places& places) {
    Value h = job.first;
    for (const std::size_t i : places) {
      slopes.da[i] = h;
      h = at(job.a, i) * h + at(job.b, i);
    }
    Value flow = 0;
    for (const std::size_t i : Places(places.rbegin(), places.rend())) {
      if (!job.exclusive) flow += at(job.g, i);
      slopes.da[i] *= slopes.db[i] = flow;
      flow = flow * at(job.a, i) + (job.exclusive ? at(job.g, i) : 0);
    }
  });
  return slopes;
}

void require_right(const Values& got, const Values& exact, const Values& scale, DType type,
                   const std::string& what) {
  const Value tolerance = type == f32 ? 1e-5 : type == bf16 ? 0x1p-5L : 0x1p-8L;
  const Value least_normal = type == f16 ? 0x1p-14L : 0x1p-126L;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Value error = tolerance * scale[i] + least_normal;
    const bool may_overflow = !std::isfinite(cast(scale[i] + error, f64, type));
    if (std::isinf(got[i]) ? may_overflow : std::abs(got[i] - exact[i]) <= error) continue;
    throw std::runtime_error(
        fmt::format("{}: {} at {} should be {}", what, double(got[i]), i, double(exact[i])));
  }
}

void check_slopes(const Cutting& cut, const Job& job) {
  const Rows rows(cut);
  const bool is_product = job.b.empty();
  Array a = rows.array(job.a, job.type);
  Array b = rows.array(is_product ? job.a : job.b, job.type);
  Array g = rows.array(job.g, job.type);
  const auto made = [&] { return blank(job.type, cut.shape, rows.engine()); };
  Array y = made();
  Array da = made();
  Array db = made();
  const Op& op = is_product ? ops::prod : ops::recurrence;
  const Views inputs = is_product ? Views{a.view()} : Views{a.view(), b.view()};
  const ScanOptions options{.over = rows.over(),
                            .exclusive = job.exclusive,
                            .reverse = job.reverse,
                            .init = static_cast<double>(job.first)};
  rows.engine().scan(inputs, y.view(), op, options);
  rows.engine().scan_vjp(
      {inputs, y.view(), g.view(), is_product ? Views{da.view()} : Views{da.view(), db.view()}}, op,
      options);
  const Slopes exact = exact_slopes(rows, job, false);
  const Slopes scale = exact_slopes(rows, job, true);
  require_right(da.values(), exact.da, scale.da, job.type, cut.name + ", da");
  if (!is_product) require_right(db.values(), exact.db, scale.db, job.type, cut.name + ", db");
}

// One in `rarity` is not 0. It has about the size that makes up for the product of the gates, or
// with a `power` of 1 the size of that product.
Values sparse_terms(const Rows& rows, const Job& job, int power, int rarity, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Values terms(rows.size());
  rows.for_each(job.reverse, [&](std::size_t /*row*/, const Places& places) {
    int exponent = 0;
    for (const std::size_t i : places) {
      exponent += std::ilogb(job.a[i]);
      const int size = power * exponent + static_cast<int>(random() % 160) - 120;
      if (random() % rarity == 0 && size >= -126 && size <= 126) terms[i] = std::ldexp(3.0L, size);
    }
  });
  return terms;
}

TEST_CASE("a gradient is right wherever it fits, however far the states have strayed") {
  for_each_cut([](const Cutting& cut, bool reverse, std::uint64_t seed) {
    const Rows rows(cut);
    Job job{.a = wandering_factors(rows, reverse, seed),
            .b = {},
            .g = {},
            .exclusive = seed % 5 == 2,
            .reverse = reverse};
    if (seed % 3 != 0) job.b = sparse_terms(rows, job, 1, 50, seed);
    for (const int rarity : {1, 40}) {
      job.g = sparse_terms(rows, job, -1, rarity, seed + 1);
      check_slopes(cut, job);
    }
  });
}

// The row falls by 2^`depth`, stays there, and comes back. Only its last output has a gradient.
Job there_and_back(DType type, int step, int depth, std::size_t stay) {
  Job job{.a = Values(depth / std::abs(step), std::ldexp(1.0L, -step)), .b = {}, .g = {}};
  job.type = type;
  job.a.resize(job.a.size() + stay, 1);
  job.a.resize(job.a.size() + depth / std::abs(step), std::ldexp(1.0L, step));
  job.g.resize(job.a.size() - 1);
  job.g.push_back(3);
  return job;
}

TEST_CASE("so it is in 16 bits, down or up") {
  const std::array types{bf16, f16, f32};
  in_parallel(types.size(), [&](std::size_t index) {
    for (const int step : {12, -12}) {
      Job job = there_and_back(types[index], step, 12'000, 500);
      const Cutting cut{"there and back", {std::ssize(job.a)}, {}, Tiles::kUsual};
      check_slopes(cut, job);
      job.b.resize(job.a.size());
      check_slopes(cut, job);
    }
  });
}

TEST_CASE("a small run of a stage on standby, with more blocks than it launches") {
  const Job job = there_and_back(f32, 100, 300, 700'000);
  check_slopes({"many tiles", {std::ssize(job.a)}}, job);
}

TEST_CASE("a flow that underflows still meets a large state, and a term that does a large gate") {
  const auto check = [](const Job& job) {
    check_slopes({"a few items", {std::ssize(job.a)}, {}, Tiles::kUsual}, job);
  };
  check({.a = {1, 0x1p-90L, 0x1p-90L, 1}, .b = {}, .g = {0, 0, 0, 1}, .first = 0x1p100L});
  check({.a = {0x1p100L, 1, 0x1p-100L}, .b = {}, .g = {0, 0, 0x1p-100L}});
  check({.a = {0x1p-100L, 1, 0x1p100L}, .b = {}, .g = {0, 0, 0x1p100L}});
  check({.a = {1, 1, 1}, .b = {}, .g = {0, 0x1p127L, 0x1p127L}, .first = 0x1p-10L});
  // The terms overflow the state.
  check({.a = Values(4, 1), .b = Values(4, 0x1p15L), .g = Values(4, 0x1p-10L), .type = f16});
}

TEST_CASE("a gate that every step shares gets the sum of such gradients") {
  constexpr std::int64_t kSteps = 200;
  constexpr std::int64_t kLanes = 32;
  Array a = matrix(f32, {1, kLanes}, Values(kLanes, 2));
  Array b = matrix(f32, {kSteps, kLanes}, Values(kSteps * kLanes, 0));
  Values last((kSteps - 1) * kLanes);
  last.resize(kSteps * kLanes, 0x1p-120L);
  Array g = matrix(f32, {kSteps, kLanes}, last);
  Array y = blank(f32, {kSteps, kLanes});
  Array da = blank(f32, {1, kLanes});
  // Only from the larger seed do the states overflow.
  for (const double first : {0x1p-80, 0x1p-20}) {
    const ScanOptions options{.over = axis(0), .init = first};
    engine().scan({a.view(), b.view()}, y.view(), ops::recurrence, options);
    engine().scan_vjp({{a.view(), b.view()}, y.view(), g.view(), {da.view(), unused}},
                      ops::recurrence, options);
    check_values(da, Values(kLanes, kSteps * std::ldexp(Value{first}, kSteps - 1 - 120)));
  }
}

TEST_CASE("its stages keep within the scratch that they asked for") {
  constexpr std::int64_t kSteps = 40'000;
  constexpr std::int64_t kLanes = 16;
  Values terms(2 * kLanes, 0x1p127L);
  terms.resize(kSteps * kLanes);
  Values last((kSteps - 1) * kLanes);
  last.resize(kSteps * kLanes, 0x1p-100L);
  Array a = matrix(f32, {1, kLanes}, Values(kLanes, 1));
  Array b = matrix(f32, {kSteps, kLanes}, terms);
  Array g = matrix(f32, {kSteps, kLanes}, last);
  Array y = blank(f32, {kSteps, kLanes});
  Array da = blank(f32, {1, kLanes});
  ScanOptions options{.over = axis(0)};
  const GradientArrays arrays{{a.view(), b.view()}, y.view(), g.view(), {da.view(), unused}};
  engine().scan(arrays.inputs, y.view(), ops::recurrence, options);
  Buffer scratch = engine().allocate(engine().prepare_scan_vjp(arrays, ops::recurrence, options));
  options.scratch = {scratch.data(), scratch.size_bytes()};
  engine().scan_vjp(arrays, ops::recurrence, options);
  check_values(da, Values(kLanes, (2 * kSteps - 3) * 0x1p27L));
}

TEST_CASE("terms that are too small for f16 still add up") {
  constexpr std::int64_t kSteps = 1024;
  constexpr std::int64_t kLanes = 16;
  // Every other state is a quarter of the least f16, and is stored as 0.
  Values terms(kSteps * kLanes);
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = i / kLanes % 2 == 0 ? 0x1p-24L : 0;
  Array a = matrix(f16, {1, kLanes}, Values(kLanes, 0.25));
  Array b = matrix(f16, {kSteps, kLanes}, terms);
  Array g = matrix(f16, {kSteps, kLanes}, Values(terms.size(), 75));
  Array y = blank(f16, {kSteps, kLanes});
  Array da = blank(f16, {1, kLanes});
  engine().scan({a.view(), b.view()}, y.view(), ops::recurrence, {axis(0)});
  engine().scan_vjp({{a.view(), b.view()}, y.view(), g.view(), {da.view(), unused}},
                    ops::recurrence, {axis(0)});
  // The flow is 100, and the states are 16/15 and 4/15 of the least f16 in turn.
  const Value exact = 100 * 0x1p-24L * kSteps * 2 / 3;
  for (const Value found : da.values()) CHECK(std::abs(found / exact - 1) < 0.005);
}

TEST_CASE("a complex product's gradient has the same range") {
  using Complex = std::complex<float>;
  const std::vector<Complex> factors{{0, 0x1p-100F}, {0x1p-100F, 0}, {1, 1}, {0x1p100F, 0}};
  Buffer x = to_device(factors);
  Buffer g = to_device(std::vector<Complex>{0, 0, 0, 1});
  Buffer y = engine().allocate(x.size_bytes());
  Buffer dx = engine().allocate(x.size_bytes());
  const auto view = [](Buffer& buffer) { return view_of(buffer, complex64); };
  engine().scan(view(x), view(y), ops::prod);
  engine().scan_vjp({view(x), view(y), view(g), view(dx)}, ops::prod);
  CHECK((to_host<Complex>(dx) == std::vector<Complex>{{1, 1}, {-1, 1}, {0, 0x1p-100F}, 0}));
}

}  // namespace
}  // namespace warpfold::test
