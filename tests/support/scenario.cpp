#include "tests/support/scenario.h"

#include <fmt/ranges.h>

#include <map>
#include <numeric>
#include <utility>

#include "tests/support/cases.h"
#include "tests/support/model.h"
#include "tests/support/planning.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {
namespace {

using Items = std::vector<std::size_t>;

bool combines(const Scenario& scenario, std::size_t axis) {
  return scenario.cut != Cut::kAxes || std::ranges::count(scenario.axes, axis) != 0;
}

Shape row_shape(const Scenario& scenario) {
  const auto size = static_cast<std::int64_t>(items_in(scenario.shape));
  if (scenario.cut == Cut::kSegments) return {std::ssize(scenario.offsets) - 1};
  if (scenario.cut == Cut::kBlocks)
    return {(size + scenario.request.block - 1) / scenario.request.block};
  Shape shape;
  for (std::size_t axis = 0; axis < scenario.shape.size(); ++axis) {
    if (!combines(scenario, axis)) shape.push_back(scenario.shape[axis]);
  }
  return shape;
}

// Each row's items, by their place in row-major order.
std::vector<Items> rows_of(const Scenario& scenario) {
  const std::size_t size = items_in(scenario.shape);
  std::vector<Items> rows(scenario.cut == Cut::kFlags ? 0 : items_in(row_shape(scenario)));
  for (std::size_t row = 0; scenario.cut == Cut::kSegments && row < rows.size(); ++row) {
    rows[row].resize(scenario.offsets[row + 1] - scenario.offsets[row]);
    std::iota(rows[row].begin(), rows[row].end(), scenario.offsets[row]);
  }
  for (std::size_t item = 0; scenario.cut != Cut::kSegments && item < size; ++item) {
    std::size_t row = 0;
    std::size_t weight = 1;
    for (std::size_t axis = scenario.shape.size(), rest = item; axis-- > 0;
         rest /= scenario.shape[axis]) {
      if (combines(scenario, axis)) continue;
      row += rest % scenario.shape[axis] * weight;
      weight *= scenario.shape[axis];
    }
    if (scenario.cut == Cut::kBlocks) row = item / scenario.request.block;
    if (scenario.cut == Cut::kFlags) {
      if (item == 0 || std::ranges::binary_search(scenario.offsets, item)) rows.emplace_back();
      row = rows.size() - 1;
    }
    rows[row].push_back(item);
  }
  return rows;
}

// The call's views and options. `make(type, shape, layout)` gives each array's view.
struct Call {
  template <class Maker>
  Call(const Scenario& scenario, const Model& model, const Values& host_seed, Maker make) {
    const Shape by_row = row_shape(scenario);
    Layout row_layout;
    if (scenario.scatters_rows) {
      row_layout = {std::vector<std::size_t>(by_row.size()), Shape(by_row.size(), 1), 1, 3};
      std::iota(row_layout.order.rbegin(), row_layout.order.rend(), 0);
      if (!by_row.empty()) row_layout.steps[0] = -2;
    }
    for (std::size_t i = 0; i < model.inputs.size(); ++i) {
      inputs.push_back(make("input", model.inputs[i], scenario.shape, scenario.layouts[i]));
    }
    for (std::size_t i = 0; i < model.outputs.size(); ++i) {
      const bool is_unused = std::cmp_equal(i, scenario.unused_output);
      const DType type = model.outputs[i];
      if (scenario.request.is_scan) {
        outputs.push_back(is_unused ? unused
                          : scenario.in_place && i == 0
                              ? inputs[0]
                              : make("output", type, scenario.shape, scenario.layouts[2 + i]));
      }
      if (!scenario.request.is_scan || scenario.gives_total) {
        options.total.push_back(is_unused ? unused : make("total", type, by_row, row_layout));
      }
    }
    for (std::size_t i = 0; scenario.seed != SeedKind::kNone && i < model.seeds.size(); ++i) {
      if (scenario.seed == SeedKind::kHost) {
        options.init.push_back(static_cast<std::int64_t>(host_seed[i]));
      } else {
        const bool each = scenario.seed == SeedKind::kEachRowOnDevice;
        options.init.push_back(
            make("seed", model.seeds[i], each ? by_row : Shape{}, each ? row_layout : Layout{}));
      }
    }
    if (scenario.cut == Cut::kAxes) options.over = axes(Dims(scenario.axes));
    if (scenario.cut == Cut::kBlocks) options.over = blocks(scenario.request.block);
    if (scenario.cut == Cut::kFlags) {
      options.over = head_flags(make("cuts", u8, scenario.shape, scenario.layouts[4]));
    }
    if (scenario.cut == Cut::kSegments) {
      options.over =
          segments(make("cuts", scenario.offset_type, {std::ssize(scenario.offsets)}, {}));
    }
    options.exclusive = scenario.request.exclusive;
    options.reverse = scenario.request.reverse;
    options.accumulator = scenario.request.accumulator;
    options.parameters = model.parameters;
    reduce_options = {options.over, options.init, options.accumulator, options.parameters};
  }

