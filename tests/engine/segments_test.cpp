// Ragged segments, totals and seeds on the device, with the right values written out.
#include <algorithm>

#include <bit>
#include <future>

#include "tests/support/arrays.h"
#include "tests/support/cases.h"
#include "tests/support/scenario.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {
namespace {

TEST_CASE("offsets, with an empty segment") {
  Array x = array_of(i32, {5, 6, 7});
  Array offsets = array_of(i64, {0, 2, 2, 3});
  const Partition over = segments(offsets.view(), {.check = true});
  CHECK(reduced_shape({3}, over) == Dims{3});
  Array y = blank(i32, {3});
  engine().reduce(x.view(), y.view(), ops::sum, {.over = over});
  check_values(y, {11, 0, 7});
  engine().reduce({nullptr, i32, {0}}, y.view(), ops::sum,
                  {.over = segments(array_of(i64, {0, 0, 0, 0}).view()), .init = 4});
  check_values(y, {4, 4, 4});
  engine().scan(x.view(), y.view(), ops::sum, {.over = over});
  check_values(y, {5, 11, 7});
  engine().reduce(x.view(), y.view(), ops::argmax, {.over = over});
  check_values(y, {1, -1, 0});
}

TEST_CASE("head flags keep their segments in reverse, and an empty prefix sums to +0") {
  Array x = array_of(f32, {1, 2, -0.0L, 4, 5});
  Array flags = array_of(boolean, {0, 0, 1, 0, 1});
  Array y = blank(f32, {5});
  const Partition over = head_flags(flags.view());
  engine().scan(x.view(), y.view(), ops::sum, {.over = over, .exclusive = true});
  check_values(y, {0, 1, 0, -0.0L, 0});
  engine().scan(x.view(), y.view(), ops::sum, {.over = over, .exclusive = true, .reverse = true});
  check_values(y, {2, 0, 4, 0, 0});
  check_error([&] { engine().reduce(x.view(), y.view(), ops::sum, {.over = over}); },
              ErrorCode::kInvalidArgument, "use offsets");
}

TEST_CASE("in place and exclusive over five tiles, in both directions") {
  constexpr std::int64_t kSize = 5 * 10'752 + 3;
  for (const bool reverse : {false, true}) {
    for (const Cut cut : {Cut::kFlat, Cut::kSegments}) {
      CHECK_NOTHROW(run_scenario({.request = {.exclusive = true, .reverse = reverse},
                                  .shape = {kSize},
                                  .cut = cut,
                                  .offsets = {0, 3, 3, 10'752, 40'000, kSize},
                                  .in_place = true},
                                 1));
    }
  }
}

TEST_CASE("segments of one length, so that boundaries fall at every place of a span") {
  in_parallel(24, [](std::size_t index) {
    Scenario scenario{.request = {.is_scan = index % 3 != 0,
                                  .op = kMixer,
                                  .input = u32,
                                  .exclusive = index % 3 == 2,
                                  .reverse = index % 3 == 2},
                      .shape = {6000},
                      .cut = Cut::kSegments,
                      .seed = SeedKind::kEachRowOnDevice,
                      .gives_total = true,
                      .tiles = Tiles::kSmall};
    const std::int64_t length = std::array{1, 2, 5, 19, 20, 25, 79, 3000}[index / 3];
    for (std::int64_t offset = 0; offset <= 6000; offset += length)
      scenario.offsets.push_back(offset);
    run_scenario(scenario, index);
  });
}

// Each array has guard bytes before it, and ends with its allocation.
TEST_CASE("bad offsets are reported, write nothing outside the outputs, and spoil no later call") {
  constexpr std::int64_t kSize = 9000;
  const Engine small = small_tile_engine();
  const Layout guarded{.offset = 4096};
  std::mt19937_64 random(3);
  Array x = array_of(i32, Values(kSize, 1));
  for (int round = 0; round < 24; ++round) {
    const DType type = round % 2 == 0 ? i32 : i64;
    const std::int64_t count = std::array{2, 40, 5000}[round % 3];
    Values bad(count);
    for (std::int64_t i = 0; i < count; ++i) {
      const auto any = static_cast<Value>(random() % (2 * kSize)) - 1000;
      const std::array kinds{
          any,
          static_cast<Value>((count - i) * kSize / count),  // NOLINT(bugprone-integer-division)
          random() % 2 == 0 ? lowest_of(type) : highest_of(type),
          random() % 9 == 0 ? any : static_cast<Value>(i)};
      bad[i] = kinds[round / 6];
    }
    Array offsets = array_of(type, bad);
    Array y(engine(), i32, {kSize}, guarded);
    Array totals(engine(), i32, {count - 1}, {.steps = {2}, .offset = 4096});
    const Partition over = segments(offsets.view());
    const bool is_bad = !std::ranges::is_sorted(bad) || bad.front() < 0 || bad.back() > kSize;
    const auto check_report = [&](std::string_view text) {
      if (is_bad) check_error([&] { small.synchronize(); }, ErrorCode::kInvalidArgument, text);
      CHECK_NOTHROW(small.synchronize());
    };
    small.scan(x.view(), y.view(), ops::sum,
               {.over = over, .reverse = round % 4 == 0, .total = totals.view()});
    check_report("an earlier scan on this stream had offsets");
    small.reduce(x.view(), totals.view(), ops::sum, {.over = over});
    check_report("an earlier reduce on this stream had offsets");
    CHECK_NOTHROW(static_cast<void>(y.values()));
    CHECK_NOTHROW(static_cast<void>(totals.values()));
  }
  Array total = blank(i32, {1});
  small.reduce(x.view(), total.view(), ops::sum,
               {.over = segments(array_of(i32, {1, kSize}).view())});
  check_values(total, {kSize - 1});
}

TEST_CASE("a single bad offset is found wherever it is") {
  const Engine small = small_tile_engine();
  std::mt19937_64 random(4);
  for (int round = 0; round < 60; ++round) {
    const std::size_t count = std::array{2, 3, 70, 3000}[round % 4];
    const std::size_t size = std::array{0, 6, 9000}[round % 3];
    Values offsets(count);
    for (Value& offset : offsets) offset = random() % (size + 1);
    std::ranges::sort(offsets);
    const std::size_t at = std::array{std::size_t{0}, count - 1, random() % count}[round / 20];
    const Value too_low = at == 0 ? -1 : offsets[at - 1] - 1;
    const Value too_high = at == count - 1 ? size + 1 : offsets[at + 1] + 1;
    offsets[at] = random() % 2 == 0 ? too_low : too_high;
    Array x = array_of(i32, Values(size, 1));
    Array given = array_of(i32, offsets);
    Array y = blank(i32, {std::ssize(offsets) - 1});
    CAPTURE(round);
    small.reduce(x.view(), y.view(), ops::sum, {.over = segments(given.view())});
    check_error([&] { small.synchronize(); }, ErrorCode::kInvalidArgument, "had offsets");
  }
}

TEST_CASE("a fault on one thread's own default stream is not taken by another thread") {
  const auto per_thread = std::bit_cast<Stream>(std::uintptr_t{2});
  Array x = array_of(i32, {1, 2});
  Array offsets = array_of(i32, {0, 3});
  engine().scan(x.view(), x.view(), ops::sum,
                {.over = segments(offsets.view()), .stream = per_thread});
  std::async(std::launch::async, [&] { CHECK_NOTHROW(engine().synchronize(per_thread)); }).get();
  check_error([&] { engine().synchronize(per_thread); }, ErrorCode::kInvalidArgument,
              "had offsets");
}

TEST_CASE("the checking option names the first bad offset, and launches nothing") {
  const Engine fresh({.device = device()});
  Array x = array_of(f32, {1, 2, 3});
  const auto refused = [&](const View& offsets, std::string_view text) {
    check_error(
        [&] {
          fresh.scan(x.view(), x.view(), ops::sum, {.over = segments(offsets, {.check = true})});
        },
        ErrorCode::kInvalidArgument, text);
  };
  refused(array_of(i32, {0, 2, 1, 3}).view(), "scan: offsets[2] is 1, less than the 2 before it");
  refused(array_of(i64, {0, 4}).view(), "offsets[1] is 4, outside the 3 items of the input");
  refused(array_of(i32, {-1, 3}).view(), "offsets[0] is -1");
  refused(array_of(boolean, {0, 1}).view(), "offsets are bool, but must be integers");
  refused({nullptr, i32, {0}}, "n segments need (n + 1,)");
  refused({nullptr, i32, {2}}, "offsets pointer is null");
  CHECK(fresh.stats().launches == 0);
}

TEST_CASE("lengths become n + 1 offsets in one launch, also when there are none") {
  for (const std::int64_t count : {0, 3, 30'001}) {
    const Engine fresh({.device = device()});
    Buffer lengths = to_device(std::vector<std::uint8_t>(count, 200));
    Buffer offsets = to_device(std::vector<std::int64_t>(count + 1, -1));
    auto* first = static_cast<std::int64_t*>(offsets.data());
    fresh.scan(view_of(lengths, u8), {first, i64, {count}}, ops::sum,
               {.exclusive = true, .total = {first + count, i64, {}}});
    std::int64_t next = -200;
    CHECK(std::ranges::all_of(to_host<std::int64_t>(offsets),
                              [&](auto offset) { return offset == (next += 200); }));
    CHECK(fresh.stats().launches == 1);
  }
}

TEST_CASE("one scan's total seeds the next, with no trip to the host") {
  Array x = array_of(f16, {1, 2, 3});
  Array y = blank(f16, {3});
  std::array carry{array_of(f64, {100}), blank(f64, {1})};
  const Plan plan = engine().plan_scan(x.view(), y.view(), ops::sum,
                                       {.init = carry[0].view(), .total = carry[1].view()});
  plan.launch(x.view(), y.view(), {.init = carry[0].view(), .total = carry[1].view()});
  plan.launch(x.view(), y.view(), {.init = carry[1].view(), .total = carry[0].view()});
  check_values(y, {107, 109, 112});
  check_values(carry[0], {112});
  check_error(
      [&] { plan.launch(x.view(), y.view(), {.init = carry[1].view(), .total = carry[1].view()}); },
      ErrorCode::kInvalidArgument, "overlaps init");
  check_error([&] { plan.launch(x.view(), y.view(), {.init = 3, .total = carry[1].view()}); },
              ErrorCode::kInvalidArgument, "scan: init is no array, but the plan is for f64 (1,)");
}

TEST_CASE("a reduce may add to its own output") {
  Array x = array_of(i32, Values(60'000, 1));
  Array sums = array_of(i32, {1, 2});
  engine().reduce(x.view(), sums.view(), ops::sum, {.over = blocks(30'000), .init = sums.view()});
  check_values(sums, {30'001, 30'002});
  const auto refused = [&](const Seed& init, std::string_view text) {
    check_error(
        [&] {
          engine().reduce(x.view(), sums.view(), ops::sum, {.over = blocks(30'000), .init = init});
        },
        ErrorCode::kInvalidArgument, text);
  };
  refused({sums.view().data(), i32, {}}, "overlaps init");
  refused({sums.view().data(), i32, {2}, {0}}, "overlaps init");
  refused({x.view().data(), i64, {}},
          "init is i64, which has values that the type it is computed in, i32, lacks");
}

TEST_CASE("asking for a total changes no other result") {
  Array x = array_of(i32, {0x1p24L, 1, 2});
  Array total = blank(f32, {});
  engine().scan(x.view(), x.view(), ops::sum, {.total = total.view()});
  check_values(x, {0x1p24L, 0x1p24L + 1, 0x1p24L + 3});
  check_values(total, {0x1p24L + 4});
}

TEST_CASE("offsets that go back and forth store nothing that was never computed") {
  Array x = array_of(u8, Values(10'000, 0));
  Array y = blank(u64, {10'000});
  engine().scan(x.view(), y.view(), ops::sum,
                {.over = segments(array_of(i32, {0, 10'000, 0, 10'000}).view())});
  check_error([] { engine().synchronize(); }, ErrorCode::kInvalidArgument, "had offsets");
  CHECK(std::ranges::all_of(y.values(),
                            [](Value value) { return value == 0 || value == unwritten(u64); }));
}

}  // namespace
}  // namespace warpfold::test
