// What is wrong with a kernel, a loop or a call of one is named, and nothing is launched.
#include "engine/op/program.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

static_assert(!std::is_constructible_v<KernelArgument, std::string, View>);
static_assert(std::is_constructible_v<KernelArgument, const std::string&, View>);

LoopSource sound_loop() {
  return {.name = "sound",
          .inputs = {{"x", f32}},
          .outputs = {{"y", f32}},
          .parameters = {{"limit", u8, 3}},
          .votes = {{"moved"}},
          .reductions = {{"gap", ops::sum, f32}},
          .steps = {{"first", "moved.vote();"}, {.body = "gap.add(1);"}},
          .condition = "return rounds == limit;"};
}

void check_refused(const std::function<void()>& call, std::string_view text,
                   ErrorCode code = ErrorCode::kInvalidArgument) {
  const std::uint64_t launches = engine().stats().launches;
  check_error(call, code, text);
  CHECK(engine().stats().launches == launches);
}

TEST_CASE("a wrong definition is refused when it is made") {
  const auto check = [](const std::function<void(LoopSource&)>& spoil, std::string_view text) {
    LoopSource source = sound_loop();
    spoil(source);
    check_refused([&] { Loop{source}; }, text);
  };
  check([](auto& s) { s.steps = {}; }, "loop 'sound': it needs at least one step");
  check([](auto& s) { s.steps.resize(65, s.steps[0]); }, "65 steps are more than the limit of 64");
  check([](auto& s) { s.steps[1].body = " \n"; }, "step 2 needs `body`");
  check([](auto& s) { s.steps[1].name = "a;\nb;"; }, "the source goes in `body`");
  check([](auto& s) { s.steps[1].name = "y[0] = 1;"; }, "the source goes in `body`");
  check([](auto& s) { s.steps[1].body += "moved.vote();"; },
        "step 2 would replace the 'moved' of step 'first' before it is read");
  check([](auto& s) { s.condition = ""; }, "it needs `condition`");
  check([](auto& s) { s.after.assign(kMaxSourceBytes, ' '); }, "limit of 1 MiB");
  check([](auto& s) { s.before = {'a', '\0'}; }, "NUL byte");
  check([](auto& s) { s.name = "two\nlines"; }, "must be one line");
  check([](auto& s) { s.votes = {{"x"}}; }, "vote name 'x' is in use already");
  check([](auto& s) { s.inputs[0].name = "rounds"; }, "input name 'rounds' is in use");
  check([](auto& s) { s.outputs[0].name = "y\");"; }, "is not an identifier");
  check([](auto& s) { s.state = {{"int"}}; }, "field name 'int' is a C++ keyword");
  check([](auto& s) { s.inputs.resize(17); }, "17 inputs are more than the limit of 16");
  check([](auto& s) { s.constants = {{"k", f32}}; }, "constant 'k' is f32, but must be an integer");
  check([](auto& s) { s.steps[0].body = "; // moved.vote();"; }, "nor a step calls moved.vote");
  check([](auto& s) { s.steps[1].body = "\"gap.add(1)\";"; }, "nor a step calls gap.add");
  check(
      [](auto& s) {
        s.votes = {{"a"}, {"b"}, {"c"}, {"moved"}};
        s.steps[0].body += "a.vote(), b.vote(), c.vote();";
      },
      "step 'first' casts 4 votes, but a barrier carries 3");
  check_refused([] { Kernel({.name = "idle"}); }, "kernel 'idle': it needs `body`");
}

