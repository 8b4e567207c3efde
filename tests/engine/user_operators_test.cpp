// Operators from source text.
#include <fmt/format.h>

#include <utility>

#include "tests/support/arrays.h"
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

constexpr std::int64_t kThreeTiles = 3 * 10'752 + 1;

OpSource adding() {
  return {.name = "mine", .state = {{"v"}}, .identity = "{0}", .combine = "return {l.v + r.v};"};
}

Value reduced(const Op& op, const Values& input, const ReduceOptions& options = {},
              const Engine& on = engine()) {
  Array x = array_of(i32, input);
  Array y = blank(i32, {});
  on.reduce(x.view(), y.view(), op, options);
  return y.values()[0];
}

Values progression(std::int64_t size, Value first, Value step = 1) {
  Values values(size);
  for (Value& value : values) value = std::exchange(first, first + step);
  return values;
}

TEST_CASE("a state of two fields needs no load and no store, and an unused output is not written") {
  const Op affine{{.state = {{"a", f32}, {"b", f32}},
                   .identity = "{1, 0}",
                   .combine = "return {l.a * r.a, r.a * l.b + r.b};"}};
  Array a = array_of(f32, {2, 3, 1, 2});
  Array b = array_of(f32, {1, 0, 4, 5});
  Array gains = blank(f32, {4});
  Array h = blank(f32, {4});
  const Plan plan = engine().plan_scan({a.view(), b.view()}, {gains.view(), h.view()}, affine,
                                       {.over = axis(-1)});
  plan.launch({a.view(), b.view()}, {gains.view(), h.view()}, nullptr);
  check_values(gains, {2, 6, 6, 12});
  check_values(h, {1, 3, 7, 19});
  engine().scan({a.view(), b.view()}, {unused, h.view()}, affine, {.init = {0, 10}});
  check_values(h, {21, 63, 67, 139});
  check_values(a, {2, 3, 1, 2});

  const Op swapped{{.state = {{"a"}, {"b"}},
                    .identity = "{1, 0}",
                    .combine = "return {l.a * r.a, r.a * l.b + r.b};",
                    .inputs = {{"b"}, {"a"}},
                    .outputs = {{"b"}}}};
  engine().scan({b.view(), a.view()}, h.view(), swapped);
  check_values(h, {1, 3, 7, 19});
}

TEST_CASE("fused maps use helpers, parameters and the maths library") {
  const Op norm{
      {.state = {{"squares"}},
       .identity = "{0}",
       .combine = "return {l.squares + r.squares};",
       .inputs = {{"x"}},
       .load = "return {square(x - centre) * (index % 2 == 0 ? 1.0 : weight)};",
       .outputs = {{"norm"}},
       .store = "return {max(sqrt(state.squares), exp(T(0)))};",
       .parameters = {{"centre"}, {"weight", u8, 1}},
       .helpers = "template <class Number> __device__ Number square(Number x) { return x * x; }"}};
  Array x = array_of(f16, {4, 5});
  Array y = blank(f32, {});
  engine().reduce(x.view(), y.view(), norm, {.parameters = {{"centre", 1}}});
  check_values(y, {5});
  engine().reduce(x.view(), y.view(), norm, {.parameters = {{"weight", 0}, {"centre", -2.5}}});
  check_values(y, {6.5});
}

