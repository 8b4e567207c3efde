// Gradients in f64 against finite differences of a serial model, along random directions.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tests/support/arrays.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {
namespace {

using Random = std::mt19937_64;
using Row = std::vector<std::size_t>;

enum class Over {
  kFlat,
  kShortRows,
  kLongRows,
  kColumns,
  kBlocks,
  kSegments,
  kFlags,
  kPacked,
  kKeys
};
constexpr int kOvers = 9;

bool has_heads(Over over) { return over == Over::kFlags || over == Over::kKeys; }

enum class Init { kNone, kNumber, kEachRow };

struct GradientCase {
  std::string_view op;
  bool is_scan = true;
  Over over = Over::kFlat;
  bool exclusive = false;
  bool reverse = false;
  Init init = Init::kNone;
  bool strided = false;
};

struct Cutting {
  Shape shape;
  std::vector<Row> rows = {};
  Values boundaries = {};
};

constexpr std::int64_t kBlockItems = 700;
constexpr std::int64_t kPackedColumns = 3;

Row run_of(std::size_t first, std::size_t count, std::size_t step = 1) {
  Row row(count);
  for (std::size_t i = 0; i < count; ++i) row[i] = first + i * step;
  return row;
}

Cutting cut(Over over, Random& random) {
  const auto up_to = [&](std::int64_t most) {
    return 1 + static_cast<std::int64_t>(random() % most);
  };
  Cutting made{{1500 + up_to(1500)}};
  if (over == Over::kShortRows) made.shape = {up_to(90), up_to(40)};
  if (over == Over::kLongRows) made.shape = {3, 300 + up_to(900)};
  if (over == Over::kColumns) made.shape = {100 + up_to(100), 1 + up_to(40)};
  const std::size_t size = items_in(made.shape);
  const std::size_t length = over == Over::kBlocks ? kBlockItems : made.shape.back();
  if (over == Over::kColumns) {
    for (std::size_t i = 0; i < length; ++i) made.rows.push_back(run_of(i, size / length, length));
  } else if (over < Over::kSegments) {
    for (std::size_t at = 0; at < size; at += length) {
      made.rows.push_back(run_of(at, std::min(length, size - at)));
    }
  } else {
    // Some items at each end are in no segment.
    const bool has_flags = has_heads(over);
    const std::size_t end = has_flags ? size : size - 5;
    std::size_t at = has_flags ? 0 : 3;
    made.boundaries = has_flags ? Values(size) : Values{3};
    while (at < end) {
      const std::size_t most = random() % 8 == 0 ? 900 : 4;
      made.rows.push_back(run_of(at, std::min(end - at, random() % most + (has_flags ? 1 : 0))));
      if (over == Over::kFlags) made.boundaries[at] = 1;
      for (const std::size_t item : over == Over::kKeys ? made.rows.back() : Row{}) {
        made.boundaries[item] = static_cast<Value>(at);
      }
      at += made.rows.back().size();
      if (!has_flags) made.boundaries.push_back(static_cast<Value>(at));
    }
  }
  if (over != Over::kPacked) return made;
  made.shape.push_back(kPackedColumns);
  for (const Row& steps : std::exchange(made.rows, {})) {
    for (std::size_t column = 0; column < kPackedColumns; ++column) {
      const std::size_t first = steps.empty() ? 0 : steps[0] * kPackedColumns + column;
      made.rows.push_back(run_of(first, steps.size(), kPackedColumns));
    }
  }
  return made;
}

// The inputs, and each row's seed.
struct Point {
  Values a;
  Values b;
  Values init;
};

Value next(std::string_view op, Value y, Value a, Value b) {
  if (op == "sum") return y + a;
  if (op == "prod") return y * a;
  if (op == "min") return std::min(y, a);
  if (op == "max") return std::max(y, a);
  if (op == "logsumexp") return std::log(std::exp(y) + std::exp(a));
  return a * y + b;
}

Value identity_of(std::string_view op) {
  if (op == "min") return INFINITY;
  if (op == "max" || op == "logsumexp") return -INFINITY;
  return op == "prod" ? 1 : 0;
}

// The variance has a correction of 1/2, which no row's count cancels.
Value moment(std::string_view op, const Row& row, const Values& x) {
  const auto count = static_cast<Value>(row.size());
  Value mean = 0;
  for (const std::size_t item : row) mean += x[item] / count;
  Value variance = 0;
  for (const std::size_t item : row) variance += std::pow(x[item] - mean, 2) / (count - 0.5);
  return op == "mean" ? mean : variance;
}

Values forward(const GradientCase& given, const Cutting& cutting, const Point& at) {
  Values y(given.is_scan ? at.a.size() : cutting.rows.size());
  for (std::size_t number = 0; number < cutting.rows.size(); ++number) {
    Row row = cutting.rows[number];
    if (given.op == "mean" || given.op == "var") {
      y[number] = moment(given.op, row, at.a);
      continue;
    }
    if (given.reverse) std::ranges::reverse(row);
    Value state = given.init == Init::kNone ? identity_of(given.op) : at.init[number];
    for (const std::size_t item : row) {
      const Value before = std::exchange(state, next(given.op, state, at.a[item], at.b[item]));
      if (given.is_scan) y[item] = given.exclusive ? before : state;
    }
    if (!given.is_scan) y[number] = state;
  }
  return y;
}

Values uniform(std::size_t count, double low, double high, Random& random) {
  Values values(count);
  for (Value& value : values) value = std::uniform_real_distribution(low, high)(random);
  return values;
}

Point random_point(const GradientCase& given, const Cutting& cutting, Random& random) {
  const std::size_t size = items_in(cutting.shape);
  const bool multiplies = given.op == "prod" || given.op == "recurrence";
  Point point{multiplies ? uniform(size, 0.97, 1.03, random) : uniform(size, -3, 3, random),
              uniform(size, -1, 1, random), uniform(cutting.rows.size(), -3, 3, random)};
  for (int zeros = multiplies ? 2 : 0; zeros > 0; --zeros) point.a[random() % size] = 0;
  if (given.init == Init::kNumber) std::ranges::fill(point.init, 0.75);
  return point;
}

Value dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), Value{0});
}

