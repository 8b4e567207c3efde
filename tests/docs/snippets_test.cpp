// Runs the C++ of the README and docs/. Each case gives a snippet the names that its page assumes.
#include <cmath>

#include "tests/support/arrays.h"

namespace warpfold::test {
namespace {

namespace wf = warpfold;

Array matrix(const Values& items = {1, 2, 3, 4, 5, 6}) {
  Array array = blank(f32, {2, 3});
  array.assign(items);
  return array;
}

void* data_of(Array& array) { return const_cast<void*>(array.view().data()); }

struct Page {
  const Engine& engine = test::engine();
  Stream stream = nullptr;
  const std::int64_t rows = 2;
  const std::int64_t columns = 3;
  Array items = matrix();
  Array results = blank(f32, {2, 3});
  Array of_rows = blank(f32, {2});
  Array boundaries = array_of(i32, {0, 2, 6});
  View x = items.view();
  View y = results.view();
  View r = of_rows.view();
  View offsets = boundaries.view();
};

// Snippets declare some of those names for themselves.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

TEST_CASE_FIXTURE(Page, "the README") {
  Array twos = matrix(Values(6, 2));
  const View gains = twos.view();
  void* input = data_of(items);
  void* output = data_of(results);
#include "snippets/README-1.inc"
  // The recurrence gives 1 4, 3 10 25 56, which the loop halves until none is above 1.
  check_values(results, {1 / 64., 4 / 64., 3 / 64., 10 / 64., 25 / 64., 56 / 64.});
}

TEST_CASE_FIXTURE(Page, "the API: calls and plans") {
  void* input = data_of(items);
  void* output = data_of(results);
  void* maxima = data_of(of_rows);
#include "snippets/api-1.inc"
  check_values(results, {0, 1, 3, 0, 4, 9});
  check_values(of_rows, {3, 6});
#include "snippets/api-4.inc"
  check_values(results, {1, 3, 6, 4, 9, 15});

  const Op scaled({.state = {{"x"}},
                   .identity = "{0}",
                   .combine = "return {l.x + r.x};",
                   .load = "return {gain * x};",
                   .parameters = {{"gain", {}, 1}}});
  const Plan ragged = engine.plan_scan(x, y, scaled, {.over = segments(offsets), .init = 0});
#include "snippets/api-5.inc"
  check_values(results, {5.5, 6.5, 6.5, 8.5, 11, 14});
}

TEST_CASE("the API: the emulator") {
#include "snippets/api-6.inc"
  CHECK(engine.device().is_emulator());
}

TEST_CASE_FIXTURE(Page, "the cache") {
  const Engine engine({.device = device()});
  const Op my_op = ops::max;
  const View r{nullptr, f32, {}};
  const Loop relax({.outputs = {{"grid"}}, .steps = {{.body = ";"}}, .condition = "return true;"});
#include "snippets/cache-1.inc"
  CHECK(engine.stats().compiles + engine.stats().disk_hits == 3);
}

TEST_CASE_FIXTURE(Page, "gradients") {
  Array ones = matrix(Values(6, 1));
  Array gradient = blank(f32, {2, 3});
  const View dy = ones.view();
  const View dx = gradient.view();
  const ScanOptions options{.over = axis(1)};
#include "snippets/gradients-1.inc"
  check_values(gradient, {9, 4, 2, 36, 28, 20});

  Array gains = blank(f32, {2, 3});
  Array of_terms = blank(f32, {2, 3});
  const View a = dy;
  const View b = x;
  const View gain = gains.view();
  const View h = y;
  const View dh = dy;
  const View da = dx;
  const View db = of_terms.view();
#include "snippets/gradients-2.inc"
  check_values(of_terms, {6, 5, 4, 3, 2, 1});
  check_values(gradient, {0, 5, 12, 18, 20, 15});

  items.assign({0x1p-100, 0x1p-100, 1, 0x1p100, 0x1p100, 3});
  ones.assign({0, 0, 0, 0, 1, 1});
#include "snippets/gradients-3.inc"
  check_values(gradient, {0x4p100, 0x4p100, 4, 0x4p-100, 0x4p-100, 1});
}

TEST_CASE_FIXTURE(Page, "kernels") {
  const View sums = r;
#include "snippets/kernels-1.inc"
  check_values(of_rows, {6, 15});
}

TEST_CASE_FIXTURE(Page, "the API: totals and select") {
  const std::int64_t n = 3;
  Array sizes = array_of(i32, {2, 0, 5});
  Array starts = blank(i64, {n + 1});
  const View lengths = sizes.view();
  auto* offsets = static_cast<std::int64_t*>(data_of(starts));
#include "snippets/api-2.inc"
  check_values(starts, {0, 2, 2, 7});

  Array wanted = blank(boolean, {2, 3});
  wanted.assign({0, 1, 0, 0, 1, 0});
  Array found = blank(i64, {2});
  Array number = blank(i64, {});
  const View mask = wanted.view();
  const View kept = r;
  const View count = number.view();
  const View places = found.view();
  Array rest = blank(f32, {2});
  const View others = rest.view();
#include "snippets/api-3.inc"
  check_values(of_rows, {2, 5});
  check_values(found, {1, 4});
  check_values(rest, {1, 3});
  check_values(number, {2});
}

TEST_CASE_FIXTURE(Page, "loops") {
  Array rod = array_of(f32, {0, 0, 0, 0, 4});
  Array spare = blank(f32, {5});
  Array words = blank(i64, {2});
  const View u = rod.view();
  const View next = spare.view();
  void* two_i64_on_the_device = data_of(words);
#include "snippets/loops-1.inc"
  CHECK(done.converged);
  CHECK(std::abs(rod.values()[1] - 1) < 1e-4);
}

TEST_CASE_FIXTURE(Page, "operators") {
  Array places = blank(i64, {2, 3});
  Array of_columns = blank(f32, {3});
  {
    const View indices = places.view();
    const View r = of_columns.view();
#include "snippets/operators-1.inc"
  }
  check_values(places, {0, 1, 2, 3, 4, 5});
  check_values(of_columns, {4.5, 4.5, 4.5});

  const View a = x;
  const View b = x;
  const View h = y;
#include "snippets/operators-2.inc"
  check_values(results, {1, 4, 15, 4, 25, 156});

  {
    Array sides = matrix({1, 2, 2, 2, 3, 6});
    const View x = sides.view();
#include "snippets/operators-3.inc"
  }
  check_values(of_rows, {3, 7});

  const View points = x;
  const View corner = of_columns.view();
#include "snippets/operators-4.inc"
  check_values(of_columns, {1, 2, 3});

  {
    Array picks = array_of(i32, {1, 0, 1});
    Array starts = array_of(i32, {0, 1, 3});
    const View ids{picks.view().data(), i32, {3, 1}};
    Array numbers = array_of(i32, {0, 1, 2});
    const View columns = numbers.view();
    const View embeddings = x;
    const View bags = y;
    const View offsets = starts.view();
#include "snippets/operators-5.inc"
  }
  check_values(results, {4, 5, 6, 5, 7, 9});

  Array outliers = blank(f32, {4});
  Array number = blank(i64, {});
  const View kept = outliers.view();
  const View count = number.view();
#include "snippets/operators-6.inc"
  check_values(outliers, {3, 4, 5, 6});
}

TEST_CASE_FIXTURE(Page, "ragged data") {
  Array ids = array_of(i32, {1, 1});
  Array totals = blank(f32, {2, 3});
  {
    const View targets = ids.view();
    const View sums = totals.view();
#include "snippets/ragged-1.inc"
  }
  check_values(totals, {0, 0, 0, 5, 7, 9});

  Array labels = matrix({7, 7, 2, 7, 7, 7});
  Array firsts = blank(f32, {3});
  Array of_runs = blank(f32, {3});
  Array sizes = blank(i32, {3});
  Array number = blank(i64, {});
  const View keys = labels.view();
  const View unique = firsts.view();
  const View sums = of_runs.view();
  const View lengths = sizes.view();
  const View count = number.view();
#include "snippets/ragged-2.inc"
  check_values(results, {1, 3, 3, 4, 9, 15});
  check_values(firsts, {7, 2, 7});
  check_values(of_runs, {3, 3, 15});
  check_values(sizes, {2, 1, 3});

  items.assign({0, 1, 0, 0, 5, 0});
  Array average = blank(f32, {});
  const View kept = sums;
  const View mean = average.view();
#include "snippets/ragged-3.inc"
  check_values(average, {3});
}

#pragma GCC diagnostic pop

std::string text_of_snippet(const char* name) {
  return read_file(std::filesystem::path(WF_BINARY_ROOT) / name);
}

TEST_CASE_FIXTURE(Page, "the device library") {
  const Kernel copies({.inputs = {{"x"}},
                       .outputs = {{"y"}},
                       .body = R"(
constexpr int kTile = 3;
const Block block = this_block();
auto& tiles = WF_SHARED(f32[2][kTile]);
)" + text_of_snippet("snippets/device-library-1.inc") +
                               "for (i64 i : block.strided(6)) y[i] = tiles[1 - i / 3][i % 3];"});
  engine.launch(copies, {{"x", x}, {"y", y}}, {.blocks = 1});
  check_values(results, {4, 5, 6, 1, 2, 3});

  Array lengths = array_of(i64, {3, 2});
  const Kernel teams({.inputs = {{"x"}, {"lengths"}},
                      .outputs = {{"sums"}},
                      .parameters = {{"limit", i32, 64}},
                      .body = text_of_snippet("snippets/device-library-2.inc")});
  engine.launch(teams, {{"x", x}, {"lengths", lengths.view()}, {"sums", r}}, {.blocks = 2});
  check_values(of_rows, {6, 9});
}

}  // namespace
}  // namespace warpfold::test
