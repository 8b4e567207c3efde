// What a user's text does decides its result, however the text is spelled.
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/standard_names.h"

namespace warpfold::test {
namespace {

Value reduce_with(const OpSource& source, const Values& items, DType type = i32) {
  Array x = array_of(type, items);
  Array y = blank(type, {});
  engine().reduce(x.view(), y.view(), Op(source));
  return y.values()[0];
}

LoopStatus run_on(const LoopSource& source, Array& x) {
  const LoopStatus status =
      run_loop(Loop(source), {{"x", x.view()}}, {.blocks = 4, .threads = 256});
  engine().synchronize();
  return status;
}

TEST_CASE("a condition may reach a vote through a macro") {
  Array x = array_of(i32, {1024});
  const LoopStatus status =
      run_on({.outputs = {{"x", i32}},
              .votes = {{"left"}},
              .steps = {{.body = "if (is_first_thread()) left.vote((x[0] /= 2) != 0);"}},
              .condition = "return DONE;",
              .helpers = "#define DONE !left.any()"},
             x);
  CHECK(status.rounds == 11);
  CHECK(status.converged);
}

TEST_CASE("a reduction's load may reach `index` through a macro") {
  const Op argmax({.state = {{"value", i32}, {"at", i64}},
                   .identity = "{-1, 0}",
                   .combine = "return r.value > l.value ? r : l;",
                   .inputs = {{"value", i32}},
                   .load = "return {value, WHERE};",
                   .outputs = {{"at", i64}},
                   .helpers = "#define WHERE index"});
  const auto loop = [&](const std::string& arguments) {
    return LoopSource{
        .outputs = {{"x", i32}},
        .reductions = {{"best", argmax, i32}},
        .steps = {{.body = "for (i64 i : this_grid().strided(4)) best.add(" + arguments + ");"}},
        .condition = "return rounds == 1;",
        .after = "if (is_first_thread()) x[0] = best.total();"};
  };
  Array x = array_of(i32, {1, 9, 3, 2});
  check_error([&] { run_on(loop("x[i]"), x); }, ErrorCode::kCompileFailed, "index");
  run_on(loop("i, x[i]"), x);
  CHECK(x.values()[0] == 1);
}

TEST_CASE("threads that have returned from a step hold up no barrier") {
  Array x = array_of(i32, Values(1000, 1));
  const LoopStatus status = run_on({.outputs = {{"x", i32}},
                                    .steps = {{.body = R"(
    const i64 i = global_index();
    if (i >= x.size()) return;
    __syncthreads();
    x[i] += __syncthreads_count(i % 2 == 0);)"}},
                                    .condition = "return rounds == 3;"},
                                   x);
  CHECK(status.rounds == 3);
  CHECK(x.values()[0] == 1 + 3 * 128);
  CHECK(x.values()[800] == 1 + 3 * 116);
  CHECK(x.values()[999] == 1 + 3 * 116);
}

TEST_CASE("a call that cannot have its whole block is an error, and no hang") {
  Array x = array_of(i32, Values(1000, 1));
  const auto refused = [&](const char* body, const char* condition) {
    check_error(
        [&] {
          run_on({.outputs = {{"x", i32}}, .steps = {{.body = body}}, .condition = condition}, x);
        },
        ErrorCode::kInvalidArgument, "needs a whole block");
  };
  refused(";", "return this_block().all(x[0] == 1) && rounds > 0;");
  refused("if (global_index() >= 1000) return; x[0] = this_block().reduce(1, ops::sum);",
          "return rounds == 2;");
}

TEST_CASE("so is one that cannot have its whole warp, but lanes that only lag are waited for") {
  Array x = array_of(i32, Values(1000, 1));
  const auto run = [&](const std::string& body, const char* condition = "return rounds == 2;") {
    run_on({.outputs = {{"x", i32}},
            .steps = {{.body = "const i64 i = global_index();" + body}},
            .condition = condition},
           x);
  };
  for (const char* call : {"x[i] = this_warp().reduce(1, ops::sum);", "this_tile<16>().sync();"}) {
    CHECK_THROWS_AS(run(std::string("if (i >= x.size()) return;") + call), Error);
  }
  CHECK_THROWS_AS(run(R"(
    if (lane_index() >= 16) return this_warp().sync();
    sleep_ns(i % 2 * 3000);
    this_tile<16>().sync();)"),
                  Error);
  CHECK_THROWS_AS(run("", "return this_warp().any(rounds > 0);"), Error);
  run(R"(
    if (i >= x.size()) return;
    if (i % 2 == 0) {
      sleep_ns(3000);
      x[i] = this_tile<8>().count(true);
    } else {
      x[i] = this_tile<8>().count(false);
    })");
  check_values(x, Values(1000, 4));
}

TEST_CASE("T is the type of a kernel's floats, or an error that names it") {
  const Kernel add({.inputs = {{"offsets"}, {"weights"}},
                    .outputs = {{"total", f32}},
                    .body = "T sum = 0; sum += weights[0]; sum += weights[1]; total[0] = sum;"});
  Array offsets = array_of(i32, {0, 2});
  Array weights = array_of(f32, {0.5, 0.25});
  Array total = blank(f32, {1});
  KernelArguments arguments{
      {"offsets", offsets.view()}, {"weights", weights.view()}, {"total", total.view()}};
  const auto launch = [&] { engine().launch(add, arguments, {.blocks = 1, .threads = 1}); };
  check_error(launch, ErrorCode::kCompileFailed, "T has no type");
  arguments.push_back({"T", f32});
  launch();
  check_values(total, {0.75});
}

TEST_CASE("CUDA's functions and the standard names give the same values everywhere") {
  check_on_device(checked_kernel(kStandardNames), {.blocks = 1, .threads = 32});
}

TEST_CASE("the emulator checks an operator's identity, and its associativity" *
          doctest::skip(on_gpu())) {
  const auto refused = [](const OpSource& source, std::string_view text, DType type = i32) {
    check_error([&] { reduce_with(source, {5, 3, 4, 9}, type); }, ErrorCode::kDevice, text);
  };
  const OpSource least{.state = {{"v"}}, .identity = "{0}", .combine = "return {min(l.v, r.v)};"};
  refused(least, "`identity`");
  refused(least, "`identity`", f32);
  refused({.state = {{"sum"}, {"count"}},
           .identity = "{0, 0}",
           .combine = "return {l.sum + r.sum};",
           .inputs = {{"x"}},
           .load = "return {x, 1};",
           .outputs = {{"y"}},
           .store = "return {state.sum + state.count};"},
          "returns every field");
  refused({.state = {{"v"}}, .identity = "{0}", .combine = "return {abs(l.v - r.v)};"},
          "not associative");
}

}  // namespace
}  // namespace warpfold::test
