// Operators whose fields are small arrays, and the gradients of those that give their vjp as text.
// A scan is compared with a serial loop, and a gradient with that loop's finite differences.
#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "tests/support/arrays.h"
#include "tests/support/planning.h"
#include "tests/support/ptx.h"

namespace warpfold::test {
namespace {

using Numbers = std::vector<double>;

// Products of n x n matrices, each of which is loaded as the identity plus a small `x`. With no
// `maps` the inputs and outputs are the state.
OpSource matrices(int n, bool maps, bool in_order = false) {
  OpSource source{.state = {{"m", {}, {n, n}}},
                  .combine = R"(State product{};
for (int i = 0; i < N; ++i) for (int j = 0; j < N; ++j) for (int k = 0; k < N; ++k) {
  product.m[i][j] += l.m[i][k] * r.m[k][j];
}
return product;)",
                  .helpers = fmt::format("constexpr int N = {};", n),
                  .vjp = {.combine = R"(
for (int i = 0; i < N; ++i) for (int j = 0; j < N; ++j) for (int k = 0; k < N; ++k) {
  dl.m[i][k] += grad.m[i][j] * r.m[k][j];
  dr.m[k][j] += l.m[i][k] * grad.m[i][j];
})",
                          .dl_ignores = {"l.m"},
                          .in_order = in_order}};
  if (!maps) return source;
  const auto each = [](std::string_view statement) {
    return fmt::format("for (int i = 0; i < N; ++i) for (int j = 0; j < N; ++j) {};", statement);
  };
  source.inputs = {{"x", {}, {n, n}}};
  source.load = "State s; " + each("s.m[i][j] = x[i][j] * (i == j ? x[i][j] : 1)") + "return s;";
  source.vjp.load = each("dinputs.x[i][j] = grad.m[i][j] * (i == j ? 2 * x[i][j] : 1)");
  source.outputs = {{"squares"}};
  source.store = "T sum = 0; " + each("sum += state.m[i][j] * state.m[i][j]") + "return {sum};";
  source.vjp.store = each("dstate.m[i][j] = 2 * state.m[i][j] * grad.squares");
  return source;
}

enum class Cuts { kNone, kBlocks, kOffsets, kFlags, kKeys };

// Along the middle axis of (batches, steps, columns).
struct Trial {
  int n = 2;
  bool maps = false;
  Shape shape = {1, 700, 1};
  Cuts cuts = Cuts::kNone;
  bool reduces = false;
  bool exclusive = false;
  bool reverse = false;
  bool is_seeded = false;
  bool gives_outputs = true;  // to the backward call
  bool is_transposed = false;
  bool in_order = false;
};

class Run {
 public:
  Run(const Trial& trial, std::uint64_t seed)
      : trial_(trial), random_(seed), op_(matrices(trial.n, trial.maps, trial.in_order)) {
    const std::int64_t steps = trial.shape[1];
    const std::int64_t gap = trial.cuts == Cuts::kOffsets ? 2 : 0;
    for (std::int64_t at = gap; at < steps - gap;) {
      bounds_.push_back(at);
      const std::array<std::int64_t, 4> lengths{
          trial.cuts == Cuts::kOffsets && !trial.reduces ? 0 : 1, 2, 9, steps / 2};
      at += trial.cuts == Cuts::kNone     ? steps
            : trial.cuts == Cuts::kBlocks ? 37
                                          : lengths[random_() % 4];
    }
    bounds_.push_back(steps - gap);
    rows_ = {trial.shape[0], std::ssize(bounds_) - 1, trial.shape[2]};
  }

