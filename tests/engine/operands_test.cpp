// What an operator may read and leave out: tables, broadcast inputs, no input, and no identity.
#include <numeric>

#include "tests/support/scenario.h"

namespace warpfold::test {
namespace {

void refused(const std::function<void()>& call, std::string_view text) {
  check_error(call, ErrorCode::kInvalidArgument, text);
}

OpSource sum_of(const char* load) {
  return {
      .state = {{"sum"}}, .identity = "{0}", .combine = "return {l.sum + r.sum};", .load = load};
}

Op gathering_sum() {
  OpSource source = sum_of("return {values(row, column) + weights[row]};");
  source.inputs = {{"row", i64}, {"column", i32}};
  source.tables = {{"values"}, {"weights", i32}};
  return Op(source);
}

TEST_CASE("an operator gathers from tables, by inputs that broadcast against each other") {
  Array rows = matrix(u8, {3, 1}, {1, 0, 1});
  Array columns = array_of(i32, {0, 1, 2});
  Array values = matrix(bf16, {2, 3}, {1, 2, 3, 4, 5, 6}, {.order = {1, 0}});
  Array weights = matrix(i8, {2, 1, 2}, {100, -10, 0, 0}, {.steps = {1, 1, -2}});
  Array sums = blank(f32, {2, 3});
  Array offsets = array_of(i32, {0, 2, 3});
  const ReduceOptions options{.over = segments(offsets.view()).along(0),
                              .tables = {values.view(), weights.view()}};
  const Plan plan =
      engine().plan_reduce({rows.view(), columns.view()}, sums.view(), gathering_sum(), options);
  plan.launch({rows.view(), columns.view()}, sums.view(),
              {.boundaries = offsets.view(), .tables = options.tables});
  check_values(sums, {95, 97, 99, -6, -5, -4});
  CHECK(gathering_sum().output_types(std::array{u8, i32, bf16, i8}) == std::vector{bf16});

  columns.assign({0, 1, 3});
  engine().reduce({rows.view(), columns.view()}, sums.view(), gathering_sum(), options);
  refused([] { engine().synchronize(); }, "read outside its table 0");
  refused(
      [&] {
        plan.launch({rows.view(), columns.view()}, sums.view(), {.boundaries = offsets.view()});
      },
      "table 'values' is no array, but the plan is for bf16 (2, 3)");
}

TEST_CASE("a call needs no input") {
  const Op squares(sum_of("return {T(index * index)};"));
  Array running = blank(i64, {2, 3});
  engine().scan({}, running.view(), squares, {.over = axis(0)});
  check_values(running, {0, 0, 0, 1, 1, 1});
  Array total = blank(i64, {});
  engine().reduce({}, total.view(), squares, {.shape = Dims{100'000}});
  check_values(total, {333'328'333'350'000});

  const Predicate peaks(
      {.keep = "return index > 0 && x[index] > x[index - 1];", .tables = {{"x"}}});
  Array x = array_of(f16, {3, 4, 1, 1, 2});
  Array places = blank(i32, {2});
  engine().select({}, {}, total.view(), peaks,
                  {.indices = places.view(), .tables = x.view(), .shape = Dims{5}});
  check_values(places, {1, 4});
  check_values(total, {2});
}

TEST_CASE("a table's axes may count from the end, and its indices must be integers") {
  Array table = matrix(f32, {2, 3}, {1, 2, 3, 4, 5, 6});
  Array sum = blank(f32, {});
  const auto reduce = [&](const char* load) {
    OpSource source = sum_of(load);
    source.tables = {{"t"}};
    engine().reduce({}, sum.view(), Op(source), {.tables = table.view(), .shape = Dims{1}});
  };
  reduce("return {100 * t.extent(-1) + 10 * t.extent(-2) + t.extent(-3)};");
  check_values(sum, {321});
  check_error([&] { reduce("return {t[t[0]]};"); }, ErrorCode::kCompileFailed,
              "must be an integer");
}

TEST_CASE("wrong inputs and tables are refused") {
  const Engine& on = engine();
  const Op squares(sum_of("return {T(index * index)};"));
  Array x = blank(i64, {2, 3});
  void* data = const_cast<void*>(x.view().data());
  const View one{data, i64, {}};
  const View row{data, i64, {3}};
  refused([&] { on.reduce({}, one, squares); }, "it has no input, so it needs a `shape`");
  refused([&] { on.reduce({}, one, ops::sum, {.shape = Dims{3}}); },
          "has 1 input, but the call gives 0");
  refused(
      [&] {
        on.reduce({x.view(), {nullptr, i64, {2}}}, one, ops::dot);
      },
      "input 1 shape (2,) does not broadcast to (2, 3)");
  refused([&] { on.reduce(x.view(), one, ops::sum, {.shape = Dims{3}}); },
          "does not broadcast to (3,)");
  refused([&] { on.scan(row, x.view(), ops::sum, {.shape = Dims{2, 3}}); }, "overlaps input");
  refused([&] { on.scan({row, row}, row, gathering_sum()); }, "has 2 tables, but the call gives 0");
  refused(
      [&] {
        on.scan({row, row}, row, gathering_sum(), {.tables = {x.view(), row}});
      },
      "overlaps table 'values'");
  refused([&] { std::ignore = squares.output_types({}); },
          "no input to take its outputs' types from");
  OpSource twice = sum_of("");
  twice.parameters = {{"w"}};
  twice.tables = {{"w"}};
  refused([&] { const Op op(twice); }, "table name 'w' is in use already");
}

// No state leaves this one's result alone.
OpSource first_and_last() {
  return {.name = "ends",
          .state = {{"first", u8}, {"last"}},
          .combine = "return {l.first, r.last};",
          .inputs = {{"x"}},
          .load = "return {u8(x), x};",
          .outputs = {{"both"}},
          .store = "return {T(1000) * T(state.first) + state.last};",
          .seeds = {{"x"}},
          .seed = "return {u8(x), x};"};
}

TEST_CASE("an operator needs no identity") {
  const Op op(first_and_last());
  constexpr std::int64_t kSteps = 9000;
  Values items(3 * kSteps);
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = static_cast<Value>(i % 199 + 1);
  const Engine& small = engine_with(Tiles::kSmall);
  Array x = matrix(f64, {kSteps, 3}, items);
  Array y = blank(f64, {kSteps, 3});
  const auto check_scan = [&](const ScanOptions& options, auto first_of) {
    small.scan(x.view(), y.view(), op, options);
    Values expected;
    for (std::size_t i = 0; i < items.size(); ++i)
      expected.push_back(1000 * items[first_of(i)] + items[i]);
    check_values(y, expected);
  };
  check_scan({}, [](std::size_t) { return 0; });
  check_scan({.over = axis(0), .reverse = true},
             [&](std::size_t i) { return items.size() - 3 + i % 3; });
  check_scan({.over = blocks(700).along(0)}, [](std::size_t i) { return i / 2100 * 2100 + i % 3; });
  check_scan({.over = by_key(x.view())}, [](std::size_t i) { return i; });

  Array row = array_of(f64, {1, 2, 3});
  small.scan(row.view(), row.view(), op, {.exclusive = true, .init = 7});
  check_values(row, {7007, 7001, 7002});
}

TEST_CASE("with no identity, a result for no items needs an init or `empty`") {
  OpSource source = first_and_last();
  const Op op(source);
  Array x = array_of(i32, {1, 2, 3});
  Array y = blank(i32, {2});
  refused([&] { engine().scan(x.view(), x.view(), op, {.exclusive = true}); },
          "operator 'ends' has no `identity`, so an exclusive scan needs an init");
  refused(
      [&] {
        engine().reduce({nullptr, i32, {2, 0}}, y.view(), op, {.over = axis(1)});
      },
      "no result for no items");
  Array offsets = array_of(i32, {0, 0, 3});
  engine().reduce(x.view(), y.view(), op, {.over = segments(offsets.view())});
  refused([] { engine().synchronize(); }, "a segment of no items");
  engine().reduce(x.view(), y.view(), op, {.over = segments(offsets.view()), .init = 9});
  check_values(y, {9009, 9003});
  source.empty = "{-1}";
  engine().reduce(x.view(), y.view(), Op(source), {.over = segments(offsets.view())});
  check_values(y, {-1, 1003});
  engine().scan(x.view(), x.view(), Op(source), {.exclusive = true});
  check_values(x, {-1, 1001, 1002});
  refused(
      [&] {
        const Loop loop({.reductions = {{"r", op}},
                         .steps = {{.body = "r.add(1);"}},
                         .condition = "return true;"});
      },
      "reduction 'r' needs an operator with an `identity`");
}

}  // namespace
}  // namespace warpfold::test