TEST_CASE("wrong arguments") {
  const Loop loop(sound_loop());
  Buffer memory = engine().allocate(64);
  auto* items = static_cast<float*>(memory.data());
  const View x{items, f32, {4}};
  const auto check = [&](const KernelArguments& arguments, std::string_view text,
                         const View& status = unused) {
    check_refused([&] { engine().iterate_until(loop, arguments, status); }, text);
  };
  check({{"x", x}, {"Y", x}},
        "iterate_until: loop 'sound': it needs 'y', but the call gives 'x', 'Y'");
  check({{"x", x}, {"y", x}, {"limt", 1}}, "it takes nothing named 'limt'");
  check({{"x", x}, {"y", x}, {"x", x}}, "'x' is given twice");
  check({{"x", 1}, {"y", x}}, "'x' takes an array, but is given a number");
  check({{"x", x}, {"y", x}, {"limit", f32}}, "'limit' takes a number, but is given a type");
  check({{"x", x}, {"y", x}, {"limit", 256}}, "limit 256 is not a value of the type");
  check({{"x", {items, i32, {4}}}, {"y", x}}, "input 'x' is i32, but is declared as f32");
  check({{"x", unused}, {"y", x}}, "input 'x' is `unused`");
  check({{"x", {nullptr, f32, {4}}}, {"y", x}}, "input 'x' pointer is null");
  check({{"x", {items, f32, {-4}}}, {"y", x}}, "input 'x'");
  check({{"x", {static_cast<char*>(memory.data()) + 1, f32, {4}}}, {"y", x}}, "is not aligned");
  check({{"x", x}, {"y", {static_cast<const float*>(items), f32, {4}}}}, "output 'y' is read-only");
  check({{"x", x}, {"y", {items, f32, {4}, {0}}}}, "overlaps itself");
  check({{"x", x}, {"y", x}}, "status is i32 (2,), but must be a contiguous i64 (2,)",
        {items + 4, i32, {2}});
  check({{"x", x}, {"y", x}}, "status pointer is null", {nullptr, i64, {2}});
  check({{"x", x}, {"y", x}}, ") overlaps input 'x'", {items + 2, i64, {2}});
  check_refused([&] { static_cast<void>(engine().fetch_status(x)); },
                "fetch_status: status is f32");
  check_refused(
      [&] {
        KernelArguments{std::vector<KernelArgument>(97, {"x", 1})};
      },
      "97 arguments are more than the limit of 96");

  const auto check_source = [&](const std::function<void(LoopSource&)>& change,
                                std::string_view text) {
    LoopSource source = sound_loop();
    change(source);
    check_refused([&] { engine().prepare(Loop(source), {{"x", x}, {"y", x}}); }, text);
  };
  check_source([](auto& s) { s.state = {{"open"}}; },
               "'open' has no type, and no array without one");
  check_source([](auto& s) { s.reductions[0].op = ops::bit_or; }, "needs integers or bool");
  check_source(
      [](auto& s) {
        for (char name = 'a'; name <= 'i'; ++name) s.state.push_back({{name}, complex128});
      },
      "a state of 144 bytes is more than the limit of 128");
}

TEST_CASE("too many dimensions in all, too much to reduce, and a sum that would be an or") {
  KernelSource wide{.body = ";"};
  KernelArguments arguments;
  for (char letter = 'a'; letter < 'a' + 16; ++letter) {
    wide.inputs.push_back({{'i', '_', letter}});
    wide.outputs.push_back({{'o', '_', letter}});
  }
  for (const auto* fields : {&wide.inputs, &wide.outputs}) {
    for (const Field& field : *fields) {
      arguments.push_back(
          {field.name, {nullptr, u8, {2, 2, 2, 2, 2, 2, 2, 2}, {1, 2, 4, 8, 16, 32, 64, 128}}});
    }
  }
  check_refused([&] { engine().prepare(Kernel(wide), arguments, {.blocks = 1}); },
                "more than the 3840 bytes");

  OpSource large{.identity = "{}", .combine = "return l;"};
  for (char name = 'a'; name < 'a' + 16; ++name) large.state.push_back({{name}, f64});
  LoopSource loop{.steps = {{.body = "a.add(); b.add(); c.add(); d.add(); e.add();"}},
                  .condition = "return true;"};
  for (char name = 'a'; name <= 'e'; ++name) loop.reductions.push_back({{name}, Op(large)});
  check_refused([&] { engine().prepare(Loop(loop), {}); },
                "reduction 'e' has a state of 128 bytes");
  loop.reductions = {{"a"}};
  check_refused(
      [&] {
        engine().prepare(Loop(loop), {{"T", boolean}});
      },
      "reduction 'a' needs an accumulator");
}