TEST_CASE("an operator meets only true neighbours, in order, on every kernel") {
  const Op intervals{{.state = {{"begin", i32}, {"end", i32}, {"broken", boolean}},
                      .identity = "{-1, -1, false}",
                      .combine = R"(
                        if (l.begin == -1) return {r.begin, r.end, l.broken || r.broken};
                        if (r.begin == -1) return {l.begin, l.end, l.broken || r.broken};
                        return {l.begin, r.end, l.broken || r.broken || l.end != r.begin};)",
                      .inputs = {{"x"}},
                      .load = "return {index, index + 1, x != 7};",
                      .outputs = {{"end", i32}},
                      .store = "return {state.broken || state.begin != 0 ? -1 : state.end};"}};
  Array x = array_of(i32, Values(kThreeTiles, 7));
  Array y = blank(i32, {kThreeTiles});
  // Scratch and shared memory are left full of ones by a scan with another state.
  Array stale = array_of(i64, Values(kThreeTiles, -1));
  engine().scan(stale.view(), stale.view(), ops::bit_and);
  engine().scan(x.view(), y.view(), intervals);
  check_values(y, progression(kThreeTiles, 1));

  Array offsets = array_of(i32, {0, 0, 5, 500, kThreeTiles});
  engine().scan(x.view(), y.view(), intervals, {.over = segments(offsets.view())});
  Values expected = progression(5, 1);
  for (const std::int64_t length : {std::int64_t{495}, kThreeTiles - 500}) {
    const Values part = progression(length, 1);
    expected.insert(expected.end(), part.begin(), part.end());
  }
  check_values(y, expected);

  Array totals = blank(i32, {3});
  engine().reduce({x.view().data(), i32, {kThreeTiles / 3, 3}}, totals.view(), intervals,
                  {.over = axis(0)});
  check_values(totals, Values(3, kThreeTiles / 3));  // NOLINT(bugprone-integer-division)
}

// Field n adds up n + 1 times the input. The store checks them against each other.
Op wide_sum(DType type, int fields) {
  OpSource source{.identity = "{}", .inputs = {{"x"}}, .outputs = {{"total"}}};
  std::string sums;
  std::string items;
  std::string agree = "true";
  for (int field = 0; field < fields; ++field) {
    source.state.push_back({fmt::format("f{}", field), type});
    sums += fmt::format("add(l.f{0}, r.f{0}), ", field);
    items += fmt::format("{} * x, ", field + 1);
    agree += fmt::format(" && state.f{} == {}({} * state.f0)", field, name_of(type), field + 1);
  }
  source.combine = "return {" + sums + "};";
  source.load = "return {" + items + "};";
  source.store = "return {" + agree + " ? state.f0 : -1};";
  return Op(source);
}

TEST_CASE("states of 3, 12, 24, 64 and 128 bytes") {
  const std::array<std::pair<DType, int>, 5> states{
      {{u8, 3}, {f32, 3}, {f64, 3}, {u32, 16}, {i64, 16}}};
  in_parallel(states.size(), [&](std::size_t index) {
    const auto [type, fields] = states[index];
    const Op op = wide_sum(type, fields);
    Values expected = progression(kThreeTiles, 2, 2);
    for (Value& value : expected) value = cast(value, i64, type);
    Array x = array_of(i32, Values(kThreeTiles, 2));
    Array y = blank(i32, {kThreeTiles});
    engine().scan(x.view(), y.view(), op);
    require_same("a flat scan", y.values(), expected);
    if (fields < 16) return;
    Array offsets = array_of(i64, {0, kThreeTiles});
    engine().scan(x.view(), x.view(), op, {.over = segments(offsets.view())});
    require_same("a segment", x.values(), expected);
    Array totals = blank(i32, {8});
    x.assign(Values(kThreeTiles, 1));
    engine().reduce({x.view().data(), i32, {4000, 8}}, totals.view(), op, {.over = axis(0)});
    require_same("columns", totals.values(), Values(8, 4000));
  });
}