  void check() {
    const Shape item{trial_.n, trial_.n};
    const Shape& outer = trial_.reduces ? rows_ : trial_.shape;
    const Shape result = joined(outer, trial_.maps ? Shape{} : item);
    const Numbers x = near_identities(trial_.shape);
    const Numbers first = near_identities(rows_);
    const Numbers g = noise(items_in(result));
    Array xs = array(joined(trial_.shape, item), x);
    Array firsts = array(joined(rows_, item), first);
    Array ys = array(result, {});
    Array gs = array(result, g);
    Array dx = array(joined(trial_.shape, item), {});
    Array d_first = array(joined(rows_, item), {});
    const GradientArrays arrays{xs.view(), trial_.gives_outputs ? Views(ys.view()) : Views{},
                                gs.view(), dx.view(),
                                trial_.is_seeded ? Views(d_first.view()) : Views{}};
    const Seed init = trial_.is_seeded ? Seed(firsts.view()) : Seed{};
    if (trial_.reduces) {
      engine().reduce(xs.view(), ys.view(), op_, {.over = over(), .init = init});
      engine().reduce_vjp(arrays, op_, {.over = over(), .init = init});
    } else {
      const ScanOptions options{.over = over(),
                                .exclusive = trial_.exclusive,
                                .reverse = trial_.reverse,
                                .init = init,
                                .zero_gaps = true};
      engine().scan(xs.view(), ys.view(), op_, options);
      engine().scan_vjp(arrays, op_, options);
    }

    const Numbers expected = serial(x, first, g.size());
    const Numbers found = numbers_of(ys);
    for (std::size_t i = 0; i < found.size(); ++i)
      require_near("an output", found[i], expected[i], 1e-10);
    const Numbers way = noise(x.size());
    const Numbers first_way = trial_.is_seeded ? noise(first.size()) : Numbers(first.size());
    const auto loss = [&](double step) {
      return dot(g, serial(moved(x, way, step), moved(first, first_way, step), g.size()));
    };
    require_near(
        "the slope",
        dot(numbers_of(dx), way) + (trial_.is_seeded ? dot(numbers_of(d_first), first_way) : 0),
        (loss(1e-7) - loss(-1e-7)) / 2e-7, 1e-5);
  }

 private:
  static Shape joined(Shape outer, const Shape& inner) {
    outer.insert(outer.end(), inner.begin(), inner.end());
    return outer;
  }

  static double dot(const Numbers& a, const Numbers& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  static Numbers moved(Numbers from, const Numbers& way, double step) {
    for (std::size_t i = 0; i < from.size(); ++i) from[i] += step * way[i];
    return from;
  }

  static Numbers numbers_of(const Array& array) {
    const Values values = array.values();
    return {values.begin(), values.end()};
  }

  static void require_near(std::string_view what, double found, double expected, double error) {
    if (std::abs(found - expected) <= error * (1 + std::abs(expected))) return;
    throw std::runtime_error(fmt::format("{} is {}, but should be {}", what, found, expected));
  }

  Numbers noise(std::size_t count) {
    Numbers numbers(count);
    for (double& number : numbers) number = std::uniform_real_distribution(-1.0, 1.0)(random_);
    return numbers;
  }

  Numbers near_identities(const Shape& outer) {
    const std::size_t n = trial_.n;
    Numbers numbers = noise(items_in(outer) * n * n);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = numbers[i] / 64 + (i % (n * n) % (n + 1) == 0 ? 1 : 0);
    }
    return numbers;
  }

  [[nodiscard]] Array array(const Shape& shape, const Numbers& numbers) const {
    Layout layout;
    if (trial_.is_transposed && shape.size() == 5) layout = {.order = {0, 4, 1, 3, 2}, .offset = 1};
    Array made(engine(), f64, shape, layout);
    if (!numbers.empty()) made.assign({numbers.begin(), numbers.end()});
    return made;
  }

  Partition over() {
    if (trial_.cuts == Cuts::kNone) return axis(1);
    if (trial_.cuts == Cuts::kBlocks) return blocks(37).along(1);
    Values marks(bounds_.begin(), bounds_.end());
    if (trial_.cuts != Cuts::kOffsets) {
      marks.assign(trial_.shape[1], 0);
      for (std::size_t row = 0; row + 1 < bounds_.size(); ++row) {
        const std::int64_t end = trial_.cuts == Cuts::kFlags ? bounds_[row] + 1 : bounds_[row + 1];
        std::fill(marks.begin() + bounds_[row], marks.begin() + end, 1 + row % 2);
      }
    }
    const View view =
        marks_.emplace_back(array_of(trial_.cuts == Cuts::kOffsets ? i32 : u8, marks)).view();
    return (trial_.cuts == Cuts::kOffsets ? segments(view)
            : trial_.cuts == Cuts::kFlags ? head_flags(view)
                                          : by_key(view))
        .along(1);
  }

