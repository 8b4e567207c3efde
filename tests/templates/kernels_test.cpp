// Each kernel's geometry: pieces, rows, warps, tiles and alignment.
#include <set>

#include "engine/plan/tuning.h"
#include "tests/support/cases.h"
#include "tests/support/scenario.h"

namespace warpfold::test {
namespace {

constexpr Request kAffineScan{.op = kAffine, .input = u64};

// A forward inclusive scan, a reverse exclusive seeded one, and a reduce.
void add_variants(std::vector<Case>& cases, Case base) {
  cases.push_back(base);
  base.request.exclusive = base.request.reverse = true;
  base.request.init = 5;
  cases.push_back(base);
  base.request.is_scan = base.request.exclusive = base.request.reverse = false;
  base.placement.in_place = false;
  cases.push_back(base);
}

// The case that compute-sanitizer runs: every kernel, on both paths, aligned or not.
TEST_CASE("a small run of each kernel") {
  std::vector<Case> cases;
  for (const Engine* on : {&engine(), &portable_engine()}) {
    for (const auto& [input, output] : {std::pair{f32, f32}, {u8, i32}}) {
      for (const std::int64_t block : {3, 100, 2601, 0}) {
        const Request request{.input = input, .output = output, .block = block};
        const std::size_t size = block == 0 ? 70'003 : 7'001;
        add_variants(cases, {request, size, {.in_place = input == output}, on});
        add_variants(cases, {request, size, {1, 3}, on});
      }
    }
  }
  // Long enough to prefetch.
  add_variants(cases, {{.input = f64}, on_gpu() ? 1'100'003U : 20'003U, {1, 0}});
  check_cases(cases);
}

TEST_CASE("a small run of columns, segments, flags and strides") {
  const Shape offsets{2, 2, 5, 40, 41, 900, 30'000, 30'001};
  const Layout sliced{.steps = {1, -1}, .padding = 3};
  std::vector<Scenario> scenarios;
  for (const bool portable : {false, true}) {
    for (const bool is_scan : {true, false}) {
      const Request request{.is_scan = is_scan, .input = f32};
      for (const Shape& shape : {Shape{5, 1001}, {100, 200}, {900, 36}, {9001, 3}}) {
        scenarios.push_back({request, shape, Cut::kAxes, {0}});
      }
      scenarios.push_back({request, {30'003}, Cut::kSegments, {}, offsets});
      scenarios.push_back(
          {.request = request, .shape = {31, 1001}, .layouts = {sliced, {}, sliced}});
    }
    scenarios.push_back({{.input = f32}, {30'003}, Cut::kFlags, {}, offsets});
    for (Scenario& scenario : std::span(scenarios).last(13)) scenario.portable = portable;
  }
  in_parallel(scenarios.size(), [&](std::size_t index) { run_scenario(scenarios[index], index); });
}

TEST_CASE("an exclusive result may replace an item of another type") {
  std::vector<Scenario> scenarios;
  for (const auto& [input, output] : {std::pair{i32, f32}, {i64, f64}}) {
    const Request request{.input = input, .output = output, .exclusive = true};
    scenarios.push_back({request, {70, 33}, Cut::kAxes, {1}});
    scenarios.push_back({request, {7, 333}, Cut::kAxes, {0}});
    scenarios.push_back({request, {900}, Cut::kSegments, {}, {0, 1, 7, 22, 900}});
  }
  in_parallel(scenarios.size(), [&](std::size_t index) { run_scenario(scenarios[index], index); });
}

TEST_CASE("every short block size keeps the order of operands") {
  std::vector<Case> cases;
  for (std::int64_t block = 1; block <= 140; ++block) {
    Request request = kAffineScan;
    request.block = block;
    add_variants(cases, {request, static_cast<std::size_t>(block * 70 + block / 3)});
  }
  check_cases(cases);
}

TEST_CASE("sizes around each warp, row class and tile") {
  // In units of 16 bytes: a lane, a warp, a block, the longest short row, tiles and single tiles.
  constexpr std::size_t kTile = std::size_t{128} * detail::Tuning{}.tile_packs;
  constexpr std::size_t kSingleTile = std::size_t{128} * detail::Tuning{}.single_tile_packs;
  const std::set<std::size_t> edges{1, 9, 32, 128, 272, 640, kSingleTile, 2 * kTile, 3 * kTile};
  std::vector<Case> cases;
  for (Request request : {kAffineScan, Request{.input = f32}, Request{.input = u8}}) {
    const std::size_t pack = 16 / size_of(request.input);
    for (const std::size_t edge : edges) {
      for (const std::size_t length : {edge * pack - 1, edge * pack, edge * pack + 1}) {
        request.block = 0;
        add_variants(cases, {request, length});
        request.block = static_cast<std::int64_t>(length);
        add_variants(cases, {request, 2 * length + length / 2 + 1, {.in_place = true}});
      }
    }
  }
  check_cases(cases);
}

TEST_CASE("every alignment of input and output") {
  std::vector<Case> cases;
  for (const Engine* on : {&engine(), &portable_engine()}) {
    for (int input = 0; input < 16; ++input) {
      for (int output = 0; output < 16; ++output) {
        cases.push_back({{.input = u8},
                         16 * static_cast<std::size_t>(input + output) + 3,
                         {input, output},
                         on});
      }
      cases.push_back({{.input = u8}, 50'001, {input, 15 - input}, on});
      cases.push_back({{.input = u8}, 5, {input, input}, on});
    }
  }
  check_cases(cases);
}

TEST_CASE("results wider or narrower than the input, over several rounds and tiles") {
  std::vector<Case> cases;
  for (const auto& [input, output] : {std::pair{u8, u64}, {i32, i64}, {f16, f32}, {f64, f32}}) {
    for (const std::size_t size : {900, 1'793, 5'000, 28'673, 70'001}) {
      add_variants(cases, {{.input = input, .output = output}, size, {1, 1}});
      add_variants(cases, {{.input = input, .output = output, .block = 31'001}, size});
    }
  }
  check_cases(cases);
}

}  // namespace
}  // namespace warpfold::test