TEST_CASE("a state with padding between and after its fields, alone and under head flags") {
  const Op padded{{.state = {{"a", u8}, {"b", u16}, {"c", boolean}, {"d", u64}, {"e", u8}},
                   .identity = "{}",
                   .combine = "return {l.a + r.a, l.b + r.b, l.c != r.c, l.d + r.d, l.e + r.e};",
                   .inputs = {{"x"}},
                   .load = "return {x, 3 * x, x & 1, x, 5 * x};",
                   .outputs = {{"total"}},
                   .store = R"(
                     const u64 d = state.d;
                     const bool low = state.a == u8(d) && state.b == u16(3 * d);
                     return {low && state.c == (d & 1) && state.e == u8(5 * d) ? T(d) : -1};)"}};
  Array x = array_of(i32, Values(kThreeTiles, 1));
  Array y = blank(i32, {kThreeTiles});
  engine().scan(x.view(), y.view(), padded);
  check_values(y, progression(kThreeTiles, 1));
  Array flags = array_of(u8, Values(kThreeTiles, 0));
  engine().scan(x.view(), y.view(), padded,
                {.over = head_flags(flags.view()), .exclusive = true, .reverse = true});
  check_values(y, progression(kThreeTiles, kThreeTiles - 1, -1));
}

TEST_CASE("sixteen inputs and sixteen outputs") {
  OpSource source{.identity = "{}", .combine = "return {"};
  std::vector<Array> arrays;
  std::vector<View> views;
  for (int field = 0; field < 16; ++field) {
    source.state.push_back({fmt::format("f{}", field)});
    source.combine += fmt::format("l.f{0} + r.f{0}, ", field);
    views.push_back(arrays.emplace_back(array_of(i64, Values(1001, field))).view());
  }
  source.combine += "};";
  engine().scan(views, views, Op(source));
  for (int field = 0; field < 16; ++field)
    check_values(arrays[field], progression(1001, field, field));
}

TEST_CASE("the same source shares a kernel, whatever its name and line ends; another does not") {
  const Engine fresh({.device = device()});
  const auto built = [&] { return fresh.stats().compiles + fresh.stats().disk_hits; };
  OpSource source = adding();
  source.combine = "// Adds.\nreturn {l.v + r.v};";
  CHECK(reduced(Op(source), {2, 3, 4}, {}, fresh) == 9);
  source.name = "other \"*/ {}";
  source.combine = "\xef\xbb\xbf// Adds.\r\nreturn {l.v + r.v};";
  CHECK(reduced(Op(source), {2, 3, 4}, {}, fresh) == 9);
  CHECK(built() == 1);
  source.identity = "{1}";
  source.combine = "return {l.v * r.v};  // ends in a backslash \\";
  CHECK(reduced(Op(source), {2, 3, 4}, {}, fresh) == 24);
  CHECK(built() == 2);
}

TEST_CASE("a thousand lengths, seeds and parameters need few kernels, and a second pass none") {
  OpSource source = adding();
  source.load = "return {v * scale};";
  source.parameters = {{"scale"}};
  const Op scaled(source);
  const Engine fresh({.device = device()});
  Buffer ones = to_device(std::vector<int>(2000, 1));
  Buffer total = engine().allocate(sizeof(int));
  std::uint64_t built = 0;
  for (int pass = 0; pass < 2; ++pass) {
    built = fresh.stats().compiles + fresh.stats().disk_hits;
    int wrong = 0;
    for (int n = 1; n <= 1000; ++n) {
      fresh.reduce({ones.data(), i32, {2 * n - 1}}, {total.data(), i32, {}}, scaled,
                   {.init = n, .parameters = {{"scale", -n}}});
      wrong += to_host<int>(total)[0] != n - n * (2 * n - 1) ? 1 : 0;
    }
    CHECK(wrong == 0);
  }
  CHECK(built == 2);
  CHECK(fresh.stats().compiles + fresh.stats().disk_hits == built);
}

TEST_CASE("a user's names and macros do not meet the templates'") {
  OpSource source{.identity = "{}", .combine = "return {"};
  for (const char* name :
       {"State", "T", "l", "r", "index", "i32", "WF_DEVICE", "threadIdx", "NULL", "assert",
        "kThreads", "operands", "warpfold", "v0", "convert", "state"}) {
    source.state.push_back({name});
    source.combine += fmt::format("combine(l.{0}, r.{0}), ", name);
  }
  source.combine += "};";
  source.inputs = {{"x0"}};
  source.load = "State made{}; made.NULL = x0 * Spec + lane_index(); return made;";
  source.outputs = {{"NULL"}};
  source.parameters = {{"Spec", i32, 2}};
  source.helpers = R"(
    #define kWarpSize 1
    #define identity broken
    struct Operator {};
    int lane_index() { return kWarpSize; }
    int combine(int a, int b) { return a + b; })";
  CHECK(reduced(Op(source), {2, 3, 4}) == 21);
}