  // An empty `state` is none.
  [[nodiscard]] Numbers after(const Numbers& state, const double* x) const {
    const std::size_t n = trial_.n;
    Numbers item(x, x + n * n);
    for (std::size_t i = 0; trial_.maps && i < n; ++i) item[i * (n + 1)] *= x[i * (n + 1)];
    if (state.empty()) return item;
    Numbers product(n * n);
    for (std::size_t i = 0; i < n * n * n; ++i) {
      product[i / n] += state[i / (n * n) * n + i % n] * item[i % n * n + i / n % n];
    }
    return product;
  }

  [[nodiscard]] Numbers serial(const Numbers& x, const Numbers& first, std::size_t count) const {
    const std::int64_t size = std::int64_t{trial_.n} * trial_.n;
    const std::int64_t columns = trial_.shape[2];
    Numbers y(count);
    const auto store = [&](const Numbers& state, std::int64_t place) {
      if (trial_.maps) y[place] = dot(state, state);
      if (!trial_.maps) std::ranges::copy(state, y.begin() + place * size);
    };
    for (std::int64_t row = 0; row < std::ssize(first) / size; ++row) {
      const std::int64_t begin = bounds_[row / columns % rows_[1]];
      const std::int64_t end = bounds_[row / columns % rows_[1] + 1];
      Numbers state(first.begin() + row * size,
                    first.begin() + (row + (trial_.is_seeded ? 1 : 0)) * size);
      for (std::int64_t taken = 0; taken < end - begin; ++taken) {
        const std::int64_t step = trial_.reverse ? end - 1 - taken : begin + taken;
        const std::int64_t place =
            (row / columns / rows_[1] * trial_.shape[1] + step) * columns + row % columns;
        const Numbers before = std::exchange(state, after(state, &x[place * size]));
        if (!trial_.reduces) store(trial_.exclusive ? before : state, place);
      }
      if (trial_.reduces) store(state, row);
    }
    return y;
  }

  Trial trial_;
  std::mt19937_64 random_;
  Op op_;
  Shape bounds_;
  Shape rows_;
  std::vector<Array> marks_;
};

void check_all(const std::vector<Trial>& trials) {
  in_parallel(trials.size(), [&](std::size_t i) { Run(trials[i], i).check(); });
}

TEST_CASE("a small run of products of matrices, and their gradients") {
  check_all({{.shape = {2, 2100, 1}},
             {.shape = {1, 300, 5}, .reverse = true},
             {.n = 3,
              .shape = {2, 200, 3},
              .cuts = Cuts::kOffsets,
              .reverse = true,
              .is_transposed = true},
             {.n = 8, .maps = true, .shape = {1, 1000, 1}}});
}

TEST_CASE("the gradient of an operator's own vjp, for every partition") {
  check_all({{.shape = {9, 5, 1}, .exclusive = true, .is_seeded = true},
             {.maps = true, .shape = {2, 3, 200}, .is_seeded = true},
             {.shape = {1, 3000, 1}, .cuts = Cuts::kOffsets},
             {.shape = {1, 300, 2}, .cuts = Cuts::kBlocks, .gives_outputs = false},
             {.shape = {1, 300, 2}, .cuts = Cuts::kFlags, .reverse = true},
             {.cuts = Cuts::kKeys},
             {.maps = true, .shape = {2, 300, 3}, .cuts = Cuts::kBlocks, .reduces = true},
             {.cuts = Cuts::kOffsets, .reduces = true, .is_seeded = true, .is_transposed = true},
             {.n = 8, .shape = {1, 150, 2}, .cuts = Cuts::kOffsets}});
}

TEST_CASE("a small run of gradients by chunks") {
  check_all({{.maps = true, .shape = {2, 150, 33}, .cuts = Cuts::kOffsets, .is_seeded = true},
             {.maps = true, .shape = {1, 130, 16}, .reverse = true}});
}

