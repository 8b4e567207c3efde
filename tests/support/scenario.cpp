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
  return (scenario.cut != Cut::kAxes && scenario.axes.empty()) ||
         std::ranges::count(scenario.axes, axis) != 0;
}

bool has_heads(const Scenario& scenario) { return scenario.cut >= Cut::kFlags; }

std::size_t line_length(const Scenario& scenario) {
  return scenario.axes.empty() ? items_in(scenario.shape) : scenario.shape[scenario.axes[0]];
}

// Of the axes before the one that is cut.
Shape batch_shape(const Scenario& scenario) {
  return {scenario.shape.begin(),
          scenario.shape.begin() + (scenario.axes.empty() ? 0 : scenario.axes[0])};
}

// That of offsets, flags or keys with `count` items for each line.
Shape marks_shape(const Scenario& scenario, std::size_t count) {
  Shape shape = scenario.is_batched ? batch_shape(scenario) : Shape{};
  shape.push_back(static_cast<std::int64_t>(count));
  return shape;
}

std::size_t offsets_in_line(const Scenario& scenario) {
  return scenario.offsets.size() / items_in(marks_shape(scenario, 1));
}

// The steps [first, second) of each of a line's segments.
std::vector<std::pair<std::size_t, std::size_t>> segments_of(const Scenario& scenario,
                                                             std::size_t batch) {
  std::vector<std::pair<std::size_t, std::size_t>> all;
  const std::size_t length = line_length(scenario);
  const std::size_t count = offsets_in_line(scenario);
  const std::size_t first = scenario.is_batched ? batch * count : 0;
  const std::span offsets = std::span(scenario.offsets).subspan(first, count);
  if (scenario.cut == Cut::kSegments) {
    for (std::size_t i = 0; i + (scenario.ends.empty() ? 1 : 0) < count; ++i) {
      all.emplace_back(offsets[i],
                       scenario.ends.empty() ? offsets[i + 1] : scenario.ends[first + i]);
    }
    return all;
  }
  for (std::size_t step = 0; step < length; ++step) {
    const bool opens = has_heads(scenario) ? step == 0 || std::ranges::binary_search(offsets, step)
                                           : step % scenario.request.block == 0;
    if (opens) all.emplace_back(step, step);
    all.back().second = step + 1;
  }
  return all;
}

Shape row_shape(const Scenario& scenario) {
  const bool is_cut = scenario.cut > Cut::kAxes;
  const auto segments = static_cast<std::int64_t>(is_cut ? segments_of(scenario, 0).size() : 0);
  if (is_cut && scenario.axes.empty()) return {segments};
  Shape shape;
  for (std::size_t axis = 0; axis < scenario.shape.size(); ++axis) {
    if (!combines(scenario, axis)) shape.push_back(scenario.shape[axis]);
    if (combines(scenario, axis) && is_cut) shape.push_back(segments);
  }
  return shape;
}

struct Row {
  Items items;  // by their place in row-major order
  std::int64_t first_index = 0;
};

