// Runs of equal keys.
#include <fmt/format.h>

#include "tests/support/cases.h"
#include "tests/support/model.h"

namespace warpfold::test {
namespace {

// Runs of one item, short ones, and ones of many tiles.
Values random_keys(std::size_t size, std::mt19937_64& random) {
  Values keys;
  const std::uint64_t longest = std::array{1, 3, 15, 400, 30'000}[random() % 5];
  for (int key = 0; keys.size() < size; key = (key + 1 + static_cast<int>(random() % 2)) % 3) {
    const std::size_t length = 1 + random() % (random() % 50 == 0 ? 3000 : longest);
    keys.resize(std::min(size, keys.size() + length), key);
  }
  return keys;
}

struct KeyCase {
  std::string_view op;
  DType key;
  std::int64_t columns;
  bool is_strided = false;
  bool has_length = false;
};

void check_reduce(const KeyCase& given, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const Engine& on = engine_with(seed % 3 == 0 ? Tiles::kUsual : Tiles::kSmall, given.is_strided);
  const Request request{.is_scan = false, .op = given.op, .input = given.op == kMixer ? u32 : f32};
  const Model model(request);
  const std::int64_t columns =
      given.columns == 1 ? 1 : 2 + static_cast<std::int64_t>(random() % (given.columns - 1));
  const auto steps =
      static_cast<std::int64_t>(seed % 7 == 6 ? seed % 2 : random() % (60'000 / columns));
  const auto length = given.has_length ? static_cast<std::int64_t>(random() % (steps + 1)) : steps;
  const Values keys = random_keys(steps, random);
  const std::vector<Values> items = model.random_inputs(steps * columns, random);
  const Values init = seed % 2 == 0 ? Values{} : model.random_seed(random);

  std::vector<std::int64_t> heads;
  for (std::int64_t step = 0; step < length; ++step) {
    if (step == 0 || keys[step] != keys[step - 1]) heads.push_back(step);
  }
  const std::int64_t runs = std::ssize(heads);
  heads.push_back(length);
  const std::int64_t room = seed % 4 == 1 ? runs / 2 : runs + 3;

  Array key_array(on, given.key, {steps}, {.steps = {given.is_strided ? -2 : 1}, .offset = 1});
  key_array.assign(keys);
  std::vector<Array> arrays;
  Views inputs;
  Views outputs;
  for (std::size_t i = 0; i < items.size(); ++i) {
    inputs.push_back(arrays.emplace_back(blank(model.inputs[i], {steps, columns}, on)).view());
    arrays.back().assign(items[i]);
  }
  for (const DType type : model.outputs) {
    outputs.push_back(arrays.emplace_back(blank(type, {room, columns}, on)).view());
  }
  Array unique = blank(f64, {room}, on);
  Array count = blank(i32, {}, on);
  Array used = array_of(i64, {static_cast<Value>(length)}, on);
  ReduceOptions options{.over = axis(0), .parameters = model.parameters};
  if (given.has_length) options.length = used.view();
  for (const Value value : init) options.init.push_back(static_cast<std::int64_t>(value));
  const View by_step = key_array.view();
  on.reduce_by_key(columns == 1
                       ? View(by_step.data(), given.key, {steps, 1}, {by_step.strides()[0], 0})
                       : by_step,
                   inputs, unique.view(), outputs, count.view(), model.op, options);

  Values firsts(room, unwritten(f64));
  std::vector<Values> totals;
  totals.reserve(model.outputs.size());
  for (const DType type : model.outputs) totals.emplace_back(room * columns, unwritten(type));
  for (std::int64_t run = 0; run < std::min(runs, room); ++run) {
    firsts[run] = keys[heads[run]];
    for (std::int64_t column = 0; column < columns; ++column) {
      std::vector<Values> row(items.size());
      for (std::size_t i = 0; i < items.size(); ++i) {
        for (auto step = heads[run]; step < heads[run + 1]; ++step)
          row[i].push_back(items[i][step * columns + column]);
      }
      const Values expected = reference_row(request, row, init, heads[run]).totals;
      for (std::size_t i = 0; i < totals.size(); ++i)
        totals[i][run * columns + column] = expected[i];
    }
  }
  const std::string name = fmt::format("{} of ({}, {}), seed {}: ", given.op, steps, columns, seed);
  require_same(name + "the count", count.values(), {static_cast<Value>(runs)});
  require_same(name + "the keys", unique.values(), firsts);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    require_same(name + "the results", arrays[items.size() + i].values(), totals[i]);
  }
}

TEST_CASE("a small run of reduces by key, against a serial loop") {
  const std::vector<KeyCase> cases{{kMixer, i32, 1},
                                   {kMixer, f16, 1, true, true},
                                   {kMixer, i64, 300, false, true},
                                   {"sum", u8, 1},
                                   {kMaxWithIndex, f64, 1}};
  in_parallel(cases.size(), [&](std::size_t index) {
    for (std::uint64_t seed = 0; seed < 14; ++seed) check_reduce(cases[index], seed);
  });
}

TEST_CASE("a small run of scans by key, against a serial loop") {
  std::vector<Scenario> scenarios;
  std::mt19937_64 random(3);
  for (int number = 0; number < 16; ++number) {
    const bool is_sum = number % 4 >= 2;
    Scenario scenario{.request = {.op = is_sum ? "sum" : kMixer,
                                  .input = is_sum ? f32 : u32,
                                  .exclusive = number % 4 == 1 || number % 4 == 2,
                                  .reverse = number % 2 == 1},
                      .shape = {number < 4 ? 90 : 70'001},
                      .cut = Cut::kKeys,
                      .seed = number / 4 % 2 == 0 ? SeedKind::kNone : SeedKind::kHost,
                      .in_place = true,
                      .tiles = Tiles::kSmall};
    const Values keys = random_keys(scenario.shape[0], random);
    for (std::int64_t i = 1; i < std::ssize(keys); ++i) {
      if (keys[i] != keys[i - 1]) scenario.offsets.push_back(i);
    }
    scenarios.push_back(scenario);
  }
  in_parallel(scenarios.size(), [&](std::size_t index) { run_scenario(scenarios[index], index); });
}

TEST_CASE("keys are compared as numbers, and may be made unique in place") {
  Array keys = array_of(f32, {0, -0.0L, NAN, NAN, 2, 2, 2, 0});
  Array lengths = blank(u8, {8});
  Array count = blank(i64, {});
  const Engine fresh({.device = device()});
  fresh.unique_consecutive(keys.view(), keys.view(), lengths.view(), count.view());
  check_values(keys, {0, NAN, NAN, 2, 0, 2, 2, 0});
  check_values(lengths, {2, 1, 1, 3, 1, unwritten(u8), unwritten(u8), unwritten(u8)});
  check_values(count, {5});
  CHECK(fresh.stats().launches == 1);
  fresh.unique_consecutive(keys.view(), unused, unused, count.view());
  check_values(count, {7});
}

TEST_CASE("a plan over keys takes new arrays") {
  const View none{nullptr, i32, {4}};
  const Plan plan = engine().plan_reduce(
      none, none, ops::max,
      {.over = by_key(none), .unique_keys = none, .count = {nullptr, i32, {}}});
  Array keys = array_of(i32, {5, 5, 1, 5});
  Array x = array_of(i32, {1, 2, 3, 4});
  Array count = blank(i32, {});
  plan.launch(x.view(), x.view(),
              {.boundaries = keys.view(), .count = count.view(), .unique_keys = keys.view()});
  check_values(x, {2, 3, 4, 4});
  check_values(keys, {5, 1, 5, 5});
  check_values(count, {3});
}

TEST_CASE("unique keys of another type may not replace the keys, and lengths must fit") {
  Array keys = blank(i32, {300});
  Array lengths = blank(u8, {300});
  Array count = blank(i64, {});
  const View as_floats(const_cast<void*>(keys.view().data()), f32, {300});
  check_error([&] { engine().unique_consecutive(keys.view(), as_floats, unused, count.view()); },
              ErrorCode::kInvalidArgument, "overlaps keys");
  check_error([&] { engine().unique_consecutive(keys.view(), unused, lengths.view(), unused); },
              ErrorCode::kInvalidArgument, "must be an integer type that holds 300");
  check_error(
      [&] {
        engine().unique_consecutive(keys.view(), unused, unused, unused, {.count = count.view()});
      },
      ErrorCode::kInvalidArgument, "are its arguments, and not options");
}

TEST_CASE("a wrong call by key is refused") {
  const View keys{nullptr, i32, {6}};
  const View x{nullptr, f32, {6}};
  const View count{nullptr, i64, {}};
  const auto refused = [](const std::function<void()>& call, std::string_view text) {
    check_error(call, ErrorCode::kInvalidArgument, text);
  };
  const Engine& on = engine();
  refused(
      [&] {
        on.reduce_by_key({nullptr, i32, {5}}, x, keys, x, count, ops::sum);
      },
      "keys shape (5,) differs from input shape (6,)");
  refused(
      [&] {
        on.reduce_by_key(keys, x, {nullptr, i32, {4}}, x, count, ops::sum);
      },
      "output shape (6,) should be (4,)");
  refused([&] { on.reduce_by_key(keys, x, unused, unused, unused, ops::sum); },
          "every output is `unused`");
  refused([&] { on.reduce_by_key(unused, x, keys, x, count, ops::sum); },
          "keys cannot be `unused`");
  refused([&] { on.reduce_by_key(keys, x, keys, x, count, ops::sum, {.over = blocks(2)}); },
          "`over` may only name an axis");
  refused([&] { on.unique_consecutive(keys, keys, unused, {nullptr, f32, {}}); }, "count is f32");
  refused([&] { on.reduce(x, count, ops::sum, {.count = count}); },
          "unique_keys and count need keys");
  refused([&] { on.scan(x, x, ops::sum, {.over = by_key(keys), .total = x}); },
          "keys do not say how many totals there are");
  refused([&] { std::ignore = reduced_shape({6}, by_key(keys)); }, "known only on the device");
}

}  // namespace
}  // namespace warpfold::test
