// The C API's calls, and its ways to prepare them.
#include <array>
#include <cstring>

#include "tests/support/c_api.h"

namespace warpfold::test::c {
namespace {

Owned<wf_loop> halving_loop() {
  const wf_field array{"x", WF_NO_TYPE, {}};
  const wf_field divisor{"kDivisor", WF_NO_TYPE, integer(2)};
  const wf_reduction left{"left", nullptr, WF_I64};
  const wf_step step{nullptr,
                     "for (i64 i : this_grid().strided(x.size())) left.add(x[i] /= kDivisor);"};
  auto source = sized<wf_loop_source>();
  source.outputs = {&array, 1};
  source.constants = {&divisor, 1};
  source.reductions = &left;
  source.reduction_count = 1;
  source.steps = &step;
  source.step_count = 1;
  source.condition = "return left.total() == 0;";
  return own(wf_loop_destroy, wf_loop_create, &source);
}

wf_loop_options small_grid() {
  auto options = sized<wf_loop_options>();
  options.blocks = 2;
  options.threads = 32;
  return options;
}

// One call of a kernel that uses every kind of name.
struct AffineCall {
  AffineCall() {
    options.blocks = &kTwo;
    options.threads = &kThree;
    options.grid_rank = options.block_rank = 1;
  }

  static Owned<wf_kernel> make_kernel() {
    const std::array<wf_field, 5> names{{{"x", WF_NO_TYPE, {}},
                                         {"y", WF_NO_TYPE, {}},
                                         {"gain", WF_F32, {}},
                                         {"Rounded", WF_F32, {}},
                                         {"kOffset", WF_NO_TYPE, integer(100)}}};
    auto source = sized<wf_kernel_source>();
    source.name = "affine";
    source.inputs = {names.data(), 1};
    source.outputs = {&names[1], 1};
    source.parameters = {&names[2], 1};
    source.types = {&names[3], 1};
    source.constants = {&names[4], 1};
    source.body = "if (const i64 i = global_index(); i < x.size()) y[i] = shifted(gain * x[i]);";
    source.helpers = "f32 shifted(f32 value) { return Rounded(value) + kOffset; }";
    return own(wf_kernel_destroy, wf_kernel_create, &source);
  }

  Owned<wf_kernel> kernel = make_kernel();
  Array x = array_of(f32, {1, 2, 3, 4, 5});
  Array y = blank(f32, {5});
  std::array<wf_argument, 4> arguments{{{"x", of_view(line(x, WF_F32 | WF_READ_ONLY, kFive))},
                                        {"y", of_view(line(y, WF_F32, kFive))},
                                        {"gain", {WF_VALUE_FLOAT, 0, 1.5, 0, {}}},
                                        {"Rounded", {WF_VALUE_DTYPE, WF_I32, 0, 0, {}}}}};
  wf_kernel_options options = sized<wf_kernel_options>();
};

TEST_CASE("an operator of small arrays, and its gradient, from C") {
  const wf_field pair{"v", WF_NO_TYPE, {}};
  const wf_detail of_pair{sizeof(wf_detail), &pair, &kTwo, 1};
  const char* unread = "l.v";
  auto source = sized<wf_op_source>();
  source.state = {&pair, 1};
  source.details = &of_pair;
  source.detail_count = 1;
  source.combine = "return {l.v[0] * r.v[0], l.v[1] * r.v[0] + r.v[1]};";
  source.combine_vjp = R"(
dl = {grad.v[0] * r.v[0], grad.v[1] * r.v[0]};
dr = {grad.v[0] * l.v[0] + grad.v[1] * l.v[1], grad.v[1]};)";
  source.dl_ignores = &unread;
  source.dl_ignore_count = 1;
  const auto op = own(wf_op_destroy, wf_op_create, &source);
  const auto engine = c_engine();
  Array items = array_of(f32, {2, 1, 3, 1});
  Array results = blank(f32, {4});
  Array weights = array_of(f32, {0, 0, 1, 1});
  Array slopes = blank(f32, {4});
  const std::array<std::int64_t, 2> shape{2, 2};
  const auto square = [&](Array& array) {
    return wf_view{single(array, WF_F32).data, WF_F32, 2, shape.data(), nullptr};
  };
  const std::array views{square(items), square(results), square(weights), square(slopes)};
  REQUIRE_OK(wf_scan(engine.get(), views.data(), 1, &views[1], 1, op.get(), nullptr));
  check_values(results, {2, 1, 6, 4});
  const wf_gradient_arrays arrays{sizeof(arrays),
                                  views.data(),
                                  1,
                                  &views[1],
                                  1,
                                  &views[2],
                                  1,
                                  &views[3],
                                  1,
                                  nullptr,
                                  0,
                                  nullptr,
                                  0};
  REQUIRE_OK(wf_scan_vjp(engine.get(), &arrays, op.get(), nullptr));
  check_values(slopes, {3, 3, 3, 1});
}

TEST_CASE("segments along an axis, keys, partitions and tables from C") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  const std::array<std::int64_t, 2> shape{5, 1};
  const std::array<std::int64_t, 2> rows{2, 1};
  const std::int64_t axis = 0;
  Array ids = array_of(i32, {0, 0, 1, 1, 1});
  Array items = array_of(i32, {1, 0, 3, 0, 5});
  Array cuts = blank(i32, {3});
  Array first = blank(i32, {2});
  Array second = blank(i32, {2});
  Array number = blank(i64, {});
  const wf_view keys = line(ids, WF_I32, kFive);
  const wf_view x = line(items, WF_I32, kFive);
  const wf_view offsets = line(cuts, WF_I32, kThree);
  const wf_view y = line(first, WF_I32, kTwo);
  const wf_view z = line(second, WF_I32, kTwo);
  const wf_view count = single(number, WF_I64);