TEST_CASE("a compile error shows the user's line, each time, and stores nothing") {
  const Engine fresh({.device = device()});
  OpSource source = adding();
  source.combine = "const T sum = l.v + r.v;\n\n  return {summ};";
  for (int attempt = 0; attempt < 3; ++attempt) {
    try {
      reduced(Op(source), {1}, {}, fresh);
      FAIL_CHECK("nothing was thrown");
    } catch (const Error& error) {
      const std::string message = error.what();
      INFO(message);
      CHECK(error.code() == ErrorCode::kCompileFailed);
      CHECK(message.starts_with("reduce: operator 'mine' does not compile:\ncombine, line 3: "));
      CHECK(message.ends_with("\n    3 |   return {summ};"));
      CHECK(!contains(message, ".cu"));
    }
  }
  source = adding();
  source.helpers = "int one() { return 1;";
  check_error([&] { reduced(Op(source), {1}, {}, fresh); }, ErrorCode::kCompileFailed,
              "helpers has 1 { but 0 }");
  source = adding();
  source.load = "return {v * index};";
  source.commutative = true;
  check_error([&] { reduced(Op(source), {1}, {}, fresh); }, ErrorCode::kCompileFailed,
              "load, line 1");
  CHECK(fresh.stats().launches + fresh.stats().compiles == 0);
  CHECK(reduced(ops::sum, {1, 2}, {}, fresh) == 3);
}

TEST_CASE("a wrong definition is refused when the operator is made") {
  const auto refused = [](auto change, std::string_view text) {
    OpSource source = adding();
    change(source);
    check_error([&] { const Op op(source); }, ErrorCode::kInvalidArgument, text);
  };
  for (const char* name : {"", "2x", "a b", "a;int b", "é", "a\n"}) {
    refused([&](OpSource& s) { s.state[0].name = name; }, "is not an identifier");
  }
  using S = OpSource&;
  refused([](S s) { s.state[0].name = "class"; },
          "operator 'mine': field name 'class' is a C++ keyword");
  refused([](S s) { s.outputs = {{"__v"}}; }, "starts as the compiler's own names do");
  refused([](S s) { s.state.push_back({"v"}); }, "field name 'v' is in use already");
  refused([](S s) { s.parameters = {{"r"}}; }, "parameter name 'r' is in use already");
  refused([](S s) { s.state.clear(); }, "its state has no field");
  refused([](S s) { s.combine = " \n"; }, "it needs `combine`");
  refused([](S s) { s.inputs = {{"a"}, {"b"}}; }, "it needs `load`");
  refused([](S s) { s.outputs = {{"w"}}; }, "it needs `store`, since output 'w' is not a field");
  refused([](S s) { s.helpers.assign(kMaxSourceBytes, ' '); }, "more than the limit of 1 MiB");
  refused([](S s) { s.load = std::string("r\0e\0", 4); }, "NUL byte");
  refused([](S s) { s.name = "two\nlines"; }, "must be one line");
  check_error([] { wide_sum(f64, 65); }, ErrorCode::kInvalidArgument,
              "a state of 520 bytes is more than the limit of 512");
}

TEST_CASE("a call that does not fit the operator is refused") {
  OpSource source = adding();
  source.parameters = {{"gain", u8}};
  const Op op(source);
  const auto refused = [&](const ReduceOptions& options, std::string_view text) {
    check_error([&] { reduced(op, {1}, options); }, ErrorCode::kInvalidArgument, text);
  };
  refused({}, "operator 'mine' needs a value for parameter 'gain'");
  refused({.parameters = {{"gian", 1}}}, "has no parameter 'gian'");
  refused({.parameters = {{"gain", 1}, {"gain", 2}}}, "parameter 'gain' is given twice");
  refused({.parameters = {{"gain", 256}}}, "gain 256 is not a value");
  refused({.init = {1, 2}, .parameters = {{"gain", 1}}}, "has 1 seed, but the call gives 2");
  check_error([] { reduced(ops::dot, {1}); }, ErrorCode::kInvalidArgument,
              "has 2 inputs, but the call gives 1");
  check_error([] { reduced(ops::minmax, {1}); }, ErrorCode::kInvalidArgument, "pass `unused`");
  check_error([] { reduced(ops::mean, {1}, {.init = 1}); }, ErrorCode::kInvalidArgument,
              "has 0 seeds");
  check_error([] { const Views many(std::vector(17, View(unused))); }, ErrorCode::kInvalidArgument,
              "17 arrays are more than the limit of 16");
}

}  // namespace
}  // namespace warpfold::test