TEST_CASE("wrong options") {
  const Kernel kernel({.body = ";"});
  const auto check = [&](const KernelOptions& options, std::string_view text,
                         ErrorCode code = ErrorCode::kInvalidArgument) {
    check_refused([&] { engine().launch(kernel, {}, options); }, text, code);
  };
  check({.threads = 0}, "threads is (0,)");
  check({.threads = {}}, "threads is ()");
  check({.threads = {32, 33}}, "at most 1024 in all");
  check({.threads = {1, 1, 65}}, "up to (1024, 1024, 64)");
  check({}, "give either `blocks` or `fill_device`");
  check({.blocks = 1, .fill_device = true}, "give either");
  check({.blocks = -1}, "blocks is (-1,)");
  check({.blocks = {1, 1, 1, 1}}, "1 to 3 extents");
  check({.blocks = {1 << 20, 1 << 12}}, "at most 2147483647 in all");
  check({.blocks = 1, .shared_bytes = 500'000},
        "shared_bytes is 500000, but a block can have at most");
  check({.blocks = 1, .shared_bytes = std::size_t{1} << 32}, "shared_bytes is 4294967296");
  check({.blocks = 60'000, .cooperative = true},
        "a cooperative grid of 60000 blocks is more than the");
  check({.blocks = 18, .cluster_blocks = 9}, "cluster_blocks is 9, but must be from 1 to 8");
  check({.blocks = 5, .cluster_blocks = 2}, "5 blocks along x are not whole clusters of 2");
  check({.blocks = 2, .cooperative = true, .cluster_blocks = 2}, "cannot have clusters",
        ErrorCode::kUnsupported);
  check_error([&] { portable_engine().launch(kernel, {}, {.blocks = 2, .cluster_blocks = 2}); },
              ErrorCode::kUnsupported, "clusters need sm_90");

  const auto check_loop = [&](const LoopOptions& options, std::string_view text) {
    const View x{nullptr, f32, {0}};
    check_refused(
        [&] {
          engine().iterate_until(Loop(sound_loop()), {{"x", x}, {"y", x}}, unused, options);
        },
        text);
  };
  check_loop({.max_rounds = -1}, "max_rounds is -1");
  check_loop({.blocks = 0}, "blocks is 0, but must be from 1 to 65535");
  check_loop({.blocks = 65'536}, "blocks is 65536");
  check_loop({.threads = 100}, "must be a multiple of 32");
  check_loop({.threads = 2048}, "threads is 2048");
}

TEST_CASE("an error in the source names the part and its line") {
  using Spoil = std::function<void(LoopSource&)>;
  const std::vector<std::pair<Spoil, std::string_view>> cases{
      {[](auto& s) { s.steps[0].body += "\n\ny[0] = nowhere;"; },
       "iterate_until: loop 'sound' does not compile:\nstep 'first', line 3: "},
      {[](auto& s) { s.steps[1].body += "\ny[0] = 1 +;"; }, "\n    2 | y[0] = 1 +;"},
      {[](auto& s) { s.steps[1].body += "\nx[0] = 1;"; }, "step 2, line 2: "},
      {[](auto& s) { s.before = "if (true) {"; }, "before has 1 { but 0 }"},
      {[](auto& s) { s.condition = "if (rounds == 1) return true;"; }, "condition, line 1: "},
      {[](auto& s) { s.steps[1].body += "\nthis_grid().sync();"; },
       "a step cannot wait for the grid"},
      {[](auto& s) { s.steps[1].body += "limit /= 2;"; }, "step 2, line 1: "},
      {[](auto& s) { s.reductions[0].accumulator = u8; }, "add would cut its argument"},
      {[](auto& s) { s.condition = "return !moved;"; }, "a vote is read with name.any()"},
      {[](auto& s) { s.condition = "return gap < 1e-3;"; },
       "a reduction is read with name.total()"},
      {[](auto& s) { s.after = "this_block().reduce(x[0] > 0, ops::sum);"; }, "a sum of bools"},
      {[](auto& s) { s.after = "\ngap.add(1);"; }, "after, line 2: "},
      {[](auto& s) {
         s.reductions[0].op = Op({.state = {{"v"}}, .identity = "{0}", .combine = "return l.w;"});
       },
       "combine of reduction 'gap', line 1: "}};
  in_parallel(cases.size(), [&](std::size_t i) {
    LoopSource source = sound_loop();
    cases[i].first(source);
    const View x{nullptr, f32, {0}};
    check_error(
        [&] {
          engine().iterate_until(Loop(source), {{"x", x}, {"y", x}}, unused);
        },
        ErrorCode::kCompileFailed, cases[i].second);
  });
  check_refused(
      [] { engine().launch(Kernel({.body = ";\nthis_grid().sync();"}), {}, {.blocks = 1}); },
      "only with .cooperative = true", ErrorCode::kCompileFailed);
}

TEST_CASE("only a condition that cannot differ between threads is left to each of them") {
  const auto is_uniform = [](const char* condition) {
    LoopSource source = sound_loop();
    source.condition = condition;
    source.types = {{"Flag"}};
    source.helpers = "i32 stop; inline f32 maximum() { return stop; }";
    return detail::define(source).condition_is_uniform;
  };
  for (const char* condition :
       {"return !moved.any();", "return sqrt(gap.total()) * 1e-3f < limit || rounds > 1'000; // x",
        "const f32 left = gap.total(); /* y[0] */ return left * left < .5;"}) {
    CHECK_MESSAGE(is_uniform(condition), condition);
  }
  for (const char* condition :
       {"return y[0] == 0;", "return x.size() == 0;", "return state.done;",
        "return gap.prefix() > 1;", "return thread_index() == 0;", "return threadIdx.x == 0;",
        "return helper();", "return *(Flag*)limit;", "return *(i32(*))limit;",
        "return (const i32&)*(i32* const)limit;", "return maximum() > 1;",
        "{ i32 stop = 0; } return stop;", "return *(f32*)limit > 0;",
        "f32 unset; return unset > 0;", "{ f32 y = 0; } return *y.data();",
        "static i32 calls = 0; return ++calls > 3;", "#include \"other\"\nreturn true;"}) {
    CHECK_MESSAGE(!is_uniform(condition), condition);
  }
}

}  // namespace
}  // namespace warpfold::test