  REQUIRE_OK(wf_offsets_from_ids(engine.get(), &keys, &offsets, 1, nullptr));
  auto options = sized<wf_options>();
  options.over = WF_OVER_SEGMENTS;
  options.along = &axis;
  options.boundaries = line(cuts, WF_I32, kTwo);
  options.ends = {static_cast<int*>(offsets.data) + 1, WF_I32, 1, &kTwo, nullptr};
  const wf_view column{x.data, WF_I32, 2, shape.data(), nullptr};
  const wf_view sums{y.data, WF_I32, 2, rows.data(), nullptr};
  REQUIRE_OK(wf_reduce(engine.get(), &column, 1, &sums, 1, sum.get(), &options));
  check_values(first, {1, 8});

  REQUIRE_OK(wf_reduce_by_key(engine.get(), &keys, &x, 1, &y, &z, 1, &count, sum.get(), nullptr));
  check_values(first, {0, 1});
  check_values(second, {1, 8});
  REQUIRE_OK(wf_unique_consecutive(engine.get(), &keys, nullptr, &z, nullptr, nullptr));
  check_values(second, {2, 3});

  const wf_field item{"x", WF_NO_TYPE, {}};
  const wf_field table{"ids", WF_NO_TYPE, {}};
  auto source = sized<wf_predicate_source>();
  source.inputs = {&item, 1};
  source.tables = {&table, 1};
  source.keep = "return ids[index + 2] == x;";
  auto selecting = sized<wf_select_options>();
  selecting.tables = &keys;
  selecting.table_count = 1;
  selecting.length = count;
  const auto keep = own(wf_predicate_destroy, wf_predicate_create, &source);
  REQUIRE_OK(wf_partition(engine.get(), &x, 1, &y, &z, 1, nullptr, keep.get(), &selecting));
  check_values(first, {1, 1});
  check_values(second, {0, 3});

  options.count = count;
  check_refused(wf_scan(engine.get(), &x, 1, &x, 1, sum.get(), &options), "`count` are a reduce's");
}

