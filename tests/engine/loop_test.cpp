// What a loop computes. Each case runs in every setting, since none may change a result.
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

// Calls `check(engine, options)` in each setting.
template <class Check>
void in_each_setting(LoopOptions options, Check check) {
  for (const Setting& setting : loop_settings()) {
    CAPTURE(setting.name);
    options.sync = setting.sync;
    check(setting.engine, options);
  }
}

void check_status(const LoopStatus& status, std::int64_t rounds, bool converged) {
  CHECK(status.rounds == rounds);
  CHECK(status.converged == converged);
}

TEST_CASE("halving copies of 1024 with a register-heavy body takes exactly 11 rounds") {
  const Loop halve({.outputs = {{"x", u32}},
                    .votes = {{"left"}},
                    .steps = {{.body = R"(
    for (const i64 i : this_grid().strided(x.size())) {
      u32 live[96];
#pragma unroll
      for (u32 k = 0; k < 96; ++k) live[k] = x[i] * (2 * k + 1);
      for (i64 turn = 0; turn <= rounds % 2; ++turn) {
#pragma unroll
        for (u32 k = 0; k < 96; ++k) live[k] += live[(k + 37) % 96] * 2;
      }
      u32 all = 0;
#pragma unroll
      for (u32 k = 0; k < 96; ++k) all |= live[k];
      x[i] = all == 0 ? 0 : x[i] / 2;
      left.vote(x[i] != 0);
    })"}},
                    .condition = "return !left.any();"});
  const std::vector<std::uint32_t> input(on_gpu() ? 1 << 24 : 3000, 1024);
  const std::int64_t oversized = on_gpu() ? 20'000 : 30;
  for (const std::optional<std::int64_t> blocks : {std::optional<std::int64_t>(), {oversized}}) {
    in_each_setting({.blocks = blocks, .threads = 128}, [&](const Engine& on, const auto& options) {
      Buffer x = to_device(input, on);
      CHECK(on.prepare(halve, {{"x", view_of(x, u32)}}, options).launched_blocks < oversized);
      check_status(run_loop(halve, {{"x", view_of(x, u32)}}, options, on), 11, true);
      CHECK((to_host<std::uint32_t>(x) == std::vector<std::uint32_t>(input.size())));
    });
  }
}

// Each thread counts on from its opposite's counter, so one missed barrier shows.
const Loop& counting_loop() {
  static const Loop loop(
      {.outputs = {{"counters", i64}, {"ending", i64}},
       .parameters = {{"wanted", i64}},
       .state = {{"seen", i64}},
       .steps = {{"read", R"(
    if (block_index() == 1 && thread_index() == 0) sleep_ns(1500);
    state.seen = counters[global_count() - 1 - global_index()];)"},
                 {"write", "counters[global_index()] = state.seen + 1;"}},
       .condition = "return rounds == wanted;",
       .after = "if (is_first_thread()) ending[0] = rounds, ending[1] = converged;"});
  return loop;
}

void check_counting(const Engine& on, LoopOptions options, std::int64_t wanted,
                    std::int64_t rounds) {
  options.blocks = options.blocks.value_or(on_gpu() ? 100 : 3);
  options.threads = 32;
  const auto size = static_cast<std::size_t>(*options.blocks * options.threads);
  Buffer counters = to_device(Numbers(size), on);
  Buffer ending = to_device(Numbers{-1, -1}, on);
  check_status(run_loop(counting_loop(),
                        {{"counters", view_of(counters, i64)},
                         {"ending", view_of(ending, i64)},
                         {"wanted", wanted}},
                        options, on),
               rounds, rounds == wanted);
  CHECK((to_host<std::int64_t>(counters) == Numbers(size, rounds)));
  CHECK((to_host<std::int64_t>(ending) == Numbers{rounds, rounds == wanted}));
}

TEST_CASE("10000 rounds with one block delayed") {
  for (const GridSync sync : {GridSync::kCooperative, GridSync::kEnrolment}) {
    check_counting(engine(), {.sync = sync}, 10'000, 10'000);
  }
}

TEST_CASE("a crowd of blocks, which pause before they poll, misses no barrier") {
  const Engine crowded({.device = Device::emulator(), .emulator = {.resident_blocks = 64}});
  check_counting(crowded, {.blocks = 64, .sync = GridSync::kCooperative}, 20, 20);
}

TEST_CASE("a loop stops at its cap and says so, and may take no round at all") {
  in_each_setting({.max_rounds = 100}, [](const Engine& on, LoopOptions options) {
    check_counting(on, options, -1, 100);
    check_counting(on, options, 100, 100);
    check_counting(on, options, 0, 0);
    options.max_rounds = 0;
    check_counting(on, options, 5, 0);
    check_counting(on, options, 0, 0);
  });
}

TEST_CASE("every block sees one verdict, though the next round overwrites what it rests on") {
  const Loop loop({.outputs = {{"flag", i64}, {"counts", i64}},
                   .state = {{"tests", i64}, {"steps", i64}},
                   .steps = {{.body = R"(
    if (global_index() == global_count() - 1) flag[0] = rounds + 1;
    if (block_index() == 0 && thread_index() == 0) sleep_ns(2000);
    ++state.steps;)"}},
                   .condition = "++state.tests, ++flag[1];\nreturn flag[0] >= 40;",
                   .after = "counts[global_index()] = 100 * state.tests + state.steps;"});
  const std::int64_t blocks = on_gpu() ? 5000 : 5;
  in_each_setting({.blocks = blocks, .threads = 64}, [&](const Engine& on, const auto& options) {
    Buffer flag = to_device(Numbers(2), on);
    Numbers expected(64 * blocks, 40);
    Buffer counts = to_device(Numbers(expected.size()), on);
    expected[0] += 4100;
    check_status(run_loop(loop, {{"flag", view_of(flag, i64)}, {"counts", view_of(counts, i64)}},
                          options, on),
                 40, true);
    CHECK((to_host<std::int64_t>(counts) == expected));
    CHECK((to_host<std::int64_t>(flag) == Numbers{40, 41}));
  });
}

TEST_CASE("votes keep apart, and last until they are cast again") {
  const Loop loop(
      {.outputs = {{"wrong", i64}},
       .votes = {{"a"}, {"b"}, {"c"}, {"d"}},
       .before = "d.vote(global_index() == 7);",
       .steps = {{.body = R"(
    if (d.any() != (rounds % 3 == 0)) wrong[0] = 1;
    a.vote(rounds & 1);
    b.vote((rounds & 2) && global_index() == global_count() - 1);
    b.vote(false);
    if ((rounds & 4) && thread_index() == 33) c.vote();)"},
                 {.body = "d.vote(rounds % 3 == 2);"},
                 {.body = "if (a.any() + 2 * b.any() + 4 * c.any() != rounds % 8) wrong[0] = 2;"}},
       .condition = "return rounds > 20 && a.any() && !b.any() && c.any();"});
  in_each_setting({.threads = 64}, [&](const Engine& on, const auto& options) {
    Buffer wrong = to_device(Numbers{0}, on);
    check_status(run_loop(loop, {{"wrong", view_of(wrong, i64)}}, options, on), 22, true);
    CHECK(to_host<std::int64_t>(wrong)[0] == 0);
  });
}

TEST_CASE("a condition is first tested once all that it names has been fed") {
  for (const bool feeds_before : {false, true}) {
    const Loop loop({.reductions = {{"residual", ops::sum, f64}},
                     .before = feeds_before ? "residual.add(0);" : "",
                     .steps = {{.body = "if (is_first_thread()) residual.add(3 - rounds);"}},
                     .condition = "const f64 left = residual.total();\nreturn left < 1e-9;"});
    check_status(run_loop(loop, {}, {.threads = 32}), feeds_before ? 0 : 4, true);
  }
}

// The case that compute-sanitizer runs.
TEST_CASE("a small run of a loop that reduces and scans with operators that do not commute") {
  const Op affine({.state = {{"a", u32}, {"b", u32}},
                   .identity = "{1, 0}",
                   .combine = "return {l.a * r.a, r.a * l.b + r.b};"});
  const Loop loop({.inputs = {{"a", u32}},
                   .outputs = {{"h", u32}, {"totals", f64}},
                   .reductions = {{"chain", affine},
                                  {"best", ops::max_with_index, u32},
                                  {"spread", ops::var, f64},
                                  {"odd", ops::count_nonzero},
                                  {"some", ops::any}},
                   .steps = {{"fold", R"(
    for (const i64 i : this_grid().chunk(h.size())) chain.add(a[i], h[i]), best.add(i, h[i] >> 28);)"},
                             {"idle", "for (const i64 i : this_grid().strided(5)) spread.add(i);"},
                             {"rescan", R"(
    u32 last = chain.prefix().b;
    for (const i64 i : this_grid().chunk(h.size())) {
      h[i] = last = a[i] * last + h[i];
      odd.add(last % 2), some.add(i == 3);
    })"}},
                   .condition = "return rounds == 3;",
                   .after = R"(
    if (global_index() != global_count() - 1) return;
    totals[0] = chain.total().b, totals[1] = best.total().value, totals[2] = best.total().at;
    totals[3] = round(1000 * spread.total()), totals[4] = odd.total(), totals[5] = some.total();)"});

  std::mt19937 random(4);
  std::vector<std::uint32_t> gains(5003);
  std::vector<std::uint32_t> input(gains.size());
  for (std::uint32_t& gain : gains) gain = static_cast<std::uint32_t>(random()) | 1;
  std::ranges::generate(input, random);
  std::vector<std::uint32_t> expected = input;
  std::vector<double> totals;
  for (int round = 0; round < 3; ++round) {
    const auto best = std::ranges::max_element(expected, {}, [](auto item) { return item >> 28; });
    totals = {0, static_cast<double>(*best >> 28), static_cast<double>(best - expected.begin())};
    for (std::size_t i = 1; i < expected.size(); ++i) expected[i] += gains[i] * expected[i - 1];
  }
  totals[0] = expected.back();
  const auto odd = std::ranges::count_if(expected, [](auto item) { return item % 2 == 1; });
  totals.insert(totals.end(), {2500, static_cast<double>(odd), 1});

  for (const std::int64_t blocks : {1, 5, on_gpu() ? 4500 : 37}) {
    in_each_setting({.blocks = blocks, .threads = 64}, [&](const Engine& on, const auto& options) {
      Buffer a = to_device(gains, on);
      Buffer h = to_device(input, on);
      Buffer got = to_device(std::vector<double>(6), on);
      check_status(run_loop(loop,
                            {{"a", view_of(a, u32)},
                             {"h", view_of(h, u32)},
                             {"totals", view_of(got, f64)},
                             {"spread.correction", 1}},
                            options, on),
                   3, true);
      CHECK((to_host<std::uint32_t>(h) == expected));
      CHECK((to_host<double>(got) == totals));
    });
  }
}

TEST_CASE("floats have the same bits however the blocks sync and however many are resident") {
  const std::vector<float> input = feedback_input(20'011);
  const auto result = [&](const Engine& on, const LoopOptions& options) {
    Buffer x = to_device(input, on);
    check_status(run_loop(feedback_loop(), {{"x", view_of(x, f32)}, {"wanted", 4}}, options, on), 4,
                 true);
    return to_host<std::uint32_t>(x);
  };
  // On a GPU this also compares it with the emulator.
  const Engine emulator({.device = Device::emulator()});
  const auto expected = result(emulator, {.blocks = 41, .threads = 64});
  CHECK(std::isfinite(std::bit_cast<float>(expected.back())));
  in_each_setting({.blocks = 41, .threads = 64}, [&](const Engine& on, const auto& options) {
    CHECK((result(on, options) == expected));
  });
  const auto by_default = result(engine(), {});
  CHECK((result(engine(), {.sync = GridSync::kEnrolment}) == by_default));
}

TEST_CASE("steps use the device library, and each block of the grid has its own indices") {
  const Loop loop({.outputs = {{"sums", i64}},
                   .steps = {{.body = R"(
    i64* staged = dynamic_shared<i64>();
    staged[threadIdx.x] = blockIdx.x * blockDim.x + threadIdx.x + gridDim.x;
    this_block().wait(this_block().arrive());
    fork_join([&](const Region& serial) {
      sums[block_index()] += serial.parallel(50, [=](const Region& team) {
        return team.reduce(staged[team.rank()], ops::sum);
      });
    });)"}},
                   .condition = "return rounds == 2;"});
  const std::int64_t blocks = on_gpu() ? 6000 : 11;
  Numbers expected;
  for (std::int64_t b = 0; b < blocks; ++b) expected.push_back(100 * (64 * b + blocks) + 50 * 49);
  in_each_setting({.blocks = blocks, .threads = 64, .shared_bytes = 512},
                  [&](const Engine& on, const auto& options) {
                    Buffer sums = to_device(Numbers(expected.size()), on);
                    on.iterate_until(loop, {{"sums", view_of(sums, i64)}}, unused, options);
                    CHECK((to_host<std::int64_t>(sums) == expected));
                  });
}

TEST_CASE(
    "loops and scans take turns on one stream, and a warm loop compiles and allocates nothing") {
  const Engine fresh({.device = device()});
  Buffer x = to_device(feedback_input(3000), fresh);
  Buffer ones = to_device(std::vector<int>(100'000, 1), fresh);
  Buffer sums = fresh.allocate(ones.size_bytes());
  const auto arguments = [&](int size) {
    return KernelArguments{{"x", {x.data(), f32, {size}}}, {"wanted", size % 3}};
  };
  fresh.prepare(feedback_loop(), arguments(0),
                {.blocks = 9, .threads = 64, .sync = GridSync::kEnrolment});
  const Plan scan = fresh.plan_scan(view_of(ones, i32), view_of(sums, i32), ops::sum);
  const EngineStats before = fresh.stats();
  for (int turn = 1; turn <= 9; ++turn) {
    const LoopOptions options{.max_rounds = 10 + turn,
                              .blocks = turn,
                              .threads = 64,
                              .sync = static_cast<GridSync>(turn % 3)};
    check_status(run_loop(feedback_loop(), arguments(301 * turn), options, fresh), turn % 3, true);
    scan.launch(view_of(ones, i32), view_of(sums, i32));
    CHECK(to_host<int>(sums).back() == 100'000);
  }
  const EngineStats after = fresh.stats();
  CHECK(after.launches == before.launches + 18);
  CHECK(after.compiles + after.disk_hits == before.compiles + before.disk_hits);
  CHECK(after.scratch_allocations == before.scratch_allocations);
}

}  // namespace
}  // namespace warpfold::test
