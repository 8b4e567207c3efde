// Tiles of columns that are copied as runs, at every misalignment.
#include "tests/support/scenario.h"

namespace warpfold::test {
namespace {

using device::Runs;

// The mixer has inputs of two sizes, so it never makes runs. A sum sees a misplaced item too.
Scenario down_columns(bool is_scan, DType type, const Shape& shape, const Layout& layout) {
  return {.request = {.is_scan = is_scan, .input = type},
          .shape = shape,
          .cut = Cut::kAxes,
          .axes = {std::ssize(shape) - 2},
          .layouts = {layout, layout, layout},
          .tiles = Tiles::kFull};
}

void run_as(Runs runs, const std::vector<Scenario>& scenarios) {
  for (const Scenario& scenario : scenarios) {
    CHECK_MESSAGE(schedule_of(scenario).arguments.columns.runs == runs, scenario.text());
  }
  in_parallel(scenarios.size(), [&](std::size_t index) { run_scenario(scenarios[index], index); });
}

TEST_CASE("a small run of tiles that have no gaps") {
  std::vector<Scenario> scenarios;
  for (const DType type : {u8, i32, i64}) {
    for (const Shape& shape : {Shape{20'001, 3}, {701, 65}, {3, 1001, 37}}) {
      for (const std::int64_t offset : {0, 1, 7}) {
        for (const bool is_scan : {true, false}) {
          Scenario& scenario =
              scenarios.emplace_back(down_columns(is_scan, type, shape, {.offset = offset}));
          scenario.portable = type == i32 && offset == 1;
          scenario.request.reverse = is_scan && type == i64;
          scenario.in_place = is_scan && offset == 7;
        }
      }
    }
  }
  run_as(Runs::kWhole, scenarios);
}

TEST_CASE("a small run of a reduce whose lines start anywhere") {
  std::vector<Scenario> scenarios;
  for (const DType type : {u8, i16, i32, i64}) {
    for (const Shape& shape : {Shape{701, 257}, {701, 133}, {3, 401, 301}}) {
      for (const Layout& layout : {Layout{}, {.padding = 2, .offset = 3}}) {
        scenarios.push_back(down_columns(false, type, shape, layout));
      }
    }
    scenarios.push_back(down_columns(false, type, {701, 256}, {.offset = 1}));
    scenarios.push_back(down_columns(false, type, {701, 131}, {.steps = {-1, 1}}));
  }
  run_as(Runs::kLines, scenarios);
}

TEST_CASE("a line that wraps is no run, even if the first input has no gap there") {
  const Shape shape{300, 3, 300};
  for (const Layout& layout :
       {Layout{.padding = 4, .offset = 1}, {.steps = {1, 0, 1}, .offset = 1}}) {
    Values items(items_in(shape));
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = static_cast<Value>(i % 89);
    Array a(engine(), f32, shape, {.offset = 1});
    Array b(engine(), f32, shape, layout);
    a.assign(items);
    const Values others = b.assign(items);
    Values expected(items.size() / shape[0]);
    for (std::size_t i = 0; i < items.size(); ++i)
      expected[i % expected.size()] += items[i] * others[i];
    Array dots = blank(f32, {shape[1], shape[2]});
    engine_with(Tiles::kFull)
        .reduce({a.view(), b.view()}, dots.view(), ops::dot, {.over = axis(0)});
    check_values(dots, expected);
  }
}

TEST_CASE("arrays that are aligned differently make no runs") {
  Scenario scenario = down_columns(true, i32, {701, 65}, {});
  scenario.layouts[2].offset = 1;
  run_as(Runs::kNone, {scenario});
}

TEST_CASE("the tiles of a reduce take turns only if its operator commutes") {
  for (const std::string_view op : {std::string_view("sum"), kMixer}) {
    Scenario scenario = down_columns(false, op == kMixer ? u32 : u8, {3001, 32}, {});
    scenario.request.op = op;
    scenario.tiles = Tiles::kSmall;
    const auto shape = schedule_of(scenario).arguments.columns;
    CHECK(shape.rounds > 1);
    CHECK((shape.round_stride > 1) == (op == "sum"));
    CHECK_NOTHROW(run_scenario(scenario, 1));
  }
}

}  // namespace
}  // namespace warpfold::test
