// Stable compaction.
#include <cmath>

#include "tests/support/arrays.h"
#include "tests/support/cases.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {
namespace {

Predicate above() {
  return Predicate({.name = "above",
                    .inputs = {{"x"}},
                    .keep = "return x > limit || index == 0;",
                    .parameters = {{"limit"}}});
}

TEST_CASE("by mask and by predicate, of values and of indices") {
  Array x = array_of(f32, {-0.0L, 6, NAN, 8});
  Array mask = array_of(u8, {2, 0, 1, 0});
  Array kept = array_of(f32, {9, 9, 9, 9});
  Array indices = array_of(i32, {9, 9, 9, 9});
  Array count = blank(i64, {});
  engine().select({x.view(), mask.view()}, kept.view(), count.view(), predicates::masked);
  check_values(kept, {-0.0L, NAN, 9, 9});
  check_values(count, {2});
  engine().select(x.view(), {}, count.view(), predicates::nonzero, {.indices = indices.view()});
  check_values(indices, {1, 2, 3, 9});
  check_values(count, {3});

  const Plan plan = engine().plan_select(x.view(), kept.view(), count.view(), above(),
                                         {.parameters = {{"limit", 100}}});
  Array other = blank(i64, {});
  plan.launch(x.view(), kept.view(), {.count = other.view(), .parameters = {{"limit", 7}}});
  check_values(kept, {-0.0L, 8, 9, 9});
  check_values(other, {2});
  plan.launch(x.view(), kept.view(), {.count = count.view()});
  check_values(count, {1});
  check_error([&] { plan.launch(x.view(), kept.view()); }, ErrorCode::kInvalidArgument,
              "select: count is no array, but the plan is for i64 ()");
  engine().select({x.view().data(), f32, {1}}, x.view(), unused, predicates::nonzero);
  check_values(x, {-0.0L, 6, NAN, 8});
  engine().select({nullptr, f32, {0}}, {nullptr, f32, {0}}, count.view(), predicates::nonzero);
  check_values(count, {0});
}

TEST_CASE("random shapes, layouts, densities and capacities") {
  const Engine small = small_tile_engine();
  in_parallel(48, [&](std::size_t index) {
    std::mt19937_64 random(index / 6);
    const DType type = std::array{u8, f16, i32, f64}[index / 6 % 4];
    const Engine& on = index / 6 % 3 == 0 ? portable_engine() : index % 2 == 0 ? small : engine();
    const Layout layout = index / 6 < 4 ? Layout{.offset = 3} : random_layout(2, true, random);
    random.seed(index);
    const Shape shape{static_cast<std::int64_t>(2 + random() % 40),
                      static_cast<std::int64_t>(2 + random() % 2000)};
    Array x(on, type, shape, layout);
    Array mask(on, boolean, shape, {});
    const Values items = x.assign(exact_input({.input = type}, items_in(shape), random));
    Values flags(items.size());
    for (Value& flag : flags)
      flag = random() % 1000 < std::array{0U, 1U, 500U, 500U, 999U, 1000U}[index % 6] ? 1 : 0;
    mask.assign(flags);

    const std::int64_t room = std::ssize(items) / (index % 6 == 3 ? 4 : 1);
    Array kept(on, type, {room}, {.steps = {-2}});
    Array indices = blank(i64, {room});
    Array count = blank(u32, {1});
    on.select({x.view(), mask.view()}, kept.view(), count.view(), predicates::masked,
              {.indices = indices.view()});

    std::array<Values, 2> expected;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (flags[i] == 0) continue;
      expected[0].push_back(items[i]);
      expected[1].push_back(static_cast<Value>(i));
    }
    require_same("the count", count.values(), {static_cast<Value>(expected[0].size())});
    expected[0].resize(room, unwritten(type));
    expected[1].resize(room, unwritten(i64));
    require_same("the values", kept.values(), expected[0]);
    require_same("the indices", indices.values(), expected[1]);
  });
}

TEST_CASE("a small run of select: in place, over many tiles") {
  const std::size_t size = on_gpu() ? 600'001 : 60'001;
  Values items(size);
  Values expected;
  for (std::size_t i = 0; i < size; ++i) {
    items[i] = i % 1000 == 7 ? 0 : static_cast<Value>(i + 1);
    if (items[i] != 0) expected.push_back(items[i]);
  }
  Array x = array_of(i32, items);
  Array count = blank(i32, {});
  small_tile_engine().select(x.view(), x.view(), count.view(), predicates::nonzero);
  check_values(count, {static_cast<Value>(expected.size())});
  expected.insert(expected.end(), items.begin() + std::ssize(expected), items.end());
  check_values(x, expected);
}

