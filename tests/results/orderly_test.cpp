// Float prefix sums and products are as orderly as serial ones, in every partition and direction.
#include <numeric>

#include "tests/results/rows.h"

namespace warpfold::test {
namespace {

// A third are neutral, so that some fall on each side of every boundary of the grouping.
Values awkward_items(std::size_t size, bool multiplies, DType type, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> unit;
  Values items(size);
  for (Value& item : items) {
    const double small = std::ldexp(unit(random), -static_cast<int>(random() % 20));
    // A few negative terms must not disturb the others.
    const double term = random() % 50 == 0 ? -small : small;
    item = random() % 3 == 0 ? (multiplies ? 1 : 0) : (multiplies ? 1 - small / 64 : term);
    item = cast(item, f64, type);
  }
  return items;
}

struct Orderly {
  Cutting cut;
  bool multiplies = false;
  bool reverse = false;
  DType input = f32;
  DType output = f32;
};

void check_orderly(const Orderly& test, std::uint64_t seed) {
  const Rows rows(test.cut);
  const Op& op = test.multiplies ? ops::prod : ops::sum;
  const Value neutral = test.multiplies ? 1 : 0;
  const Values x = awkward_items(rows.size(), test.multiplies, test.input, seed);
  const auto scan = [&](ScanOptions options, Values* totals = nullptr) {
    options.reverse = test.reverse;
    return rows.scan({x}, op, test.input, test.output, options, totals);
  };
  Values totals;
  const Values y = scan({}, &totals);
  const Values exclusive = scan({.exclusive = true});
  const Value init = test.multiplies ? 0.75 : 1000.125;
  const Values seeded = scan({.init = static_cast<double>(init)});

  rows.for_each(test.reverse, [&](std::size_t row, const Places& places) {
    Value previous = neutral;
    Value exact = neutral;
    Value scale = 0;
    for (const std::size_t i : places) {
      const auto require = [&](bool holds, const char* what) {
        if (holds) return;
        throw std::runtime_error(fmt::format("{}: {} at item {}", test.cut.name, what, i));
      };
      const bool rises = test.multiplies ? false : x[i] > 0;
      require(x[i] == neutral ? y[i] == previous : (rises ? y[i] >= previous : y[i] <= previous),
              "a step the wrong way");
      require(exclusive[i] == previous, "the exclusive scan is not the inclusive one shifted");
      require(seeded[i] == cast(test.multiplies ? init * y[i] : init + y[i], f64, test.output),
              "the seed is not applied last");
      exact = test.multiplies ? exact * x[i] : exact + x[i];
      scale = test.multiplies ? 100 * exact : scale + std::abs(x[i]);
      require(std::abs(y[i] - exact) <= 1e-6 * scale, "a result far from the exact one");
      previous = y[i];
    }
    if (!totals.empty() && totals[row] != previous) {
      throw std::runtime_error(test.cut.name + ": a total is not the last result");
    }
  });
}

TEST_CASE("sums never step the wrong way, and products of fractions never step up") {
  std::vector<Orderly> tests;
  for (const Cutting& cut : every_cut()) {
    tests.push_back({cut, false, tests.size() % 4 == 0});
    tests.push_back({cut, true, !tests.back().reverse});
  }
  // Results that are wider than the items are staged in rounds.
  tests.push_back({{"rounds", {150'001}, {}, Tiles::kUsual}, false, true, bf16, f32});
  tests.push_back({{"rounds", {150'001}, {}, Tiles::kUsual}, false, false, f16, f32});
  tests.push_back({{"four levels of columns", {2, 70'000, 3}, 1}});
  in_parallel(tests.size(), [&](std::size_t index) { check_orderly(tests[index], index); });
}

TEST_CASE("nansum and dot are as orderly as sum") {
  const Rows rows({"flat", {70'001}});
  const Values x = awkward_items(rows.size(), false, f32, 1);
  const Values sums = rows.scan({x}, ops::sum, f32, f32);
  CHECK((rows.scan({x}, ops::nansum, f32, f32) == sums));
  const Values dots = rows.scan({x, x}, ops::dot, f32, f32);
  CHECK(std::ranges::is_sorted(dots));
}

}  // namespace
}  // namespace warpfold::test
