// Scans whose blocks walk down their columns.
#include "tests/support/scenario.h"

namespace warpfold::test {
namespace {

bool is_walked(const Scenario& scenario) {
  return schedule_of(scenario).spec.row_class == detail::RowClass::kWalk;
}

TEST_CASE("a small run of walked columns, with one, two and four threads for each") {
  const std::vector<Request> requests{
      {.op = kMixer, .input = u32},
      {.op = kMixer, .input = u32, .exclusive = true, .reverse = true},
      {.op = "sum", .input = bf16, .output = f32, .reverse = true},
      {.op = "max", .input = u8, .exclusive = true},
      {.op = kMaxWithIndex, .input = f64}};
  in_parallel(requests.size(), [&](std::size_t index) {
    for (const std::int64_t length : {2, 7, 8, 9, 16, 23, 24, 25, 33, 41, 64, 66, 101, 529}) {
      // The blocks cross from one batch into the next, and the last is not full.
      Scenario scenario{.request = requests[index],
                        .shape = {1 + length % 3, length, 144},
                        .cut = Cut::kAxes,
                        .axes = {1},
                        .seed = length % 2 == 0 ? SeedKind::kEachRowOnDevice : SeedKind::kNone,
                        .gives_total = true,
                        .in_place = length % 5 < 2 && index < 2,
                        .tiles = Tiles::kWalked,
                        .portable = index == 1};
      scenario.layouts[0].offset = length % 4 == 1 ? 1 : 0;
      if (!is_walked(scenario)) throw std::runtime_error(scenario.text() + " is not walked");
      run_scenario(scenario, index);
    }
  });
}

TEST_CASE("only many long columns are walked") {
  const auto scan_of = [](const Shape& shape, DType type) {
    return Scenario{{.input = type}, shape, Cut::kAxes, {0}};
  };
  CHECK(!is_walked(scan_of({16, 20'000}, f32)));
  CHECK(!is_walked(scan_of({2000, 1000}, f32)));
  CHECK(!is_walked(scan_of({100'000, 20'000}, f32)));
  CHECK(!is_walked(scan_of({300, 20'001}, bf16)));
  CHECK(is_walked(scan_of({300, 20'001}, f32)));
  CHECK(is_walked(scan_of({3000, 20'000}, f32)));
  CHECK(!is_walked(scan_of({3000, 20'001}, f32)));
  CHECK(is_walked(scan_of({200, 300'001}, f32)));
  const Scenario scenario = scan_of({255, 8196}, u32);
  CHECK(is_walked(scenario));
  if (on_gpu()) CHECK_NOTHROW(run_scenario(scenario, 1));
}

TEST_CASE("a small run of a walked gradient, which reads the next step's gate") {
  constexpr std::int64_t kColumns = 132;
  for (const std::int64_t length : {8, 32, 75}) {
    const Shape shape{length, kColumns};
    std::mt19937_64 random(length);
    std::array<Values, 3> drawn;
    for (Values& items : drawn) {
      items.resize(items_in(shape));
      for (Value& item : items) item = static_cast<int>(random() % 3) - 1;
    }
    const auto gradients = [&](Tiles tiles, bool reverse) {
      const Engine& on = engine_with(tiles);
      std::vector<Array> arrays;
      for (std::size_t i = 0; i < 6; ++i) {
        arrays.push_back(blank(f32, shape, on));
        if (i < drawn.size()) arrays.back().assign(drawn.at(i));
      }
      const Views inputs{arrays[0].view(), arrays[1].view()};
      const ScanOptions options{.over = axis(0), .reverse = reverse};
      on.scan(inputs, arrays[3].view(), ops::recurrence, options);
      on.scan_vjp(
          {inputs, arrays[3].view(), arrays[2].view(), {arrays[4].view(), arrays[5].view()}},
          ops::recurrence, options);
      return std::pair{arrays[4].values(), arrays[5].values()};
    };
    for (const bool reverse : {false, true}) {
      CHECK((gradients(Tiles::kWalked, reverse) == gradients(Tiles::kUsual, reverse)));
    }
  }
}

}  // namespace
}  // namespace warpfold::test
