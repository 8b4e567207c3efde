#include <cmath>

#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

// A scan in blocks of one only converts.
void require_converts(DType from, DType to, const Values& input, const Engine& on = engine()) {
  const Request request{.op = "max", .input = from, .output = to, .block = 1};
  require_same(request, run(request, input, {}, on), reference(request, input));
}

Values every_value_of(DType type) {
  std::string bytes;
  for (int bits = 0; bits < 1 << 16; ++bits)
    bytes += {static_cast<char>(bits), static_cast<char>(bits >> 8)};
  return decode(bytes, type);
}

// The ties between neighbouring values of `narrow`, and the values of `wide` just beside them.
Values around_ties(DType narrow, DType wide) {
  const Values exact = every_value_of(narrow);
  const Value nudge = wide == f32 ? 0x1p-23L : 0x1p-52L;
  Values values{65519, 65520, 1e30L, 0x1.ffp127L, -INFINITY, NAN, -0.0L, 0x1p-140L};
  for (std::size_t i = 0; i + 1 < exact.size(); i += 7) {
    const Value tie = (exact[i] + exact[i + 1]) / 2;
    values.insert(values.end(), {tie, tie * (1 + nudge), tie * (1 - nudge)});
  }
  for (Value& value : values) value = cast(value, i64, wide);
  return values;
}

TEST_CASE("the reference's own formats match known bits") {
  CHECK(encode({1, -2, 65504, 0x1p-24L}, f16) ==
        std::string("\x00\x3c\x00\xc0\xff\x7b\x01\x00", 8));
  CHECK(encode({1, -0.0L, INFINITY}, bf16) == std::string("\x80\x3f\x00\x80\x80\x7f", 6));
  CHECK(cast(2049, i32, f16) == 2048);
  CHECK(cast(2051, i32, f16) == 2052);
}

TEST_CASE("16-bit floats widen exactly and round once, on both paths") {
  in_parallel(4, [](std::size_t index) {
    const DType narrow = index % 2 == 0 ? f16 : bf16;
    const Engine& on = index / 2 == 0 ? engine() : portable_engine();
    require_converts(narrow, f32, every_value_of(narrow), on);
    for (const DType wide : {f32, f64})
      require_converts(wide, narrow, around_ties(narrow, wide), on);
  });
}

TEST_CASE("a long integer just past a tie rounds away from it") {
  const Value tie = 0x1p62L + 0x1p54L;
  check_gives({.op = "max", .input = i64, .output = bf16, .accumulator = i64, .block = 1},
              {tie, tie + 1, -tie - 1, -tie + 1},
              {0x1p62L, 0x1p62L + 0x1p55L, -0x1p62L - 0x1p55L, -0x1p62L});
}

TEST_CASE("floats become integers by saturating truncation") {
  const Values input{0,        -0.0L,   0.75L, -0.75L,   2.5L,     -2.5L,   127,
                     128,      -129,    300,   0x1p31L,  -0x1p31L, 0x1p32L, 0x1p63L,
                     -0x1p63L, 0x1p64L, NAN,   INFINITY, -INFINITY};
  const std::array targets{boolean, i8, u8, i32, u32, i64, u64};
  in_parallel(2 * targets.size(), [&](std::size_t index) {
    require_converts(index % 2 == 0 ? f32 : f64, targets[index / 2], input);
  });
  check_gives({.op = "max", .input = f32, .output = i8, .block = 1}, {300, -300, NAN, -2.5L},
              {127, -128, 0, -2});
}

TEST_CASE("any byte but zero is true") {
  CHECK(run_bytes({.input = boolean, .output = u8}, std::string("\x02\x00\xff\x01", 4)) ==
        "\x01\x01\x02\x03");
  CHECK(run_bytes({.op = "and", .input = boolean}, "\x02\x01\x04") == "\x01\x01\x01");
}

}  // namespace
}  // namespace warpfold::test
