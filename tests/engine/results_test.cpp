// The documented results, with the right values written out.
#include <cmath>
#include <numeric>

#include "tests/support/arrays.h"
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

constexpr std::size_t kFiveTiles = 5 * 10'752 + 3;  // several tiles of 4-byte items

Values counting(std::size_t size, Value first) {
  Values values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST_CASE("directions, blocks and seeds") {
  const Values input{1, 2, 3, 4, 5};
  check_gives({}, input, {1, 3, 6, 10, 15});
  check_gives({.reverse = true}, input, {15, 14, 12, 9, 5});
  check_gives({.exclusive = true, .reverse = true}, input, {14, 12, 9, 5, 0});
  check_gives({.block = 3, .reverse = true}, input, {6, 5, 3, 9, 5});
  check_gives({.block = 2, .exclusive = true, .init = 10}, input, {10, 11, 10, 13, 10});
  check_gives({.is_scan = false, .block = 2, .init = 10}, input, {13, 17, 15});
  check_gives({.is_scan = false, .block = INT64_MAX}, input, {15});
  check_gives({.exclusive = true}, {3, 1, 4, 1}, {0, 3, 4, 8}, {.in_place = true});
  check_gives({.input = f32, .init = 0.25}, {1}, {1.25});
}

TEST_CASE("ones around a tile's size, in buffers of their exact size") {
  for (const std::size_t size : {1, 10'751, 10'752, 10'753, 11'777}) {
    check_gives({}, Values(size, 1), counting(size, 1), {.in_place = true});
  }
  Values falling = counting(10'753, 0);
  std::reverse(falling.begin(), falling.end());
  check_gives({.exclusive = true, .reverse = true}, Values(10'753, 1), falling);
}

TEST_CASE("a seed is applied once to a row of many tiles") {
  check_gives({.init = 100}, Values(kFiveTiles, 1), counting(kFiveTiles, 101));
  check_gives({.is_scan = false, .init = 100}, Values(kFiveTiles, 1), {kFiveTiles + 100});
}

TEST_CASE("the accumulator is the wider type unless it is set") {
  check_gives({.input = u8}, {200, 100, 250}, {200, 44, 38});
  check_gives({.input = u8, .output = u64}, {200, 100, 250}, {200, 300, 550});
  check_gives({.input = u8, .output = u64, .accumulator = u8}, {200, 100, 250}, {200, 44, 38});
  check_gives({.input = f64, .output = i32}, {0.5, 0.75, 0.75}, {0, 1, 2});
  check_gives({.input = f32, .accumulator = f64}, {0x1p24L, 1, 1}, {0x1p24L, 0x1p24L, 0x1p24L + 2});
  check_gives({.input = i64, .output = f32}, {0x1p62L, 0x1p62L, 0x1p62L},
              {0x1p62L, 0x1p63L, 0x3p62L});
  check_gives({.input = f16}, {2048, 1, 1}, {2048, 2048, 2050});
  check_gives({.is_scan = false, .input = bf16}, Values(4096, 1), {4096});
  check_gives({.input = boolean}, {0, 1, 1, 0}, {0, 1, 1, 1});
  check_gives({}, {INT32_MAX, 1}, {INT32_MAX, INT32_MIN});
}

TEST_CASE("a plain 0 seeds a 64-bit scan without narrowing it") {
  Buffer data = to_device<std::int64_t>({1LL << 40, 1, 1});
  engine().scan(view_of(data, i64), view_of(data, i64), ops::sum, {.exclusive = true, .init = 0});
  CHECK(to_host<std::int64_t>(data) == std::vector<std::int64_t>{0, 1LL << 40, (1LL << 40) + 1});
  check_gives({.op = "max", .input = i64, .exclusive = true, .init = INT64_MIN}, {7}, {INT64_MIN});
  check_gives({.op = "min", .input = u64, .exclusive = true, .init = UINT64_MAX}, {7},
              {UINT64_MAX});
}

TEST_CASE("f16 ones at each offset") {
  for (int offset = 0; offset < 8; ++offset) {
    check_gives({.input = f16}, Values(1000, 1), counting(1000, 1), {offset, (3 * offset) % 8});
  }
}

TEST_CASE("signed zeros") {
  for (const DType type : {f32, f64}) {
    for (const std::size_t size : {std::size_t{2}, std::size_t{500}, kFiveTiles}) {
      Values zeros(size, -0.0L);
      check_gives({.is_scan = false, .input = type}, zeros, {-0.0L});
      check_gives({.is_scan = false, .input = type, .init = 0}, zeros, {0});
      Values expected = zeros;
      expected.front() = 0;
      check_gives({.input = type, .exclusive = true}, zeros, expected);
      std::swap(expected.front(), expected.back());
      check_gives({.input = type, .exclusive = true, .reverse = true}, zeros, expected);
      zeros.push_back(0);
      check_gives({.input = type}, zeros, zeros);
    }
  }
}

TEST_CASE("min and max propagate NaN and order the zeros, on both paths") {
  const Values pairs{-0.0L, 0, 0, -0.0L, NAN, 1, 1, NAN, -INFINITY, INFINITY};
  for (const Engine* on : {&engine(), &portable_engine()}) {
    for (const DType type : {f32, f64}) {
      Request request{.is_scan = false, .op = "max", .input = type, .block = 2};
      CHECK_NOTHROW(
          require_same(request, run(request, pairs, {}, *on), {0, 0, NAN, NAN, INFINITY}));
      request.op = "min";
      CHECK_NOTHROW(
          require_same(request, run(request, pairs, {}, *on), {-0.0L, -0.0L, NAN, NAN, -INFINITY}));
    }
  }
  Values input = counting(kFiveTiles, 0);
  Values expected = input;
  input[9000] = NAN;
  std::fill(expected.begin() + 9000, expected.end(), NAN);
  check_gives({.op = "max", .input = f32}, input, expected);
}

TEST_CASE("a reduce of nothing gives the identity, or the seed") {
  check_gives({.is_scan = false, .input = f32}, {}, {0});
  check_gives({.is_scan = false, .input = f32, .init = -0.0L}, {}, {-0.0L});
  check_gives({.is_scan = false, .op = "prod", .input = f32}, {}, {1});
  check_gives({.is_scan = false, .op = "min", .input = f16}, {}, {INFINITY});
  check_gives({.is_scan = false, .op = "max", .input = i8}, {}, {-128});
  check_gives({.is_scan = false, .op = "and", .input = u16}, {}, {65535});
  check_gives({.is_scan = false, .op = "min", .input = i32, .output = i8}, {}, {127});
  check_gives({.op = "max", .input = i32, .output = i16, .exclusive = true}, {5, 6}, {-32768, 5});
  check_gives({.is_scan = false, .block = 4}, {}, {});

  Buffer sums = to_device<int>({7, 7, 7, 7});
  engine().reduce({nullptr, i32, {4, 0}}, view_of(sums, i32), ops::sum, {.over = axis(1)});
  CHECK(to_host<int>(sums) == std::vector{0, 0, 0, 0});
}

TEST_CASE("a scan of nothing launches nothing") {
  const Engine fresh({.device = device()});
  for (const Dims& shape : {Dims{0}, Dims{0, 5}, Dims{4, 0}}) {
    fresh.scan({nullptr, f32, shape}, {nullptr, f32, shape}, ops::sum);
    fresh.scan({nullptr, f32, shape}, {nullptr, f32, shape}, ops::sum, {.over = axis(-1)});
  }
  CHECK(fresh.stats().launches == 0);
}

TEST_CASE("the last axes of an array") {
  Buffer input = to_device<int>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  Buffer output = engine().allocate(input.size_bytes());
  const View x{input.data(), i32, {2, 2, 3}, {6, 3, 1}};
  engine().scan(x, {output.data(), i32, x.shape()}, ops::sum, {.over = axis(2)});
  CHECK(to_host<int>(output) == std::vector{1, 3, 6, 4, 9, 15, 7, 15, 24, 10, 21, 33});

  Buffer pair = engine().allocate(2 * sizeof(int));
  engine().reduce(x, {pair.data(), i32, {2}}, ops::sum, {.over = axes({-1, 1})});
  CHECK(to_host<int>(pair) == std::vector{21, 57});
  CHECK(reduced_shape(x.shape(), axis(0)) == Dims{2, 3});
  // An axis is last if only extents of 1 follow it.
  engine().reduce({input.data(), i32, {2, 6, 1}}, {pair.data(), i32, {2, 1, 1}}, ops::max,
                  {.over = axis(1)});
  CHECK(to_host<int>(pair) == std::vector{6, 12});
  engine().reduce({input.data(), i32, {}}, {pair.data(), i32, {}}, ops::sum);
  CHECK(to_host<int>(pair) == std::vector{1, 12});
}

TEST_CASE("inner axes, and several at once") {
  Array x(engine(), i32, {2, 2, 3}, {});
  x.assign(counting(12, 1));
  Array y = blank(i32, {2, 2, 3});
  engine().scan(x.view(), y.view(), ops::sum, {.over = axis(1)});
  check_values(y, {1, 2, 3, 5, 7, 9, 7, 8, 9, 17, 19, 21});
  Array pair = blank(i32, {2});
  engine().reduce(x.view(), pair.view(), ops::sum, {.over = axes({2, 0})});
  check_values(pair, {30, 48});
}

TEST_CASE("negative, zero and interleaved strides") {
  Buffer buffer = to_device<int>({1, 2, 3, 4, 5, 6});
  int* items = static_cast<int*>(buffer.data());
  Array total = blank(i32, {});
  engine().reduce({items + 2, i32, {4}, {0}}, total.view(), ops::sum);
  check_values(total, {12});
  engine().scan({items + 5, i32, {3}, {-2}}, {items, i32, {3}, {2}}, ops::sum);
  CHECK(to_host<int>(buffer) == std::vector{6, 2, 10, 4, 12, 6});
}

TEST_CASE("an index counts in the order of the shape, not of memory") {
  Buffer buffer = to_device<float>({1, 9, 3, 4, 9, 6});
  Array index = blank(i64, {});
  engine().reduce({buffer.data(), f32, {2, 3}, {1, 2}}, index.view(), ops::argmax);
  check_values(index, {2});
}

TEST_CASE("a float sum's error stays near one rounding") {
  std::mt19937 random(5);
  std::vector<float> input(1 << 21);
  for (float& item : input) item = static_cast<float>(random() >> 8) * 0x1p-24F;
  Buffer data = to_device(input);
  engine().scan(view_of(data, f32), view_of(data, f32), ops::sum);
  const std::vector<float> sums = to_host<float>(data);
  double exact = 0;
  double worst = 0;
  for (std::size_t i = 0; i < input.size(); ++i) {
    exact += input[i];
    worst = std::max(worst, std::abs(sums[i] - exact) / exact);
  }
  CHECK(worst < 5e-7);
}

}  // namespace
}  // namespace warpfold::test