// Of the sum of g * y, with one of the point's arrays moving along `direction`.
Value slope(const GradientCase& given, const Cutting& cutting, const Point& at, const Values& g,
            Values Point::*moving, const Values& direction) {
  constexpr Value kStep = 1e-9L;
  const auto moved = [&](Value step) {
    Point point = at;
    for (std::size_t i = 0; i < direction.size(); ++i) (point.*moving)[i] += step * direction[i];
    return forward(given, cutting, point);
  };
  const Values ahead = moved(kStep);
  const Values behind = moved(-kStep);
  Value sum = 0;
  for (std::size_t i = 0; i < g.size(); ++i) {
    if (ahead[i] != behind[i]) sum += g[i] * (ahead[i] - behind[i]) / (2 * kStep);
  }
  return sum;
}

Partition partition_of(Over over, Array& boundaries) {
  if (over == Over::kFlat) return {};
  if (over == Over::kBlocks) return blocks(kBlockItems);
  if (over == Over::kSegments) return segments(boundaries.view());
  if (over == Over::kPacked) return segments(boundaries.view()).along(0);
  if (over == Over::kKeys) return by_key(boundaries.view());
  if (over == Over::kFlags) return head_flags(boundaries.view());
  return axis(over == Over::kColumns ? 0 : 1);
}