TEST_CASE("a scan and a reduce from C take every option") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  Array x = array_of(i32, {1, 2, 3, 4, 5});
  Array y = blank(i32, {5});
  Array totals = blank(i32, {2});
  Array offsets = array_of(i64, {0, 1, 5});
  const wf_view input = line(x, WF_I32, kFive);
  const wf_view output = line(y, WF_I32, kFive);
  const wf_view total = line(totals, WF_I32, kTwo);
  REQUIRE_OK(wf_scan(engine.get(), &input, 1, &output, 1, sum.get(), nullptr));
  check_values(y, {1, 3, 6, 10, 15});

  auto options = sized<wf_options>();
  const wf_value ten = integer(10);
  options.over = WF_OVER_SEGMENTS;
  options.boundaries = line(offsets, WF_I64, kThree);
  options.init = &ten;
  options.init_count = 1;
  REQUIRE_OK(wf_reduce(engine.get(), &input, 1, &total, 1, sum.get(), &options));
  check_values(totals, {11, 24});

  options.over = WF_OVER_BLOCKS;
  options.block_size = 3;
  options.exclusive = options.reverse = 1;
  options.totals = &total;
  options.total_count = 1;
  std::size_t scratch_bytes = 1;
  REQUIRE_OK(
      wf_prepare_scan(engine.get(), &input, 1, &output, 1, sum.get(), &options, &scratch_bytes));
  CHECK(scratch_bytes == 0);
  REQUIRE_OK(wf_scan(engine.get(), &input, 1, &output, 1, sum.get(), &options));
  REQUIRE_OK(wf_synchronize(engine.get(), nullptr));
  check_values(y, {15, 13, 10, 15, 10});
  check_values(totals, {16, 19});
  check_failure(wf_reduce(engine.get(), &input, 1, &total, 1, sum.get(), &options),
                WF_INVALID_ARGUMENT, "are a scan's");
}

TEST_CASE("a select from C, called and planned") {
  const auto engine = c_engine();
  const wf_field item{"x", WF_NO_TYPE, {}};
  const wf_field least{"least", WF_NO_TYPE, integer(7)};
  auto source = sized<wf_predicate_source>();
  source.name = "large";
  source.inputs = {&item, 1};
  source.keep = "return x >= least;";
  source.parameters = {&least, 1};
  const auto keep = own(wf_predicate_destroy, wf_predicate_create, &source);
  CHECK(std::string_view(wf_predicate_name(keep.get())) == "large");

  Array x = array_of(i32, {3, 8, 1, 9, 5});
  Array kept = blank(i32, {2});
  Array places = blank(i64, {2});
  Array found = blank(i64, {});
  const wf_view input = line(x, WF_I32, kFive);
  const wf_view output = line(kept, WF_I32, kTwo);
  const wf_view count = single(found, WF_I64);
  auto options = sized<wf_select_options>();
  options.indices = line(places, WF_I64, kTwo);
  REQUIRE_OK(wf_prepare_select(engine.get(), &input, 1, &output, 1, &count, keep.get(), &options,
                               nullptr));
  REQUIRE_OK(wf_select(engine.get(), &input, 1, &output, 1, &count, keep.get(), &options));
  CHECK(stats_of(engine).memory_hits == 1);
  check_values(kept, {8, 9});
  check_values(places, {1, 3});
  check_values(found, {2});

  const wf_argument two{"least", integer(2)};
  options.parameters = &two;
  options.parameter_count = 1;
  const auto plan = own(wf_plan_destroy, wf_plan_select, engine.get(), &input, 1, &output, 1,
                        &count, keep.get(), &options);
  auto launch = sized<wf_launch_options>();
  launch.count = count;
  launch.indices = options.indices;
  REQUIRE_OK(wf_launch_plan(plan.get(), &input, 1, &output, 1, &launch));
  check_values(places, {0, 1});
  check_values(found, {4});
  const wf_argument five{"least", integer(5)};
  launch.parameters = &five;
  launch.parameter_count = 1;
  REQUIRE_OK(wf_launch_plan(plan.get(), &input, 1, &output, 1, &launch));
  check_values(found, {3});

  const auto masked = own(wf_predicate_destroy, wf_predicate_create_named, "masked");
  CHECK(wf_predicate_name(masked.get()) == predicates::masked.name());
  wf_predicate* none = nullptr;
  check_refused(wf_predicate_create_named("odd", &none), "unknown predicate 'odd'");
}