TEST_CASE("gradients by chunks, in every mode") {
  check_all({{.maps = true, .shape = {2, 64, 20}},
             {.maps = true, .shape = {1, 200, 17}, .cuts = Cuts::kOffsets, .reverse = true},
             {.maps = true, .shape = {1, 129, 16}, .exclusive = true, .is_seeded = true},
             {.maps = true, .shape = {1, 200, 16}, .cuts = Cuts::kBlocks, .reduces = true}});
}

TEST_CASE("a small run of gradients in order") {
  check_all({{.shape = {1, 300, 1}, .cuts = Cuts::kOffsets, .reverse = true, .in_order = true},
             {.shape = {3, 130, 2}, .exclusive = true, .is_seeded = true, .in_order = true},
             {.maps = true, .shape = {1, 130, 40}, .reduces = true, .in_order = true}});
  check_error([] { Run({.cuts = Cuts::kKeys, .in_order = true}, 0).check(); },
              ErrorCode::kUnsupported, "goes back in order");
}

OpSource affine() {
  return {.state = {{"a"}, {"b"}},
          .identity = "{1, 0}",
          .combine = "return {l.a * r.a, r.a * l.b + r.b};",
          .outputs = {{"b"}},
          .vjp = {.combine = "dl.b = r.a * grad.b; dr = {l.b * grad.b, grad.b};",
                  .ignores = {"b", "l.a", "grad.a"},
                  .dl_ignores = {"l.b", "r.b"}}};
}

TEST_CASE("a vjp that says what it ignores is one kernel, and needs only the other arrays") {
  for (const bool takes_rounded : {false, true}) {
    OpSource source = affine();
    source.vjp.takes_rounded_outputs = takes_rounded;
    Array a = array_of(bf16, {5, 2, 3});
    Array h = array_of(bf16, {1, 3, 10});
    Array g = array_of(bf16, {1, 1, 1});
    Array da = blank(bf16, {3});
    Array db = blank(bf16, {3});
    const auto call = [&] {
      engine().scan_vjp({{a.view(), unused}, h.view(), g.view(), {da.view(), db.view()}},
                        Op(source));
    };
    if (!takes_rounded) {
      check_error(call, ErrorCode::kInvalidArgument, "reads input 'b', which is missing");
      continue;
    }
    const std::uint64_t before = engine().stats().launches;
    call();
    CHECK(engine().stats().launches == before + 1);
    check_values(da, {0, 4, 3});
    check_values(db, {9, 4, 1});
  }
}

TEST_CASE("the gradient of a broadcast input is summed, and totals have gradients") {
  for (const std::int64_t columns : {2, 40}) {
    Array a = array_of(f32, {2});
    Array b = array_of(f32, Values(3 * columns, 1));
    Array ones = array_of(f32, Values(columns, 1));
    Array h = blank(f32, {3, columns});
    Array da = blank(f32, {1});
    Array db = blank(f32, {3, columns});
    const Views inputs{a.view(), View(b.view().data(), f32, {3, columns})};
    engine().scan(inputs, h.view(), Op(affine()), {.over = axis(0)});
    // The total is a * a + a + 1.
    engine().scan_vjp({.inputs = inputs,
                       .outputs = h.view(),
                       .output_gradients = unused,
                       .input_gradients = {da.view(), db.view()},
                       .total_gradients = ones.view()},
                      Op(affine()), {.over = axis(0)});
    check_values(da, {5.0 * static_cast<double>(columns)});
    Values slopes;
    for (const double slope : {4, 2, 1}) slopes.insert(slopes.end(), columns, slope);
    check_values(db, slopes);
  }
}

TEST_CASE("small arrays are replaced only by results of their size, and not by key") {
  const auto refused = [](const auto& call) {
    check_error(call, ErrorCode::kInvalidArgument, "overlaps input");
  };
  Array x = blank(f32, {8, 2});
  const Op widens{{.state = {{"x"}},
                   .combine = "return l;",
                   .outputs = {{"pair", {}, {2}}},
                   .store = "return {{state.x, state.x}};"}};
  refused([&] { engine().scan(View(x.view().data(), f32, {8}), x.view(), widens); });
  const Op pairs{{.state = {{"v", f32, {2}}}, .combine = "return l;"}};
  Array keys = blank(i32, {8});
  Array count = blank(i64, {});
  refused([&] {
    engine().reduce(x.view(), x.view(), pairs,
                    {.over = by_key(keys.view()), .count = count.view()});
  });
}