std::vector<Row> rows_of(const Scenario& scenario) {
  const std::size_t size = items_in(scenario.shape);
  const auto limit = static_cast<std::size_t>(scenario.length.value_or(INT64_MAX));
  if (scenario.cut > Cut::kAxes) {
    const std::size_t inner =
        scenario.axes.empty()
            ? 1
            : items_in({scenario.shape.begin() + scenario.axes[0] + 1, scenario.shape.end()});
    std::vector<Row> rows;
    for (std::size_t batch = 0; batch < items_in(batch_shape(scenario)); ++batch) {
      for (const auto& [begin, end] : segments_of(scenario, batch)) {
        for (std::size_t column = 0; column < inner; ++column) {
          Row& row = rows.emplace_back(
              Row{{}, has_heads(scenario) ? static_cast<std::int64_t>(begin) : 0});
          for (std::size_t step = begin; step < std::min(end, limit); ++step) {
            row.items.push_back((batch * line_length(scenario) + step) * inner + column);
          }
        }
      }
    }
    return rows;
  }
  std::vector<Row> rows(items_in(row_shape(scenario)));
  for (std::size_t item = 0; item < size; ++item) {
    std::size_t row = 0;
    std::size_t weight = 1;
    for (std::size_t axis = scenario.shape.size(), rest = item; axis-- > 0;
         rest /= scenario.shape[axis]) {
      if (combines(scenario, axis)) continue;
      row += rest % scenario.shape[axis] * weight;
      weight *= scenario.shape[axis];
    }
    if (rows[row].items.size() < limit) rows[row].items.push_back(item);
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
    options.over = partition_of(scenario, make);
    if (scenario.length) options.length = make("length", scenario.offset_type, {}, {});
    options.zero_gaps = scenario.zero_gaps;
    options.exclusive = scenario.request.exclusive;
    options.reverse = scenario.request.reverse;
    options.accumulator = scenario.request.accumulator;
    options.parameters = model.parameters;
    reduce_options = {options.over, options.init, options.accumulator, options.parameters};
    reduce_options.length = options.length;
  }

  template <class Maker>
  static Partition partition_of(const Scenario& scenario, Maker make) {
    if (scenario.cut == Cut::kFlat) return {};
    if (scenario.cut == Cut::kAxes) return axes(Dims(scenario.axes));
    Partition over = blocks(scenario.request.block);
    if (has_heads(scenario)) {
      const bool is_flat = scenario.axes.empty();
      const View heads =
          make("cuts", scenario.cut == Cut::kFlags ? u8 : scenario.offset_type,
               is_flat ? scenario.shape : marks_shape(scenario, line_length(scenario)),
               is_flat ? scenario.layouts[4] : Layout{});
      over = scenario.cut == Cut::kFlags ? head_flags(heads) : by_key(heads);
    } else if (scenario.cut == Cut::kSegments) {
      const Shape shape = marks_shape(scenario, offsets_in_line(scenario));
      const View offsets = make("cuts", scenario.offset_type, shape, {});
      over = scenario.ends.empty()
                 ? segments(offsets)
                 : segments(offsets, make("ends", i64, shape, {.steps = Shape(shape.size(), -2)}));
    }
    return scenario.axes.empty() ? over : over.along(scenario.axes[0]);
  }

  Views inputs;
  Views outputs;
  ScanOptions options;
  ReduceOptions reduce_options;
};

Values cut_values(const Scenario& scenario) {
  if (scenario.cut == Cut::kSegments) return {scenario.offsets.begin(), scenario.offsets.end()};
  Values marks;
  for (std::size_t batch = 0; batch < items_in(marks_shape(scenario, 1)); ++batch) {
    for (std::size_t run = 0; const auto& [begin, end] : segments_of(scenario, batch)) {
      // A key comes back soon, and the first item needs no flag.
      marks.resize(marks.size() + end - begin, scenario.cut == Cut::kKeys ? ++run % 3 : 0);
      if (scenario.cut == Cut::kFlags)
        marks[marks.size() - (end - begin)] = begin == 0 ? 0 : 1 + begin % 200;
    }
  }
  return marks;
}

}  // namespace

std::string Scenario::text() const {
  std::string text = fmt::format(
      "{} {} {} to {} of ({}), cut {} ({}) block {} with {} offsets, exclusive {}, reverse {}, "
      "seed {}, "
      "total {}, in place {}, tiles {}, portable {}, batched {}, {} ends, length {}, zero gaps {}, "
      "strides",
      request.is_scan ? "scan" : "reduce", request.op, name_of(request.input),
      name_of(request.output), fmt::join(shape, ", "), static_cast<int>(cut), fmt::join(axes, ", "),
      request.block, offsets.size(), request.exclusive, request.reverse, static_cast<int>(seed),
      gives_total, in_place, static_cast<int>(tiles), portable, is_batched, ends.size(),
      length.value_or(-1), zero_gaps);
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
  const std::vector<Row> rows = rows_of(scenario);
  std::vector<Values> inputs = model.random_inputs(size, random);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = arrays["input"][i].assign(inputs[i]);
  for (Array& cuts : arrays["cuts"]) cuts.assign(cut_values(scenario));
  for (Array& ends : arrays["ends"]) ends.assign({scenario.ends.begin(), scenario.ends.end()});
  for (Array& length : arrays["length"])
    length.assign({static_cast<Value>(scenario.length.value_or(0))});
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
  if (scenario.zero_gaps) std::ranges::fill(scanned, Values(size));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::vector<Values> items(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (const std::size_t item : rows[row].items) items[i].push_back(inputs[i][item]);
    }
    const RowResults expected =
        reference_row(scenario.request, items, seeds[row], rows[row].first_index);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      totals[i].push_back(expected.totals[i]);
      for (std::size_t step = 0; scenario.request.is_scan && step < rows[row].items.size();
           ++step) {
        scanned[i][rows[row].items[step]] = expected.scanned[i][step];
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