TEST_CASE("a plan from C takes its arrays and its seed at the launch") {
  const auto engine = c_engine();
  Array x = array_of(i32, {1, 2, 3, 4, 5});
  Array totals = blank(i32, {2});
  Array offsets = array_of(i64, {0, 1, 5});
  const wf_view view = line(x, WF_I32, kFive);
  const wf_view total = line(totals, WF_I32, kTwo);
  const wf_view no_data{nullptr, WF_I32, 1, &kFive, nullptr};
  const wf_value ten = integer(10);
  const wf_value hundred = integer(100);
  auto options = sized<wf_options>();
  options.over = WF_OVER_SEGMENTS;
  options.boundaries = line(offsets, WF_I64, kThree);
  options.init = &ten;
  options.totals = &total;
  options.init_count = options.total_count = 1;
  const auto plan = own(wf_plan_destroy, wf_plan_scan, engine.get(), &no_data, 1, &no_data, 1,
                        named_op("sum").get(), &options);

  auto launch = sized<wf_launch_options>();
  launch.init = &hundred;
  launch.totals = &total;
  launch.init_count = launch.total_count = 1;
  check_refused(wf_launch_plan(plan.get(), &view, 1, &view, 1, &launch), "but the plan is for");
  launch.boundaries = options.boundaries;
  REQUIRE_OK(wf_launch_plan(plan.get(), &view, 1, &view, 1, &launch));
  check_values(x, {101, 102, 105, 109, 114});
  check_values(totals, {101, 114});
}