TEST_CASE(
    "a small run of partitions that convert their items, and take their length from a count") {
  in_parallel(12, [&](std::size_t index) {
    std::mt19937_64 random(index);
    const Engine& on = engine_with(index % 2 == 0 ? Tiles::kSmall : Tiles::kUsual);
    const auto size = static_cast<std::int64_t>(index == 0 ? 0 : random() % 50'000);
    const std::int64_t length = index % 3 == 0 ? size + 5 : size / 2;
    const std::int64_t room = size / (index % 4 == 3 ? 5 : 1);
    const Values items = exact_input({.input = i16}, size, random);
    const Value limit = std::array{-40'000, 0, 30'000, 40'000}[index / 3];
    Array x = array_of(i16, items, on);
    Array used = array_of(u32, {static_cast<Value>(length)}, on);
    Array kept = blank(f64, {room}, on);
    Array rejected(on, i16, {room}, {.steps = {-1}});
    Array indices = blank(i32, {room}, on);
    Array count = blank(i64, {}, on);
    on.partition(
        x.view(), kept.view(), rejected.view(), count.view(),
        Predicate({.inputs = {{"x"}}, .keep = "return x > limit;", .parameters = {{"limit", i32}}}),
        {.indices = indices.view(),
         .parameters = {{"limit", static_cast<int>(limit)}},
         .length = used.view()});

    std::array<Values, 3> expected;
    for (std::int64_t i = 0; i < std::min(size, length); ++i) {
      expected[items[i] > limit ? 0 : 1].push_back(items[i]);
      if (items[i] > limit) expected[2].push_back(static_cast<Value>(i));
    }
    require_same("the count", count.values(), {static_cast<Value>(expected[0].size())});
    for (std::size_t i = 0;
         const auto& [array, type] : {std::pair{&kept, f64}, {&rejected, i16}, {&indices, i32}}) {
      expected[i].resize(room, unwritten(type));
      require_same("an output", array->values(), expected[i++]);
    }
  });
}

TEST_CASE("a select converts its items, and a later call takes their count") {
  Array x = array_of(f32, {0, 2.5, 0, -300, 1});
  Array kept = array_of(i8, Values(5, 9));
  Array count = blank(i64, {});
  Array total = blank(i32, {});
  engine().select(x.view(), kept.view(), count.view(), predicates::nonzero);
  engine().reduce(kept.view(), total.view(), ops::sum, {.length = count.view()});
  check_values(kept, {2, -128, 1, 9, 9});
  check_values(total, {-125});
  check_error(
      [&] {
        engine().select({nullptr, complex64, {5}}, x.view(), unused, predicates::nonzero);
      },
      ErrorCode::kInvalidArgument, "lose the imaginary part");
}

TEST_CASE("a wrong select is refused") {
  Array x = array_of(f32, Values(300));
  Array count = blank(i64, {});
  const auto refused = [&](const Views& outputs, const View& total, const SelectOptions& options,
                           std::string_view text) {
    check_error([&] { engine().select(x.view(), outputs, total, predicates::nonzero, options); },
                ErrorCode::kInvalidArgument, text);
  };
  refused(x.view(), count.view(), {.rejected = blank(f32, {299}).view()},
          "rejected has shape (299,)");
  refused(x.view(), count.view(), {.rejected = x.view()}, "overlaps output");
  refused(blank(f32, {3, 100}).view(), count.view(), {}, "must have one dimension and one length");
  refused(x.view(), count.view(), {.indices = blank(i64, {299}).view()},
          "indices has shape (299,)");
  refused({}, blank(u8, {}).view(), {}, "count is u8, but must be an integer type that holds 300");
  refused({}, blank(i64, {2}).view(), {}, "must be a single item");
  refused({x.view(), x.view()}, count.view(), {}, "2 outputs are more than the 1 inputs");
  check_error([] { const Predicate empty({.inputs = {{"x"}}}); }, ErrorCode::kInvalidArgument,
              "predicate 'user': it needs `keep`");
  check_error(
      [&] {
        engine().select(x.view(), {}, count.view(),
                        Predicate({.inputs = {{"x"}}, .keep = "\nx > 0;"}));
      },
      ErrorCode::kCompileFailed, "predicate 'user' does not compile:\nkeep, line 2");
}

}  // namespace
}  // namespace warpfold::test
