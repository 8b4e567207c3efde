#include "benchmarks/workloads.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <set>

namespace warpfold::bench {
namespace {

constexpr std::int64_t kItems = std::int64_t{1} << 28;

Workload scan(const char* id, std::int64_t length) { return {id, true, kItems / length, length}; }
Workload sum(const char* id, std::int64_t length) { return {id, false, kItems / length, length}; }

Workload flat(const char* id, bool is_scan, int log2_length, Method method) {
  return {.id = id, .is_scan = is_scan, .length = std::int64_t{1} << log2_length, .method = method};
}

Workload along_axis(const char* id, bool is_scan, std::int64_t rows, std::int64_t columns) {
  return {id, is_scan, rows, kItems / rows / columns, columns};
}

Workload ragged(const char* id, bool is_scan, Ragged lengths) {
  return {.id = id, .is_scan = is_scan, .length = kItems, .ragged = lengths};
}

Workload of_task(const char* id, bool is_scan, Task task) {
  return {.id = id, .is_scan = is_scan, .length = kItems, .task = task};
}

Workload strided(const char* id, bool is_scan, Strides strides) {
  return {.id = id, .is_scan = is_scan, .rows = 16384, .length = 16384, .strides = strides};
}

}  // namespace

std::string_view name_of(Task task) {
  constexpr std::array kNames{
      "sum", "sum", "max", "argmax", "var", "logsumexp", "max_with_index", "recurrence", "select"};
  return kNames.at(static_cast<std::size_t>(task));
}

std::vector<Workload> workloads() {
  return {
      scan("scan-flat", kItems),
      {.id = "scan-flat-u64", .length = kItems / 2, .input = u64},
      {.id = "scan-flat-bf16", .length = kItems, .input = bf16},
      {.id = "scan-flat-u8", .length = kItems * 4, .input = u8},
      {.id = "scan-reverse", .length = kItems, .reverse = true},
      scan("scan-blocks-4", 4),
      scan("scan-blocks-32", 32),
      scan("scan-blocks-100", 100),
      scan("scan-blocks-1024", 1024),
      scan("scan-blocks-128k", 1 << 17),
      scan("scan-blocks-16m", 1 << 24),
      sum("sum-flat", kItems),
      sum("sum-blocks-4", 4),
      sum("sum-blocks-32", 32),
      sum("sum-blocks-100", 100),
      sum("sum-blocks-1024", 1024),
      sum("sum-blocks-16m", 1 << 24),
      flat("scan-1k", true, 10, Method::kBackToBack),
      flat("scan-1m", true, 20, Method::kBackToBack),
      flat("scan-16m", true, 24, Method::kBackToBack),
      flat("sum-64k", false, 16, Method::kBackToBack),
      flat("compile-cold", true, 20, Method::kCompile),
      flat("cache-hit", true, 20, Method::kCacheHit),
      flat("launch-overhead", true, 10, Method::kHostTime),

      along_axis("scan-columns", true, 1, 16384),
      along_axis("scan-tall-64", true, 1, 64),
      along_axis("scan-tall-4", true, 1, 4),
      along_axis("scan-middle", true, 64, 1024),
      along_axis("sum-columns", false, 1, 16384),
      along_axis("sum-tall-64", false, 1, 64),
      along_axis("sum-tall-4", false, 1, 4),
      along_axis("sum-middle", false, 64, 1024),
      ragged("sum-ragged-tiny", false, Ragged::kTiny),
      ragged("sum-ragged-mid", false, Ragged::kMid),
      ragged("sum-ragged-skew", false, Ragged::kSkew),
      ragged("scan-ragged-tiny", true, Ragged::kTiny),
      ragged("scan-ragged-skew", true, Ragged::kSkew),
      {.id = "argmax-flat",
       .is_scan = false,
       .length = kItems,
       .output = i64,
       .task = Task::kArgmax},
      of_task("var-flat", false, Task::kVar),
      of_task("logsumexp-flat", false, Task::kLogSumExp),
      of_task("logcumsumexp-flat", true, Task::kLogSumExp),
      {.id = "cummax-index", .length = 1 << 24, .task = Task::kMaxWithIndex},
      of_task("select-half", true, Task::kSelect),
      {.id = "recurrence-rows", .rows = 32768, .length = 8192, .task = Task::kRecurrence},
      {.id = "recurrence-middle",
       .rows = 8,
       .length = 16384,
       .columns = 2048,
       .task = Task::kRecurrence},
      {.id = "recurrence-rows-bf16",
       .rows = 32768,
       .length = 8192,
       .input = bf16,
       .task = Task::kRecurrence},
      {.id = "recurrence-middle-bf16",
       .rows = 32,
       .length = 8192,
       .columns = 1024,
       .input = bf16,
       .task = Task::kRecurrence},

      flat("scan-4mib", true, 20, Method::kInGraph),
      flat("sum-4mib", false, 20, Method::kInGraph),
      flat("sum-64mib", false, 24, Method::kInGraph),
      {.id = "scan-ragged-4mib",
       .length = 1 << 20,
       .ragged = Ragged::kMid,
       .method = Method::kInGraph},
      {.id = "sum-ragged-4mib",
       .is_scan = false,
       .length = 1 << 20,
       .ragged = Ragged::kMid,
       .method = Method::kInGraph},

      {.id = "also-scan-misaligned", .length = kItems - 3, .offset = 1},
      {.id = "also-scan-portable", .length = kItems, .portable = true},
      {.id = "also-scan-portable-2-blocks", .length = kItems, .portable = true, .blocks_per_sm = 2},
      {.id = "also-scan-portable-1-block", .length = kItems, .portable = true, .blocks_per_sm = 1},
      {.id = "also-scan-i32-to-i64", .length = kItems / 2, .input = i32, .output = i64},
      {.id = "also-scan-u8-to-u64", .length = kItems / 2, .input = u8, .output = u64},
      {.id = "also-scan-u8-blocks-101", .rows = kItems / 101, .length = 101, .input = u8},
      scan("also-scan-blocks-3", 3),
      scan("also-scan-blocks-333", 333),
      scan("also-scan-blocks-2501", 2501),
      scan("also-scan-blocks-10007", 10007),
      {.id = "also-sum-misaligned", .is_scan = false, .length = kItems - 3, .offset = 1},
      {.id = "also-sum-portable", .is_scan = false, .length = kItems, .portable = true},
      sum("also-sum-blocks-3", 3),
      sum("also-sum-blocks-333", 333),
      sum("also-sum-blocks-2501", 2501),
      sum("also-sum-blocks-10007", 10007),
      of_task("also-scan-user-sum", true, Task::kUserSum),
      strided("also-scan-sliced", true, Strides::kSliced),
      strided("also-scan-negative", true, Strides::kReversed),
      strided("also-scan-transposed", true, Strides::kTransposed),
      strided("also-sum-sliced", false, Strides::kSliced),
      {.id = "also-scan-columns-bf16", .length = 16384, .columns = 16384, .input = bf16},
      {.id = "also-scan-tall-3-u8", .length = kItems / 3, .columns = 3, .input = u8},
      along_axis("also-scan-middle-8-by-4", true, kItems / 32, 4),
      along_axis("also-scan-middle-8-by-3", true, kItems / 24, 3),
      ragged("also-scan-ragged-mid", true, Ragged::kMid),
      {.id = "also-sum-ragged-sparse",
       .is_scan = false,
       .length = kItems / 256,
       .ragged = Ragged::kSparse},
      {.id = "also-scan-flags", .length = kItems, .ragged = Ragged::kSkew, .by_flags = true},

      flat("size-scan-64k", true, 16, Method::kBandwidth),
      flat("size-scan-256k", true, 18, Method::kBandwidth),
      flat("size-scan-1m", true, 20, Method::kBandwidth),
      flat("size-scan-4m", true, 22, Method::kBandwidth),
      flat("size-scan-16m", true, 24, Method::kBandwidth),
      flat("size-scan-64m", true, 26, Method::kBandwidth),
  };
}

std::vector<Workload> everyday_workloads(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  constexpr std::array kTasks{Task::kSum, Task::kSum,    Task::kSum, Task::kSum,
                              Task::kMax, Task::kArgmax, Task::kVar};
  std::vector<Workload> all(150);
  for (Workload& work : all) {
    const std::size_t job = random() % kTasks.size();
    work = {.id = "", .is_scan = job < 2, .task = kTasks.at(job), .method = Method::kInGraph};
    work.input = std::array{f32, bf16, i64}.at(random() % (work.task == Task::kSum ? 3 : 2));
    work.output = work.task == Task::kArgmax ? i64 : work.input;

    // Each extent has one bit of the exponent, and the rest is cut at random.
    std::vector<double> cuts(2 + random() % 3);
    const double spare = 15 + 10.5 * uniform() - static_cast<double>(cuts.size());
    std::ranges::generate(cuts, uniform);
    cuts.back() = 1;
    std::ranges::sort(cuts);
    const std::size_t axis = random() % cuts.size();
    std::vector<std::int64_t> shape;
    for (std::size_t dim = 0; dim < cuts.size(); ++dim) {
      const double share = cuts[dim] - (dim == 0 ? 0 : cuts[dim - 1]);
      shape.push_back(std::llround(std::exp2(1 + spare * share)));
      if (dim != axis) (dim < axis ? work.rows : work.columns) *= shape.back();
    }
    work.length = shape[axis];
    work.id = fmt::format("{} of {} ({}) on axis {}", work.is_scan ? "cumsum" : name_of(work.task),
                          name_of(work.input), fmt::join(shape, ", "), axis);
  }
  return all;
}

std::vector<std::pair<std::int64_t, std::int64_t>> sweep_shapes() {
  constexpr std::int64_t kSweepItems = 1 << 26;
  std::set<std::int64_t> sides{10, 11, 13, 21, 43, 50, 100, 101, 333, 1000, 2501, 3001, 5555};
  for (std::int64_t power = 2; power <= 8192; power *= 2) {
    sides.insert({power, power + 1, power * 2 - 1, power * 3 / 2, power * 3 / 2 + 1, power * 5 / 2,
                  power * 5 / 2 + 1, power * 7 / 2, power * 7 / 2 - 1});
  }
  std::set<std::pair<std::int64_t, std::int64_t>> shapes;
  for (const std::int64_t side : sides) {
    shapes.insert({{side, kSweepItems / side}, {kSweepItems / side, side}});
  }
  return {shapes.begin(), shapes.end()};
}

std::vector<Workload> neighbours_of(const Workload& row) {
  if (row.method != Method::kBandwidth || row.input != f32 || row.id.starts_with("also-") ||
      row.id.starts_with("size-")) {
    return {};
  }
  std::vector<Workload> neighbours;
  const auto add = [&](std::string_view name) -> Workload& {
    neighbours.push_back(row);
    neighbours.back().id = name;
    return neighbours.back();
  };
  Workload& shorter = add("size");
  for (std::int64_t* extent : {&shorter.rows, &shorter.length, &shorter.columns}) {
    if (*extent > 1) *extent -= *extent > 100 ? 3 : 1;
  }
  add("pointer").offset = 1;
  for (const DType type : {f64, i32, bf16}) {
    if (row.task != Task::kSum) break;
    Workload& other = add(name_of(type));
    other.input = other.output = type;
  }
  return neighbours;
}

std::vector<std::int32_t> ragged_offsets(const Workload& workload) {
  std::mt19937_64 random(1);
  const auto next_length = [&]() -> std::int64_t {
    if (workload.ragged == Ragged::kTiny) return static_cast<std::int64_t>(random() % 17);
    if (workload.ragged == Ragged::kMid) return static_cast<std::int64_t>(random() % 2049);
    if (workload.ragged == Ragged::kSparse) return random() % 64 == 0 ? 1 : 0;
    const double uniform = static_cast<double>((random() >> 11) + 1) * 0x1p-53;
    return static_cast<std::int64_t>(std::min(1 / uniform, 1e8));
  };
  std::vector<std::int32_t> offsets{0};
  while (workload.ragged != Ragged::kNo && offsets.back() < workload.size()) {
    offsets.push_back(
        static_cast<std::int32_t>(std::min(offsets.back() + next_length(), workload.size())));
  }
  return offsets;
}

}  // namespace warpfold::bench