// Throws at the first gradient that is wrong.
void check(const Engine& on, const GradientCase& given, std::uint64_t seed) {
  Random random(seed);
  const Cutting cutting = cut(given.over, random);
  const Point at = random_point(given, cutting, random);
  const Values y = forward(given, cutting, at);
  const Values g = uniform(y.size(), -1, 1, random);

  const auto array = [&](const Shape& shape, const Values& values = {}) {
    Array made(on, f64, shape, given.strided ? Layout{.steps = Shape(shape.size(), -2)} : Layout{});
    if (!values.empty()) made.assign(values);
    return made;
  };
  Shape row_shape = given.over == Over::kFlat ? Shape{} : Shape{std::ssize(cutting.rows)};
  if (given.over == Over::kPacked) row_shape = {row_shape[0] / kPackedColumns, kPackedColumns};
  const Shape& output_shape = given.is_scan ? cutting.shape : row_shape;
  Array a = array(cutting.shape, at.a);
  Array b = array(cutting.shape, at.b);
  Array outputs = array(output_shape, y);
  Array output_gradients = array(output_shape, g);
  Array init = array(row_shape, at.init);
  Array da = array(cutting.shape);
  Array db = array(cutting.shape);
  Array d_init = array(row_shape);
  Array boundaries = array_of(given.over == Over::kFlags ? u8 : i32, cutting.boundaries, on);

  GradientArrays arrays{a.view(), outputs.view(), output_gradients.view(), da.view()};
  if (given.op == "recurrence") {
    arrays.inputs.push_back(b.view());
    arrays.input_gradients.push_back(db.view());
  }
  const bool wants_init = given.init != Init::kNone && !has_heads(given.over);
  if (wants_init) arrays.init_gradients = d_init.view();
  Seed first;
  if (given.init != Init::kNone) first = given.init == Init::kNumber ? Seed(0.75) : init.view();
  const Partition over = partition_of(given.over, boundaries);
  if (given.is_scan) {
    on.scan_vjp(arrays, parse_op(given.op), {over, given.exclusive, given.reverse, first});
  } else {
    ReduceOptions options{over, first};
    if (given.op == "var") options.parameters = {{"correction", 0.5}};
    on.reduce_vjp(arrays, parse_op(given.op), options);
  }

  const auto compare = [&](const char* name, const Array& gradient, Values Point::*moving) {
    const Values found = gradient.values();
    const Values direction = uniform(found.size(), 0.5, 1.5, random);
    const Value wanted = slope(given, cutting, at, g, moving, direction);
    if (std::abs(dot(found, direction) - wanted) <= 1e-6 * (1 + std::sqrt(dot(found, found)))) {
      return;
    }
    throw std::runtime_error(fmt::format(
        "{} of {} {}, over {}, exclusive {}, reverse {}, init {}, strided {}: {}, not {}", name,
        given.is_scan ? "scan" : "reduce", given.op, static_cast<int>(given.over), given.exclusive,
        given.reverse, static_cast<int>(given.init), given.strided, dot(found, direction), wanted));
  };
  compare("da", da, &Point::a);
  if (given.op == "recurrence") compare("db", db, &Point::b);
  if (wants_init) compare("d_init", d_init, &Point::init);
}

// A GPU takes them all. The emulator, whose kernels are slow to build, takes one in `thinning`.
void check_all(const std::vector<GradientCase>& cases, std::size_t thinning) {
  const Engine small_tiles = small_tile_engine();
  Random random(1);
  std::vector<GradientCase> chosen;
  std::ranges::sample(cases, std::back_inserter(chosen),
                      std::ssize(cases) / (on_gpu() ? 1 : thinning), random);
  in_parallel(chosen.size(), [&](std::size_t index) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      check(seed == 0 && on_gpu() ? engine() : small_tiles, chosen[index], 3 * index + seed);
    }
  });
}

std::vector<GradientCase> cases_of(std::initializer_list<std::string_view> ops, bool is_scan) {
  Random random(2);
  std::vector<GradientCase> cases;
  for (const std::string_view op : ops) {
    for (int number = 0; number < kOvers * (is_scan ? 4 : 1); ++number) {
      const auto over = static_cast<Over>(number % kOvers);
      if (has_heads(over) && !is_scan) continue;
      const int inits = has_heads(over) ? 2 : 3;
      cases.push_back(
          {.op = op,
           .is_scan = is_scan,
           .over = over,
           .exclusive = number / kOvers >= 2,
           .reverse = number / kOvers % 2 == 1,
           .init = static_cast<Init>(op == "mean" || op == "var" ? 0 : random() % inits),
           .strided = random() % 4 == 0});
    }
  }
  return cases;
}

TEST_CASE("gradients of the recurrence match finite differences") {
  check_all(cases_of({"recurrence"}, true), 1);
}

TEST_CASE("gradients of the other scans match finite differences") {
  check_all(cases_of({"sum", "prod", "min", "max", "logsumexp"}, true), 5);
}

TEST_CASE("gradients of reduces match finite differences") {
  check_all(cases_of({"sum", "mean", "var", "prod", "min", "max", "logsumexp"}, false), 1);
}

}  // namespace
}  // namespace warpfold::test