TEST_CASE("a plan from C runs in the caller's scratch") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  const std::int64_t length = 100'000;
  Array x = array_of(i32, Values(length, 1));
  Array y = blank(i32, {});
  const wf_view input = line(x, WF_I32, length);
  const wf_view output = single(y, WF_I32);
  auto options = sized<wf_options>();
  REQUIRE_OK(wf_prepare_reduce(engine.get(), &input, 1, &output, 1, sum.get(), nullptr,
                               &options.scratch_bytes));
  const auto plan = own(wf_plan_destroy, wf_plan_reduce, engine.get(), &input, 1, &output, 1,
                        sum.get(), &options);
  CHECK(options.scratch_bytes > 0);
  CHECK(wf_plan_scratch_bytes(plan.get()) == options.scratch_bytes);

  check_refused(wf_launch_plan(plan.get(), &input, 1, &output, 1, nullptr), "scratch");
  Buffer scratch = test::engine().allocate(options.scratch_bytes);
  auto launch = sized<wf_launch_options>();
  launch.scratch = scratch.data();
  launch.scratch_bytes = scratch.size_bytes();
  REQUIRE_OK(wf_launch_plan(plan.get(), &input, 1, &output, 1, &launch));
  check_values(y, {100'000});
  CHECK(stats_of(engine).scratch_bytes == 0);
}

TEST_CASE("gradients from C") {
  const auto engine = c_engine();
  const auto loaded = [&] { return stats_of(engine).misses + stats_of(engine).disk_hits; };
  Array x = array_of(f32, {2, 0, 3});
  Array y = array_of(f32, {2, 0, 0});
  Array dy = array_of(f32, {1, 1, 1});
  Array dx = blank(f32, {3});
  Array seed_gradient = blank(f32, {});
  const std::array views{line(x, WF_F32, kThree), line(y, WF_F32, kThree), line(dy, WF_F32, kThree),
                         line(dx, WF_F32, kThree), single(seed_gradient, WF_F32)};
  wf_gradient_arrays arrays{sizeof(arrays),
                            views.data(),
                            1,
                            &views[1],
                            1,
                            &views[2],
                            1,
                            &views[3],
                            1,
                            &views[4],
                            1,
                            nullptr,
                            0};
  const wf_value one = integer(1);
  auto options = sized<wf_options>();
  options.init = &one;
  options.init_count = 1;
  const auto prod = named_op("prod");
  std::size_t scratch_bytes = 1;
  REQUIRE_OK(wf_prepare_scan_vjp(engine.get(), &arrays, prod.get(), &options, &scratch_bytes));
  CHECK(scratch_bytes % WF_SCRATCH_ALIGNMENT == 0);
  const std::uint64_t for_scan = loaded();
  REQUIRE_OK(wf_scan_vjp(engine.get(), &arrays, prod.get(), &options));
  CHECK(loaded() == for_scan);
  check_values(dx, {1, 8, 0});
  check_values(seed_gradient, {2});

  arrays = {sizeof(arrays), nullptr, 0,       nullptr, 0,       &views[4], 1,
            &views[3],      1,       nullptr, 0,       nullptr, 0};
  const auto sum = named_op("sum");
  REQUIRE_OK(wf_prepare_reduce_vjp(engine.get(), &arrays, sum.get(), nullptr, nullptr));
  const std::uint64_t for_both = loaded();
  REQUIRE_OK(wf_reduce_vjp(engine.get(), &arrays, sum.get(), nullptr));
  CHECK(loaded() == for_both);
  check_values(dx, {2, 2, 2});
}

TEST_CASE("sharded calls from C") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  // Rank 0 is imagined to have the same shard as this rank, so it sends the same bytes.
  int gathers = 0;
  auto shards = sized<wf_shards>();
  shards.rank = 1;
  shards.rank_count = 2;
  shards.on_host = 1;
  shards.context = &gathers;
  shards.all_gather = [](void* count, const void* mine, void* all, std::size_t bytes, void*) {
    ++*static_cast<int*>(count);
    std::memcpy(all, mine, bytes);
    std::memcpy(static_cast<char*>(all) + bytes, mine, bytes);
    return 0;
  };
  Array x = array_of(i32, {1, 2, 3});
  Array y = blank(i32, {});
  const wf_view shard = line(x, WF_I32, kThree);
  const wf_view total = single(y, WF_I32);
  const auto reduce = [&] {
    return wf_reduce_sharded(engine.get(), &shards, &shard, 1, &total, 1, sum.get(), nullptr);
  };
  REQUIRE_OK(reduce());
  check_values(y, {12});
  CHECK(gathers == 2);

  const Shape lengths{3, 3};
  shards.lengths = lengths.data();
  shards.length_count = 2;
  REQUIRE_OK(wf_scan_sharded(engine.get(), &shards, &shard, 1, &shard, 1, sum.get(), nullptr));
  check_values(x, {7, 9, 12});
  CHECK(gathers == 3);

  shards.all_gather = [](void*, const void*, void*, std::size_t, void*) { return 17; };
  check_failure(reduce(), WF_TRANSPORT_ERROR, "all_gather returned 17");
  shards.all_gather = nullptr;
  check_refused(reduce(), "has no all_gather");
}

TEST_CASE("a kernel from C") {
  const auto engine = c_engine();
  AffineCall call;
  const auto pass = [&](auto function, auto... rest) {
    return function(engine.get(), call.kernel.get(), call.arguments.data(), 4, &call.options,
                    rest...);
  };
  CHECK(std::string_view(wf_kernel_name(call.kernel.get())) == "affine");
  std::size_t scratch_bytes = 1;
  auto grid = sized<wf_grid_plan>();
  REQUIRE_OK(pass(wf_prepare_kernel, &scratch_bytes));
  REQUIRE_OK(pass(wf_plan_kernel, &grid));
  CHECK(std::tuple(grid.blocks, grid.launched_blocks, grid.cooperative) == std::tuple(2, 2, 0));
  CHECK(grid.scratch_bytes == scratch_bytes);
  REQUIRE_OK(pass(wf_launch_kernel));
  check_values(call.y, {101, 103, 104, 106, 107});

  call.options.grid_rank = 4;
  check_refused(pass(wf_launch_kernel), "blocks has 4 items; the limit is 3");
  call.options.grid_rank = 0;
  call.options.fill_device = 1;
  REQUIRE_OK(pass(wf_plan_kernel, &grid));
  CHECK(grid.blocks > 2);
  call.options.block_rank = 0;
  check_refused(pass(wf_launch_kernel), "no `block_rank`");
}

