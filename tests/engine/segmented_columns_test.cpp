// Offsets, blocks, flags and keys along an axis, and lengths from the device.
#include <numeric>

#include "runtime/environment.h"
#include "tests/support/planning.h"
#include "tests/support/scenario.h"

namespace warpfold::test {
namespace {

using Suits = std::function<bool(const Scenario&)>;

void run_recipes(const std::vector<std::uint64_t>& recipes, std::uint64_t sizes) {
  in_parallel(recipes.size(), [&](std::size_t index) {
    for (std::uint64_t size = 0; size < sizes; ++size) {
      run_scenario(random_cut_scenario(recipes[index], size), size);
    }
  });
}

TEST_CASE("a small run of segments with 1 to 300 columns, by an operator that does not commute") {
  std::vector<Scenario> scenarios;
  for (const auto& [is_scan, reverse] : {std::pair{false, false}, {true, false}, {true, true}}) {
    for (const std::int64_t columns : {1, 2, 3, 8, 33, 128, 300}) {
      // Empty ones, tiny ones, and one of most of the steps, with gaps at both ends.
      const std::int64_t steps = 200 + 20'000 / columns;
      Shape offsets(40, 3);
      for (std::int64_t i = 0; i < 30; ++i) offsets.push_back(offsets.back() + i % 4);
      offsets.insert(offsets.end(), {steps - 40, steps - 39, steps - 39, steps - 2});
      scenarios.push_back(
          {.request = {.is_scan = is_scan, .op = kMixer, .input = u32, .reverse = reverse},
           .shape = {2, steps, columns},
           .cut = Cut::kSegments,
           .axes = {1},
           .offsets = offsets,
           .seed = SeedKind::kEachRowOnDevice,
           .gives_total = is_scan,
           .tiles = columns % 2 == 0 ? Tiles::kSmall : Tiles::kUsual});
    }
  }
  in_parallel(scenarios.size(), [&](std::size_t index) { run_scenario(scenarios[index], index); });
}

TEST_CASE("a small run of wide columns, which are not staged") {
  const std::vector<Request> requests{
      {.is_scan = false, .op = kMixer, .input = u32},
      {.op = kMixer, .input = u32, .exclusive = true},
      {.op = kMixer, .input = u32, .reverse = true},
      {.is_scan = false, .op = "max", .input = bf16},
      {.is_scan = false, .op = "sum", .input = f64},
      {.op = kMaxWithIndex, .input = f32, .exclusive = true, .reverse = true}};
  in_parallel(2 * requests.size(), [&](std::size_t index) {
    // Every length up to two packs, and one that takes levels of the look-back.
    Shape offsets{2};
    for (std::int64_t i = 0; i < 60; ++i)
      offsets.push_back(offsets.back() + (i == 30 ? 700 : i % 18));
    const bool is_plain = index % 2 == 0;
    Scenario scenario{.request = requests[index / 2],
                      .shape = {is_plain ? 1 : 2, offsets.back() + 3, is_plain ? 128 : 136},
                      .cut = Cut::kSegments,
                      .axes = {1},
                      .offsets = offsets,
                      .seed = is_plain ? SeedKind::kHost : SeedKind::kEachRowOnDevice,
                      .gives_total = requests[index / 2].is_scan,
                      .scatters_rows = !is_plain,
                      .zero_gaps = is_plain};
    scenario.layouts[0].offset = is_plain ? 0 : 1;
    if (!schedule_of(scenario).spec.operation.is_wide)
      throw std::runtime_error(scenario.text() + " is staged");
    run_scenario(scenario, index);
  });
}

TEST_CASE("each kind of cut, by an operator that does not commute") {
  std::vector<std::uint64_t> recipes;
  for (const Suits& suits : std::vector<Suits>{
           [](auto& s) { return s.cut == Cut::kSegments && s.is_batched && !s.request.is_scan; },
           [](auto& s) { return !s.ends.empty() && s.request.reverse && s.request.exclusive; },
           [](auto& s) { return !s.ends.empty() && s.zero_gaps && s.is_batched; },
           [](auto& s) { return !s.ends.empty() && !s.request.is_scan; },
           [](auto& s) { return s.cut == Cut::kBlocks && s.gives_total && s.length; },
           [](auto& s) { return s.cut == Cut::kAxes && !s.request.is_scan; },
           [](auto& s) { return s.cut == Cut::kFlags && s.request.reverse; },
           [](auto& s) { return s.cut == Cut::kKeys && s.request.exclusive && !s.length; },
           [](auto& s) { return s.cut == Cut::kKeys && s.request.reverse && s.length; }}) {
    std::uint64_t recipe = 0;
    for (;; ++recipe) {
      const Scenario scenario = random_cut_scenario(recipe, 0);
      if (scenario.request.op == kMixer && suits(scenario)) break;
    }
    recipes.push_back(recipe);
  }
  run_recipes(recipes, 4);
}

TEST_CASE("random cuts, types and layouts") {
  std::vector<std::uint64_t> recipes(on_gpu() ? 200 : 12);
  const std::uint64_t seed = std::stoul(runtime::environment("WARPFOLD_TEST_SEED").value_or("0"));
  std::iota(recipes.begin(), recipes.end(), 1'000'000 + seed * recipes.size());
  run_recipes(recipes, 4);
}

TEST_CASE("one line takes offsets of any integer type, and may zero its gaps") {
  std::vector<Scenario> scenarios;
  for (const DType type : {i8, u8, u64}) {
    scenarios.push_back({.request = {.reverse = type == u8},
                         .shape = {9000},
                         .cut = Cut::kSegments,
                         .offsets = {5, 5, 9, 100, type == u64 ? 7000 : 127},
                         .offset_type = type,
                         .tiles = Tiles::kSmall,
                         .zero_gaps = true});
  }
  scenarios.push_back(scenarios.back());
  scenarios.back().offsets = {17};
  scenarios.push_back(scenarios.back());
  scenarios.back().shape = {3000, 3};
  scenarios.back().axes = {0};
  in_parallel(scenarios.size(), [&](std::size_t index) { run_scenario(scenarios[index], index); });
}

TEST_CASE("a scan's tiles do not grow with its columns times its empty segments") {
  const View x{nullptr, f32, {10, 100'000}};
  const Invocation made(x, x, ops::sum,
                        ScanOptions{segments({nullptr, i32, {1'000'001}}).along(0)});
  const detail::CallPlan plan(made.call, detail::Sequence(made.call), kH100, {});
  for (const detail::Stage& stage : plan.stages) CHECK(stage.launch.blocks.x < 2000);
  CHECK(plan.array_bytes + plan.stage_bytes < 1 << 20);

  Scenario scenario{.request = {},
                    .shape = {6, 40},
                    .cut = Cut::kSegments,
                    .axes = {0},
                    .offsets = Shape(3000, 1)};
  std::fill(scenario.offsets.begin() + 1000, scenario.offsets.end(), 2);
  std::fill(scenario.offsets.begin() + 2900, scenario.offsets.end(), 5);
  CHECK_NOTHROW(run_scenario(scenario, 1));
}

TEST_CASE("bad offsets along an axis are reported, and touch no other memory") {
  const Engine small = small_tile_engine();
  std::mt19937_64 random(5);
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    constexpr std::int64_t kSteps = 700;
    Values offsets(2 * 150);
    for (Value& offset : offsets) offset = static_cast<Value>(random() % (kSteps + 1));
    // The first rounds have a single fault.
    if (round < 24) {
      std::sort(offsets.begin(), offsets.begin() + 150);
      std::sort(offsets.begin() + 150, offsets.end());
    }
    const std::size_t at = std::array<std::size_t, 4>{0, 149, 150, random() % 300}[round % 4];
    offsets[at] = round / 4 % 2 == 0 ? -1 - round : kSteps + 1 + round;
    Array x = matrix(i32, {2, kSteps, 5}, Values(10 * kSteps, 1));
    Array given = matrix(i32, {2, 150}, offsets);
    Array y = blank(i32, {2, kSteps, 5});
    Array totals = blank(i32, {2, 149, 5});
    const Partition over = segments(given.view()).along(1);
    if (round % 3 == 0) {
      small.reduce(x.view(), totals.view(), ops::sum, {.over = over});
    } else {
      small.scan(x.view(), y.view(), ops::sum,
                 {.over = over, .reverse = round % 3 == 1, .total = totals.view()});
    }
    check_error([&] { small.synchronize(); }, ErrorCode::kInvalidArgument, "had offsets");
    CHECK_NOTHROW(std::ignore = y.values());
    CHECK_NOTHROW(std::ignore = totals.values());
  }
}

TEST_CASE("begins and ends that overlap are reported") {
  Array x = array_of(i32, {1, 2, 3, 4});
  Array y = blank(i32, {2});
  Array begins = array_of(i32, {0, 1});
  Array ends = array_of(u8, {2, 4});
  engine().reduce(x.view(), y.view(), ops::sum, {.over = segments(begins.view(), ends.view())});
  check_error([] { engine().synchronize(); }, ErrorCode::kInvalidArgument, "those of segment 1");
}

TEST_CASE("a wrong cut of an axis is refused, and nothing is launched") {
  const Engine fresh({.device = device()});
  Array x = blank(f32, {2, 3, 4});
  Array y = blank(f32, {2, 2, 4});
  const auto refused = [&](const Partition& over, std::string_view text,
                           const View& length = unused) {
    check_error(
        [&] { fresh.reduce(x.view(), y.view(), ops::sum, {.over = over, .length = length}); },
        ErrorCode::kInvalidArgument, text);
  };
  const auto checked = [](Array offsets, auto use) {
    use(segments(offsets.view(), {.check = true}).along(1));
  };
  checked(array_of(i8, {0, 2, 4}),
          [&](auto over) { refused(over, "offsets[2] is 4, outside the 3 items along the axis"); });
  checked(matrix(u64, {2, 3}, {0, 1, 3, 0, 2, 1}),
          [&](auto over) { refused(over, "offsets[1, 2] is 1, less than the 2 before it"); });
  Array begins = array_of(i32, {0, 1});
  Array ends = array_of(i64, {2, 3});
  refused(segments(begins.view(), ends.view(), {.check = true}).along(1),
          "begins[1] is 1, less than the 2 before it");
  refused(segments(begins.view(), {nullptr, i32, {3}}).along(1),
          "ends have shape (3,), but begins have (2,)");
  refused(segments({nullptr, i32, {3, 3}}).along(1), "or that after the batch axes (2,)");
  refused(segments({nullptr, f32, {3}}).along(1), "offsets are f32, but must be integers");
  refused(segments({nullptr, i32, {4}}).along(1), "output shape (2, 2, 4) should be (2, 3, 4)");
  refused(segments({nullptr, i32, {3}}).along(3), "axis 3 is out of range");
  refused(segments({nullptr, i32, {3}}).along(1), "give only one of length and offsets",
          {nullptr, i32, {}});
  refused(blocks(2).along(1), "length has shape (2,), but must be a single item", begins.view());
  refused(by_key({nullptr, i32, {4}}).along(1),
          "keys shape (4,) differs from the (3,) of the axis");
  const auto scan_refused = [&](const Partition& over, std::string_view text) {
    check_error([&] { fresh.scan(x.view(), x.view(), ops::sum, {.over = over}); },
                ErrorCode::kInvalidArgument, text);
  };
  scan_refused(
      head_flags({nullptr, u8, {4}}).along(1),
      "flags shape (4,) differs from input shape (2, 3, 4), and from the (3,) of its axis");
  scan_refused(by_key({nullptr, i32, {4}}), "name the axis that they lie along");
  scan_refused(by_key(x.view()), "overlaps keys");
  CHECK(fresh.stats().launches == 0);
  CHECK(reduced_shape({2, 3, 4}, blocks(2).along(-2)) == Dims{2, 2, 4});
}

TEST_CASE("ids become offsets, with empty segments kept") {
  std::mt19937_64 random(1);
  for (const auto& [items, count] : {std::pair{0, 0}, {0, 5}, {7, 1}, {50, 3000}, {5000, 40}}) {
    Values ids(items);
    for (Value& id : ids) id = static_cast<Value>(random() % count);
    std::ranges::sort(ids);
    Values expected;
    for (int segment = 0; segment <= count; ++segment) {
      expected.push_back(static_cast<Value>(std::ranges::lower_bound(ids, segment) - ids.begin()));
    }
    Array given = array_of(u16, ids);
    Array offsets = blank(i32, {count + 1});
    engine().offsets_from_ids(given.view(), offsets.view(), nullptr, {.check = items % 2 == 0});
    check_values(offsets, expected);
  }
}

TEST_CASE("ids that are not sorted or out of range are refused") {
  Array offsets = blank(i32, {4});
  const auto refused = [&](const Values& ids, std::string_view at_once, std::string_view later) {
    Array given = array_of(i32, ids);
    check_error(
        [&] { engine().offsets_from_ids(given.view(), offsets.view(), nullptr, {.check = true}); },
        ErrorCode::kInvalidArgument, at_once);
    engine().offsets_from_ids(given.view(), offsets.view());
    check_error([] { engine().synchronize(); }, ErrorCode::kInvalidArgument, later);
  };
  refused({0, 2, 1}, "offsets_from_ids: ids[2] is 1, less than the 2 before it", "such as ids[2]");
  refused({0, 3}, "ids[1] is 3, outside the 3 segments", "an earlier offsets_from_ids");
  refused({-1, 0}, "ids[0] is -1", "such as ids[0]");
  check_error(
      [&] {
        engine().offsets_from_ids({nullptr, i32, {200}}, {nullptr, i8, {4}});
      },
      ErrorCode::kInvalidArgument, "offsets is i8, but must be an integer type that holds 200");
  check_error(
      [&] {
        engine().offsets_from_ids({nullptr, f32, {2}}, offsets.view());
      },
      ErrorCode::kInvalidArgument, "ids are f32 (2,), but must be integers");
}

}  // namespace
}  // namespace warpfold::test