  Views inputs;
  Views outputs;
  ScanOptions options;
  ReduceOptions reduce_options;
};

Values cut_values(const Scenario& scenario) {
  if (scenario.cut == Cut::kSegments) return {scenario.offsets.begin(), scenario.offsets.end()};
  Values flags(items_in(scenario.shape));
  for (const std::size_t head : scenario.offsets) {
    if (head < flags.size()) flags[head] = static_cast<Value>(1 + head % 200);
  }
  return flags;
}

}  // namespace

std::string Scenario::text() const {
  std::string text = fmt::format(
      "{} {} {} to {} of ({}), cut {} ({}) block {} with {} offsets, exclusive {}, reverse {}, "
      "seed {}, "
      "total {}, in place {}, tiles {}, portable {}, strides",
      request.is_scan ? "scan" : "reduce", request.op, name_of(request.input),
      name_of(request.output), fmt::join(shape, ", "), static_cast<int>(cut), fmt::join(axes, ", "),
      request.block, offsets.size(), request.exclusive, request.reverse, static_cast<int>(seed),
      gives_total, in_place, static_cast<int>(tiles), portable);
  for (const Layout& layout : layouts)
    text += fmt::format(" ({})", fmt::join(layout.strides(shape), ", "));
  return text;
}

detail::Schedule schedule_of(const Scenario& scenario) {
  const Model model(scenario.request);
  const Call call(scenario, model, {1, 1},
                  [](std::string_view, DType type, const Shape& shape, const Layout& layout) {
                    // NOLINTNEXTLINE(performance-no-int-to-ptr): only its alignment is looked at
                    void* data = reinterpret_cast<void*>(256 + layout.offset * size_of(type));
                    return View(data, type, Dims(shape), Dims(layout.strides(shape)));
                  });
  const Invocation made =
      scenario.request.is_scan
          ? Invocation(call.inputs, call.outputs, model.op, call.options)
          : Invocation(call.inputs, call.options.total, model.op, call.reduce_options);
  if (detail::Problem(made.call).writes_nothing()) return {};
  return schedule_of(made, kH100, tuning_of(scenario.tiles));
}

void run_scenario(const Scenario& scenario, std::uint64_t seed) try {
  std::mt19937_64 random(seed);
  const Engine& on = engine_with(scenario.tiles, scenario.portable);
  const Model model(scenario.request);
  const Values host_seed = model.random_seed(random);
  std::map<std::string_view, std::vector<Array>> arrays;
  const Call call(scenario, model, host_seed,
                  [&](std::string_view role, DType type, const Shape& shape, const Layout& layout) {
                    return arrays[role].emplace_back(on, type, shape, layout).view();
                  });

  const std::size_t size = items_in(scenario.shape);
  const std::vector<Items> rows = rows_of(scenario);
  std::vector<Values> inputs = model.random_inputs(size, random);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = arrays["input"][i].assign(inputs[i]);
  for (Array& cuts : arrays["cuts"]) cuts.assign(cut_values(scenario));
  std::vector<Values> seeds(rows.size() + 1,
                            scenario.seed == SeedKind::kNone ? Values{} : host_seed);
  for (Values& own : seeds) {
    if (scenario.seed == SeedKind::kEachRowOnDevice) own = model.random_seed(random);
  }
  for (std::size_t i = 0; i < arrays["seed"].size(); ++i) {
    Values values;
    for (const Values& own : seeds) values.push_back(own[i]);
    arrays["seed"][i].assign(values);
  }

  if (scenario.request.is_scan) {
    on.scan(call.inputs, call.outputs, model.op, call.options);
  } else {
    on.reduce(call.inputs, call.options.total, model.op, call.reduce_options);
  }

  std::vector<Values> scanned;
  scanned.reserve(model.outputs.size());
  std::vector<Values> totals(model.outputs.size());
  for (const DType type : model.outputs) scanned.emplace_back(size, unwritten(type));
  if (scenario.in_place) scanned[0] = decode(encode(inputs[0], model.inputs[0]), model.inputs[0]);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::vector<Values> items(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (const std::size_t item : rows[row]) items[i].push_back(inputs[i][item]);
    }
    const auto first_index =
        static_cast<std::int64_t>(scenario.cut == Cut::kFlags ? rows[row][0] : 0);
    const RowResults expected = reference_row(scenario.request, items, seeds[row], first_index);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      totals[i].push_back(expected.totals[i]);
      for (std::size_t step = 0; scenario.request.is_scan && step < rows[row].size(); ++step) {
        scanned[i][rows[row][step]] = expected.scanned[i][step];
      }
    }
  }

  auto output = arrays["output"].begin();
  auto total = arrays["total"].begin();
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (std::cmp_equal(i, scenario.unused_output)) continue;
    if (total != arrays["total"].end()) require_same("the total", total++->values(), totals[i]);
    if (!scenario.request.is_scan) continue;
    const Array& array = scenario.in_place && i == 0 ? arrays["input"][0] : *output++;
    require_same("the output", array.values(), scanned[i]);
  }
  for (std::size_t i = scenario.in_place ? 1 : 0; i < inputs.size(); ++i) {
    require_same("the input", arrays["input"][i].values(), inputs[i]);
  }
} catch (const std::exception& error) {
  throw std::runtime_error(fmt::format("{}: {}", scenario.text(), error.what()));
}

}  // namespace warpfold::test