TEST_CASE("small arrays broadcast, convert, and take a number as their init") {
  const Op op{{.state = {{"sum", f32, {3}}, {"count", i16}},
               .combine = "return {{l.sum[0] + r.sum[0], l.sum[1] + r.sum[1], l.sum[2] + "
                          "r.sum[2]}, l.count + r.count};"}};
  Array x = array_of(f16, {1, 2, 3});
  Array counts = array_of(u8, {1, 2});
  Array sums = blank(bf16, {2, 3});
  Array total = blank(i32, {3});
  engine().scan({x.view(), counts.view()}, {sums.view(), unused}, op,
                {.init = {10, 0}, .total = {total.view(), unused}});
  check_values(sums, {11, 12, 13, 12, 14, 16});
  check_values(total, {12, 14, 16});
}

TEST_CASE("the longest small array runs, and compiles with NVRTC") {
  constexpr std::int64_t kLength = kMaxStateBytes;
  const Op op{{.state = {{"bytes", u8, {kLength}}},
               .combine = "State s; for (int i = 0; i < 512; ++i) s.bytes[i] = l.bytes[i] + "
                          "r.bytes[i]; return s;"}};
  Values items;
  Values sums;
  for (std::int64_t i = 0; i < 3 * kLength; ++i) {
    items.push_back(static_cast<double>(i % 71));
    sums.push_back(items.back() + (i < kLength ? 0 : sums[i - kLength]));
  }
  Array x = array_of(u8, items);
  Array y = blank(u8, {3, kLength});
  engine().scan(View(x.view().data(), u8, {3, kLength}), y.view(), op);
  check_values(y, sums);
  const View gapped(nullptr, u8, {3, kLength}, {2 * kLength, 2});
  CHECK(contains(compile_to_ptx(stub_of(Invocation(gapped, y.view(), op, ScanOptions{}), 90), 90),
                 ".entry"));
}

TEST_CASE("wrong shapes and vjps are refused") {
  const auto refused = [](const OpSource& source, std::string_view text) {
    check_error([&] { static_cast<void>(Op(source)); }, ErrorCode::kInvalidArgument, text);
  };
  refused({.state = {{"m", f64, {8, 9}}}, .combine = "return l;"},
          "576 bytes is more than the limit of 512");
  refused({.state = {{"m", f64, {0}}}, .combine = "return l;"}, "must have from 1 to");
  refused({.state = {{"m", f64, {2}}}, .combine = "return l;", .inputs = {{"x"}}},
          "input 'x' has another shape than field 'm'");
  refused({.state = {{"m"}}, .combine = "return l;", .tables = {{"t", f32, {2}}}},
          "table 't' has a shape");
  OpSource source = affine();
  source.vjp.ignores = {"r.a"};
  refused(source, "`vjp.ignores` has 'r.a'");

  Array x = blank(f32, {5, 2, 3});
  Array y = blank(f32, {5});
  Array dx = blank(f32, {5});
  check_error([&] { engine().scan(x.view(), x.view(), Op(matrices(2, false))); },
              ErrorCode::kInvalidArgument,
              "input has shape (5, 2, 3), but must end in the (2, 2) of 'm'");
  source = affine();
  const auto backward = [&] {
    engine().scan_vjp({{y.view(), y.view()}, y.view(), y.view(), {dx.view(), unused}}, Op(source));
  };
  source.vjp.add = "return {l.a + r.c};";
  check_error(backward, ErrorCode::kCompileFailed, "vjp.add, line 1");
  source = affine();
  source.load = "return {a, b};";
  check_error(backward, ErrorCode::kUnsupported, "has no gradient without `vjp.load`");
  source.vjp.load = "\ndinputs.c = 1;";
  check_error(backward, ErrorCode::kCompileFailed, "vjp.load, line 2");
}

}  // namespace
}  // namespace warpfold::test