TEST_CASE("a loop from C") {
  auto narrow = sized<wf_engine_options>();
  narrow.emulator_resident_blocks = 1;
  narrow.emulator_block_order = WF_ORDER_REVERSED;
  const auto engine = c_engine(narrow);
  const auto loop = halving_loop();
  CHECK(std::string_view(wf_loop_name(loop.get())) == "user");
  Array x = array_of(i32, {3, 1024, 9});
  Array ending = blank(i64, {2});
  const wf_argument argument{"x", of_view(line(x, WF_I32, kThree))};
  const wf_view status = line(ending, WF_I64, kTwo);
  const wf_loop_options options = small_grid();
  std::size_t scratch_bytes = 0;
  auto grid = sized<wf_grid_plan>();
  REQUIRE_OK(wf_prepare_loop(engine.get(), loop.get(), &argument, 1, &options, &scratch_bytes));
  REQUIRE_OK(wf_plan_loop(engine.get(), loop.get(), &argument, 1, &options, &grid));
  CHECK(scratch_bytes > 0);
  CHECK(grid.scratch_bytes == scratch_bytes);
  CHECK(grid.blocks == 2);
  CHECK(grid.launched_blocks == (on_gpu() ? 2 : 1));
  for (const auto& [cap, wanted, converges] : {std::tuple{0, 0, 0}, {4, 4, 0}, {100, 7, 1}}) {
    std::int64_t rounds = 0;
    std::int32_t converged = -1;
    REQUIRE_OK(wf_iterate_until(engine.get(), loop.get(), &argument, 1, cap, &status, &options));
    REQUIRE_OK(wf_fetch_status(engine.get(), &status, nullptr, &rounds, &converged));
    CHECK(rounds == wanted);
    CHECK(converged == converges);
  }
}

TEST_CASE("a call list from C prepares every kind of call") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  const auto nonzero = own(wf_predicate_destroy, wf_predicate_create_named, "nonzero");
  const auto list = own(wf_call_list_destroy, wf_call_list_create);
  Array x = array_of(i32, {1, 0, 3, 0, 5});
  Array y = blank(i32, {3});
  const wf_view input = line(x, WF_I32, kFive);
  const wf_view output = line(y, WF_I32, kThree);
  const wf_view total = single(y, WF_I32);
  const wf_argument argument{"x", of_view(output)};
  const wf_loop_options grid = small_grid();
  const AffineCall call;
  REQUIRE_OK(wf_call_list_add_scan(list.get(), &input, 1, &input, 1, sum.get(), nullptr));
  REQUIRE_OK(wf_call_list_add_reduce(list.get(), &input, 1, &total, 1, sum.get(), nullptr));
  REQUIRE_OK(
      wf_call_list_add_select(list.get(), &input, 1, &output, 1, nullptr, nonzero.get(), nullptr));
  REQUIRE_OK(wf_call_list_add_loop(list.get(), halving_loop().get(), &argument, 1, &grid));
  REQUIRE_OK(wf_call_list_add_kernel(list.get(), call.kernel.get(), call.arguments.data(), 4,
                                     &call.options));
  check_refused(wf_call_list_add_scan(list.get(), &input, 1, &output, 1, sum.get(), nullptr),
                "shape");
  CHECK(wf_call_list_size(list.get()) == 5);

  wf_prepare_options options{sizeof(options), -1};
  check_refused(wf_prepare_calls(engine.get(), list.get(), &options), "threads is -1");
  options.threads = 1;
  REQUIRE_OK(wf_prepare_calls(engine.get(), list.get(), &options));
  REQUIRE_OK(wf_select(engine.get(), &input, 1, &output, 1, nullptr, nonzero.get(), nullptr));
  check_values(y, {1, 3, 5});
  const wf_stats stats = stats_of(engine);
  CHECK(stats.misses + stats.disk_hits == 5);
  CHECK(stats.launches == 1);
}

}  // namespace
}  // namespace warpfold::test::c
