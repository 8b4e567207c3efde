// The median of each of some rows of very different lengths, by quickselect with a team.
//
// The search is serial code, with loops and branches that depend on the data. It opens a region
// only to look at a row's items, with as many threads as that row can use.
#include <algorithm>
#include <cstdint>
#include <random>

#include "example.h"

namespace wf = warpfold;

namespace {

const wf::KernelSource medians_of_rows{.name = "medians",
                                       .inputs = {{"items"}, {"offsets", wf::i64}},
                                       .outputs = {{"medians"}},
                                       .constants = {{"kItemsPerThread", wf::i32, 8}},
                                       .body = R"(
fork_join([&](const Region& serial) {
  for (i64 row = block_index(); row < medians.size(); row += block_count()) {
    const i64 begin = offsets[row], end = offsets[row + 1], middle = (end - begin - 1) / 2;
    T low = lowest<T>(), high = highest<T>();   // the median lies between them
    for (T pivot = items[begin];;) {
      const i64 threads = (end - begin) / kItemsPerThread;
      const Census census = serial.parallel(threads, [=](const Region& team) {
        Census own{0, 0, pivot, pivot};
        team.for_each(begin, end, [&](i64 i) {
          const T item = items[i];
          own.below += item < pivot, own.equal += item == pivot;
          if (low < item && item < pivot) own.lesser = item;
          if (pivot < item && item < high) own.greater = item;
        });
        return team.reduce(own, [=](Census l, Census r) {
          return Census{l.below + r.below, l.equal + r.equal,
                        l.lesser != pivot ? l.lesser : r.lesser,
                        l.greater != pivot ? l.greater : r.greater};
        });
      });
      if (middle < census.below) {
        high = pivot, pivot = census.lesser;
      } else if (middle >= census.below + census.equal) {
        low = pivot, pivot = census.greater;
      } else {
        medians[row] = pivot;
        break;
      }
    }
  }
});)",
                                       .helpers = R"(
// How a row's finite items compare with a pivot, and one on each side to try next.
struct Census {
  i64 below, equal;
  T lesser, greater;
};)"};

void ragged_medians(const wf::Engine& engine) {
  constexpr std::size_t kRows = 40;
  std::mt19937 random(3);
  std::vector<float> values;
  std::vector<std::int64_t> starts{0};
  std::vector<float> expected;
  while (expected.size() < kRows) {
    std::vector<float> row(1 + (random() % 4096 >> expected.size() % 12));
    for (float& value : row) value = static_cast<float>(random() % 2000) / 8;
    values.insert(values.end(), row.begin(), row.end());
    starts.push_back(std::ssize(values));
    std::ranges::sort(row);
    expected.push_back(row[(row.size() - 1) / 2]);
  }
  wf::Buffer items = example::upload(engine, values);
  wf::Buffer offsets = example::upload(engine, starts);
  wf::Buffer medians = engine.allocate(kRows * sizeof(float));

  engine.launch(wf::Kernel(medians_of_rows),
                {{"items", {items.data(), wf::f32, {values.size()}}},
                 {"offsets", {offsets.data(), wf::i64, {kRows + 1}}},
                 {"medians", {medians.data(), wf::f32, {kRows}}}},
                {.fill_device = true, .threads = 128});

  example::show("medians", medians, expected);
}

}  // namespace

int main() { return example::run(ragged_medians); }
