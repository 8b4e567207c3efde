// From row lengths to offsets, and then over the ragged rows, with no trip to the host between.
#include <cstdint>

#include "example.h"

namespace wf = warpfold;

namespace {

void ragged_rows(const wf::Engine& engine) {
  constexpr std::size_t kRows = 4;
  wf::Buffer lengths = example::upload<std::int32_t>(engine, {3, 0, 1, 2});
  wf::Buffer values = example::upload<float>(engine, {1, 5, 2, 7, 4, 6});
  wf::Buffer offsets = engine.allocate((kRows + 1) * sizeof(std::int64_t));
  wf::Buffer sums = engine.allocate(kRows * sizeof(float));

  // The scan gives the first n offsets, and its total is the last.
  auto* offset = static_cast<std::int64_t*>(offsets.data());
  engine.scan({lengths.data(), wf::i32, {kRows}}, {offset, wf::i64, {kRows}}, wf::ops::sum,
              {.exclusive = true, .total = {offset + kRows, wf::i64, {}}});

  const wf::View x{values.data(), wf::f32, {6}};
  const wf::Partition rows = wf::segments({offset, wf::i64, {kRows + 1}});
  engine.reduce(x, {sums.data(), wf::f32, {kRows}}, wf::ops::sum, {.over = rows});
  engine.scan(x, x, wf::ops::max, {.over = rows});

  example::show<std::int64_t>("offsets", offsets, {0, 3, 3, 4, 6});
  example::show<float>("sum of each row", sums, {8, 0, 7, 10});
  example::show<float>("running maximum in each row", values, {1, 5, 5, 7, 4, 6});
}

}  // namespace

int main() { return example::run(ragged_rows); }
