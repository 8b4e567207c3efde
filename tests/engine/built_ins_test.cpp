// The built-in operators beyond the plain ones, with the right values written out.
#include <cmath>
#include <complex>

#include "tests/support/arrays.h"
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

constexpr std::size_t kLong = 3 * 10'752 + 1;  // several tiles of 4-byte items

// The result for each row of `length` items.
Array reduced(const Op& op, DType type, const Values& input, DType output, std::size_t length,
              ReduceOptions options = {}) {
  Array x = array_of(type, input);
  Array y = blank(output, {static_cast<std::int64_t>(input.size() / length)});
  options.over = blocks(length);
  engine().reduce(x.view(), y.view(), op, options);
  return y;
}

Array scanned(const Op& op, DType type, const Values& input, const ScanOptions& options = {}) {
  Array x = array_of(type, input);
  engine().scan(x.view(), x.view(), op, options);
  return x;
}

Array of_nothing(const Op& op, DType type, DType output) {
  Array y = blank(output, {});
  engine().reduce({nullptr, type, {0}}, y.view(), op);
  return y;
}

TEST_CASE("argmin and argmax give the first occurrence, and NaN wins") {
  const Values rows{1, 9, 4, 9, 1, NAN, 9, NAN, -kInf, -kInf, -kInf, -kInf, kInf, kInf, -0.0L, 0};
  check_values(reduced(ops::argmax, f32, rows, i64, 4), {1, 1, 0, 0});
  check_values(reduced(ops::argmin, f32, rows, i32, 4), {0, 1, 0, 2});
  Values equal(1'000'000, 0);
  check_values(reduced(ops::argmax, u8, equal, i64, equal.size()), {0});
  equal[777'777] = equal[888'888] = 1;
  check_values(reduced(ops::argmax, u8, equal, i64, equal.size()), {777'777});
}

TEST_CASE("an index of nothing, or one that its type cannot hold, is an error") {
  check_error([] { of_nothing(ops::argmax, f32, i64); }, ErrorCode::kInvalidArgument,
              "reduce: operator 'argmax' has no result for no items");
  check_error([] { reduced(ops::argmin, f32, Values(257), u8, 257); }, ErrorCode::kInvalidArgument,
              "output is u8, but must be an integer type that holds 256");
  check_error([] { reduced(ops::argmin, f32, {1}, f32, 1); }, ErrorCode::kInvalidArgument,
              "output is f32");
}

TEST_CASE("running extremes with their indices, and both extremes at once") {
  Array x = array_of(f32, {3, 5, 1, 1, NAN, 0});
  Array values = blank(f32, {6});
  Array indices = blank(i64, {6});
  engine().scan(x.view(), {values.view(), indices.view()}, ops::min_with_index);
  check_values(values, {3, 3, 1, 1, NAN, NAN});
  check_values(indices, {0, 0, 2, 2, 4, 4});

  // The value's type does not sway the comparison, and a seed may have any index.
  Array close = array_of(f32, {1.75, 1.25});
  Array whole = blank(i32, {2});
  Array places = blank(i64, {2});
  engine().scan(close.view(), {whole.view(), places.view()}, ops::min_with_index,
                {.init = {1.5, -1}});
  check_values(places, {-1, 1});
  check_error(
      [&] {
        engine().scan(close.view(), blank(u32, {2}).view(), ops::argmin, {.exclusive = true});
      },
      ErrorCode::kInvalidArgument, "must be signed");

  Array least = blank(f32, {2});
  Array greatest = blank(f16, {2});
  engine().reduce(x.view(), {least.view(), greatest.view()}, ops::minmax, {.over = blocks(3)});
  check_values(least, {1, NAN});
  check_values(greatest, {5, NAN});
}

TEST_CASE("nansum, nanmin and nanmax skip NaN") {
  const Values rows{NAN, 2, -1, NAN, NAN, NAN, 0, -0.0L, NAN, kInf, NAN, NAN};
  check_values(reduced(ops::nansum, f32, rows, f32, 3), {1, 0, 0, kInf});
  check_values(reduced(ops::nanmin, f32, rows, f32, 3), {-1, NAN, -0.0L, kInf});
  check_values(reduced(ops::nanmax, f64, rows, f64, 3), {2, NAN, 0, kInf});
  check_values(reduced(ops::nanmin, i8, {5, -3, 127}, i8, 3), {-3});
  check_values(of_nothing(ops::nanmax, f32, f32), {-kInf});
}

TEST_CASE("any, all and count_nonzero look at the item itself") {
  const Values rows{0, -0.0L, 0, 0.25, 0, 0, NAN, 256, -1};
  check_values(reduced(ops::any, f32, rows, boolean, 3), {0, 1, 1});
  check_values(reduced(ops::all, f32, rows, u8, 3), {0, 0, 1});
  check_values(reduced(ops::count_nonzero, f32, rows, i64, 3), {0, 1, 3});
  check_values(of_nothing(ops::all, f32, u8), {1});
}

TEST_CASE("mean and var") {
  const Values rows{1, 2, 3, 6, 1, kInf, 1, 1};
  check_values(reduced(ops::mean, f32, rows, f32, 4), {3, kInf});
  check_values(reduced(ops::mean, i64, {0x1p62L, 0x1p62L, 1, 2}, f64, 2), {0x1p62L, 1.5});
  check_values(scanned(ops::mean, f32, {2, 4, 9}), {2, 3, 5});
  check_values(reduced(ops::var, f64, rows, f64, 4), {3.5, NAN});
  check_values(reduced(ops::var, f64, rows, f64, 4, {.parameters = {{"correction", 2}}}), {7, NAN});
  check_values(reduced(ops::var, f64, rows, f64, 4, {.parameters = {{"correction", 5}}}),
               {kInf, NAN});
  check_values(of_nothing(ops::mean, f32, f32), {NAN});
  check_values(of_nothing(ops::var, f32, f32), {NAN});
}

TEST_CASE("var is accurate far from zero, where a sum of squares is not") {
  Values input(kLong - 1);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = 1e6L + static_cast<Value>(i * 7 % 4);
  CHECK(reduced(ops::var, f32, input, f32, input.size()).values()[0] ==
        doctest::Approx(1.25).epsilon(1e-2));
  // The mean's square would overflow.
  check_values(reduced(ops::var, f32, Values(kLong, 0x1p100L), f32, kLong), {0});
}

TEST_CASE("std, and the statistics that skip NaN") {
  const Values rows{NAN, 1, 5, NAN, NAN, NAN, NAN, kInf, NAN, 0x1p100L, -0x1p100L, NAN};
  check_values(reduced(ops::nanmean, f32, rows, f32, 3), {3, NAN, kInf, 0});
  check_values(reduced(ops::nanvar, f32, rows, f32, 3), {4, NAN, NAN, kInf});
  check_values(reduced(ops::nanstd, f32, rows, f32, 3), {2, NAN, NAN, 0x1p100L});
  check_values(reduced(ops::nanvar, f32, rows, f32, 3, {.parameters = {{"correction", 2}}}),
               Values(4, NAN));
  check_values(reduced(ops::nanprod, f32, rows, f32, 3), {5, 1, kInf, -kInf});
  check_values(reduced(ops::nanargmin, f32, rows, i64, 3), {1, -1, 1, 1});
  check_values(reduced(ops::nanargmax, f32, rows, i64, 3), {2, -1, 1, 0});
  check_values(reduced(ops::stddev, i16, {1, 5, 7, 7}, f32, 2), {2, 0});
  // Their variances are outside the range of f32.
  check_values(reduced(ops::stddev, f32, {0x1.8p127, -0x1.8p127, 0x1p-90, -0x1p-90}, f32, 2),
               {0x1.8p127, 0x1p-90});
  check_values(reduced(ops::count, f32, rows, i32, 6), {6, 6});
  check_error([&] { reduced(ops::nanargmin, f32, rows, u8, 3); }, ErrorCode::kInvalidArgument,
              "must be signed");
}

TEST_CASE("mean, var and dot of complex numbers") {
  using Wide = std::complex<double>;
  Buffer data = to_device<Wide>({{1e9 + 1, 5}, {1e9 - 1, 1}});
  Buffer total = engine().allocate(sizeof(Wide));
  const View x = view_of(data, complex128);
  engine().reduce(x, view_of(total, complex128), ops::mean, {.over = blocks(2)});
  CHECK(to_host<Wide>(total)[0] == Wide(1e9, 3));
  Array spread = blank(f64, {});
  engine().reduce(x, spread.view(), ops::var);
  check_values(spread, {5});
  CHECK(ops::var.output_types(std::array{complex64}) == std::vector{f32});
  Buffer turn = to_device<Wide>({{0, 1}});
  engine().reduce({x, view_of(turn, complex128)}, {total.data(), complex128, {}}, ops::dot);
  CHECK(to_host<Wide>(total)[0] == Wide(-6, 2e9));
}

TEST_CASE("dot") {
  Array x = array_of(bf16, Values(kLong, 3));
  Array y = array_of(i8, Values(kLong, -2));
  Array total = blank(f32, {});
  engine().reduce({x.view(), y.view()}, total.view(), ops::dot, {.init = 0.5});
  check_values(total, {0.5 - 6.0 * kLong});
}

TEST_CASE("logsumexp is right at both infinities, and propagates NaN") {
  for (const DType type : {f32, f64}) {
    const Values pairs{-kInf, -kInf, kInf, kInf,  -kInf, kInf,     -kInf,
                       2,     NAN,   kInf, -kInf, NAN,   0x1p100L, -0x1p100L};
    check_values(reduced(ops::logsumexp, type, pairs, type, 2),
                 {-kInf, kInf, kInf, 2, NAN, NAN, 0x1p100L});
  }
  check_values(scanned(ops::logsumexp, f32, {-kInf, -kInf, 3, kInf, 1, NAN}),
               {-kInf, -kInf, 3, kInf, kInf, NAN});
  check_values(of_nothing(ops::logsumexp, f32, f32), {-kInf});
}

TEST_CASE("logsumexp is accurate, also where its result is tiny") {
  Values input = decode(rough_input(f32, kLong, 2), f32);
  for (Value& item : input) item = cast(item * 20 + 80, f64, f32);
  const Values got = scanned(ops::logsumexp, f32, input, {.init = 85}).values();
  Value total = std::exp(85.0L);
  Value worst = 0;
  for (std::size_t i = 0; i < kLong; ++i) {
    total += std::exp(input[i]);
    worst = std::max(worst, std::abs(got[i] / std::log(total) - 1));
  }
  CHECK(worst < 2e-7);

  Values pairs;
  for (int gap = 0; gap < 160; ++gap) pairs.insert(pairs.end(), {0, -gap / 8.0L});
  const Values small = reduced(ops::logsumexp, f32, pairs, f32, 2).values();
  worst = 0;
  for (std::size_t i = 0; i < small.size(); ++i) {
    worst = std::max(worst, std::abs(small[i] / std::log1p(std::exp(pairs[2 * i + 1])) - 1));
  }
  CHECK(worst < 1e-5);
}

TEST_CASE("the linear recurrence") {
  Array a = array_of(f32, {2, 3, 1, 2});
  Array b = array_of(f32, {1, 0, 4, 5});
  Array h = blank(f32, {4});
  const auto gives = [&](const ScanOptions& options, const Values& expected) {
    engine().scan({a.view(), b.view()}, h.view(), ops::recurrence, options);
    check_values(h, expected);
  };
  gives({}, {1, 3, 7, 19});
  gives({.reverse = true}, {55, 27, 9, 5});
  gives({.init = 10}, {21, 63, 67, 139});
  gives({.exclusive = true}, {0, 1, 3, 7});
  Array last = blank(f32, {});
  engine().reduce({a.view(), b.view()}, last.view(), ops::recurrence);
  check_values(last, {19});
}

TEST_CASE("a recurrence whose gains overflow while h is 0 stays finite") {
  Values expected(kLong, 0);
  expected.back() = 1;
  Values gains(kLong, 8);
  gains[2500] = 0;
  Array a = array_of(f32, gains);
  Array b = array_of(f32, expected);
  engine().scan({a.view(), b.view()}, b.view(), ops::recurrence);
  check_values(b, expected);
}

TEST_CASE("a recurrence of wrapping integers matches a serial loop") {
  for (const std::size_t size : {std::size_t{100'003}, std::size_t{128 * 36 + 1}}) {
    for (const bool reverse : {false, true}) {
      std::mt19937_64 random(size);
      const Values gains = exact_input({.op = "prod", .input = u32}, size, random);
      const Values shifts = exact_input({.input = u32}, size, random);
      Values expected(size);
      std::uint32_t state = 0;
      for (std::size_t step = 0; step < size; ++step) {
        const std::size_t i = reverse ? size - 1 - step : step;
        state =
            static_cast<std::uint32_t>(gains[i]) * state + static_cast<std::uint32_t>(shifts[i]);
        expected[i] = state;
      }
      Array a = array_of(u32, gains);
      Array b = array_of(u32, shifts);
      engine().scan({a.view(), b.view()}, a.view(), ops::recurrence, {.reverse = reverse});
      check_values(a, expected);
    }
  }
}

TEST_CASE("complex sums and products") {
  using Wide = std::complex<double>;
  Buffer data = to_device(std::vector(5000, Wide(1, 2)));
  engine().scan(view_of(data, complex128), view_of(data, complex128), ops::sum);
  std::vector<Wide> expected;
  for (int k = 1; k <= 5000; ++k) expected.emplace_back(k, 2 * k);
  CHECK((to_host<Wide>(data) == expected));

  using Narrow = std::complex<float>;
  Buffer turns = to_device(std::vector(kLong, Narrow(0, 1)));
  Buffer total = engine().allocate(sizeof(Wide));
  engine().reduce(view_of(turns, complex64), {total.data(), complex128, {}}, ops::prod,
                  {.init = Wide(2, 3)});
  CHECK(to_host<Wide>(total)[0] == Wide(-3, 2));

  Buffer infinite = to_device<Narrow>({Narrow(INFINITY, 0)});
  engine().scan(view_of(infinite, complex64), view_of(infinite, complex64), ops::prod);
  CHECK(to_host<Narrow>(infinite)[0] == Narrow(INFINITY, 0));

  const View x = view_of(turns, complex64);
  check_error([&] { engine().scan(x, x, ops::max); }, ErrorCode::kInvalidArgument,
              "operator 'max' needs real numbers, but the input is complex64");
  check_error(
      [&] {
        engine().reduce(x, {total.data(), f64, {}}, ops::sum);
      },
      ErrorCode::kInvalidArgument, "lose the imaginary part");
}

}  // namespace
}  // namespace warpfold::test
