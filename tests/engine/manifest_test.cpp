// Recording calls, and getting the same kernels back.
#include "engine/manifest/manifest.h"

#include "tests/support/composed_calls.h"
#include "tests/support/entries.h"
#include "tests/support/planning.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

constexpr const char* kFixture = WF_SOURCE_ROOT "/tests/fixtures/v1/manifest.jsonl";

Texts sources_in(std::string_view manifest,
                 std::string runtime::Stub::*part = &runtime::Stub::text) {
  Texts texts;
  for (const detail::WantedKernel& wanted : detail::parse_manifest(manifest, "m").kernels) {
    texts.push_back(write_stub(wanted.kernel, detail::feature_level(90, wanted.portable)).*part);
  }
  return texts;
}

void check_round_trip(const Invocation& made) {
  const std::string line = detail::format_line({made.call});
  INFO(line);
  Texts needed;
  for (const detail::Blueprint& kernel : kernels_of(made.call))
    needed.push_back(stub_of(kernel).text);
  CHECK((sources_in(line) == needed));
}

Op with_every_part() {
  return Op({.name = "\"every\" \\ part",
             .state = {{"total"}, {"n", i64}},
             .identity = "{0, 0}",
             .combine = "return {l.total + r.total, l.n + r.n};\t// \xff\r\n",
             .inputs = {{"x"}},
             .load = "return {twice(x) * gain, 1};  // \xc3\xa9",
             .outputs = {{"y"}},
             .store = "return {state.total + x};",
             .store_total = "return {state.total};",
             .empty = "{7}",
             .seeds = {{"start"}},
             .seed = "return {start, 0};",
             .parameters = {{"gain", f32}},
             .helpers = "template <class X> X twice(X x) { return x + x; }",
             .domain = Domain::kFloat,
             .commutative = true,
             .exact = true});
}

TEST_CASE("a recorded scan, reduce or select gives the same kernel again") {
  const View x{nullptr, f32, {300, 500}};
  const View sliced{nullptr, f16, {300, 500}, {-1000, 2}};
  const View row{nullptr, f64, {300}};
  const View wholes{nullptr, i32, {300, 500}};
  check_round_trip(Invocation(sliced, x, ops::sum,
                              ScanOptions{.over = axis(-1),
                                          .exclusive = true,
                                          .reverse = true,
                                          .init = row,
                                          .accumulator = f64,
                                          .total = row}));
  check_round_trip(
      Invocation({x, x}, x, ops::recurrence,
                 ScanOptions{.over = head_flags({nullptr, u8, x.shape()}), .init = 2.5}));
  check_round_trip(
      Invocation(x, {unused, wholes}, ops::max_with_index, ScanOptions{.over = blocks(7)}));
  check_round_trip(
      Invocation(x, row, ops::var, ReduceOptions{.over = segments({nullptr, i64, {301}})}));
  check_round_trip(Invocation(x, x, ops::min, ReduceOptions{.over = axes({})}));
  check_round_trip(
      Invocation(wholes, x, with_every_part(), ScanOptions{.parameters = {{"gain", 2}}}));
  check_round_trip(Invocation({x, x}, {x, x},
                              Op({.state = {{"a"}, {"b"}},
                                  .identity = "{0, 0}",
                                  .combine = "return r;",
                                  .store = "return {state.b, state.a};"}),
                              ScanOptions{}));
  const Predicate above({.inputs = {{"x"}},
                         .keep = "return f(x) > least;",
                         .parameters = {{"least"}},
                         .helpers = "f32 f(f32 x) { return x; }"});
  check_round_trip(
      Invocation(x, {}, {nullptr, i64, {}}, above,
                 SelectOptions{.indices = {nullptr, i64, {9}}, .parameters = {{"least", 1}}}));
  check_round_trip(
      Invocation({x, wholes}, {nullptr, f32, {9}}, unused, predicates::masked, SelectOptions{}));
}

TEST_CASE("so does a recorded loop or kernel") {
  const View x{nullptr, f16, {30, 50}, {100, 2}};
  const Loop loop({.name = "all",
                   .inputs = {{"x"}},
                   .outputs = {{"y", i32}},
                   .parameters = {{"limit"}},
                   .types = {{"Wide", f64}},
                   .constants = {{"on", boolean, true}},
                   .state = {{"kept"}},
                   .votes = {{"more"}},
                   .reductions = {{"mine", with_every_part(), f64}, {"spread", ops::var}},
                   .before = "mine.add(1);",
                   .steps = {{"first", "more.vote(on);"}, {.body = "spread.add(limit);"}},
                   .condition = "return !more.any();",
                   .after = "y[0] = f();",
                   .helpers = "int f() { return 1; }"});
  check_round_trip(
      {loop,
       {{"x", x}, {"y", {nullptr, i32, {1}}}, {"limit", 0.5}, {"mine.gain", 1}, {"T", f64}},
       unused,
       {.threads = 96}});
  const Kernel kernel({.outputs = {{"x"}},
                       .constants = {{"least", i64}, {"most", u64}, {"small", i8, -3.0}},
                       .body = "x(0, 0) = 1;"});
  const KernelArguments arguments{{"x", x}, {"least", INT64_MIN}, {"most", UINT64_MAX}};
  check_round_trip({kernel, arguments, {.blocks = 8, .threads = {8, 4, 2}, .cluster_blocks = 4}});
  check_round_trip({kernel, arguments, {.fill_device = true, .cooperative = true}});
}

TEST_CASE("so does a recorded gradient or sharded call") {
  const View x{nullptr, bf16, {300, 500}};
  const View row{nullptr, f32, {300}};
  check_round_trip({{x, x, x, x, row},
                    ops::logsumexp,
                    ScanOptions{.over = axis(1), .reverse = true, .init = row}});
  check_round_trip({{x, {}, row, x}, ops::var, ReduceOptions{segments({nullptr, i32, {301}})}});
  Invocation sharded(x, x, with_every_part(),
                     ScanOptions{.over = axis(1), .total = row, .parameters = {{"gain", 2}}},
                     detail::Function::kScanSharded);
  sharded.call.shard = {.ranks = 4, .earlier = 2, .first_index = 1000, .length = 2000};
  check_round_trip(sharded);
}

TEST_CASE("a manifest of version 1 opens, whole, however its lines end") {
  const std::string text = read_file(kFixture);
  const Texts descriptions = sources_in(text, &runtime::Stub::description);
  const Texts starts{"scan sum f32", "reduce affine i32", "select large i32", "loop 'halve'",
                     "kernel 'fill'"};
  REQUIRE(descriptions.size() == starts.size());
  for (std::size_t i = 0; i < starts.size(); ++i) CHECK(descriptions[i].starts_with(starts[i]));
  CHECK(contains(sources_in(text)[1], "// caf\xe9, in Latin-1"));

  for (const char* ending : {"\r\n", "\r", " \n\n", "\n\xef\xbb\xbf"}) {
    std::string saved = "\xef\xbb\xbf";
    for (const char letter : text) saved += letter == '\n' ? ending : std::string(1, letter);
    CHECK((sources_in(saved) == sources_in(text)));
  }
  CHECK((sources_in(text.substr(0, text.size() - 1)) == sources_in(text)));
}

TEST_CASE("a wrong line is refused, with its number and the cause") {
  const std::string start = R"({"warpfold_manifest":1,"call":"scan",)";
  const std::string arrays =
      R"("inputs":[{"type":"f32","shape":[3]}],"outputs":[{"type":"f32","shape":[3]}]})";
  const auto with = [&](const char* members) { return start + members + arrays; };
  for (const auto& [line, text] : std::vector<std::pair<std::string, const char*>>{
           {start + "\"op\":\"sum\"", "it is not JSON"},
           {"[1]", "it has no \"warpfold_manifest\""},
           {R"({"warpfold_manifest":2})", "it is in format 2"},
           {with(""), "\"op\" is missing"},
           {with(R"("op":"summ",)"), "unknown operator 'summ'"},
           {with(R"("op":"and",)"), "scan: operator 'and' needs integers"},
           {with(R"("op":"sum","revers":true,)"), "'revers' is no member"},
           {with(R"("op":"sum","blocks":1.5,)"), "\"blocks\" must be a whole number"},
           {with(R"("op":"sum","blocks":1e999,)"), "it has a number that is too large"},
           {std::string(100'000, '['), "it is too deep"},
           {start + std::string(17 << 20, ' '), "it is past a line's limit of 16 MiB"}}) {
    const std::string manifest = "\r\n" + line;
    check_error([&] { sources_in(manifest); }, ErrorCode::kInvalidArgument,
                "m, line 2: " + std::string(text));
  }
  check_error([] { sources_in({"\xff\xfe{\0", 4}); }, ErrorCode::kInvalidArgument, "UTF-8");
}

struct Recording : TemporaryCache {
  fs::path manifest = parent.path() / "new" / "calls.jsonl";
  Texts warnings;

  // Nothing is compiled, and what is missed is recorded.
  void miss(const Op& op, int length, bool portable = false) {
    const Engine fresh(
        {.device = device(),
         .cache = {.on_disk = false, .no_compile = true, .manifest = manifest},
         .logger = [&](LogLevel, std::string_view text) { warnings.emplace_back(text); },
         .portable_kernels = portable});
    const View x{nullptr, f32, {length}};
    for (int time = 0; time < 2; ++time) {
      check_error([&] { static_cast<void>(fresh.plan_scan(x, x, op, {.init = 123'456})); },
                  ErrorCode::kNotCached, op.name());
    }
  }
};

TEST_CASE_FIXTURE(Recording, "each kernel gets one line, which holds none of the call's values") {
  miss(ops::sum, 100'000);
  miss(ops::sum, 200'000);
  fs::resize_file(manifest, fs::file_size(manifest) - 1);  // as some editors save it
  miss(ops::sum, 100'000, true);
  const Texts descriptions = sources_in(read_file(manifest), &runtime::Stub::description);
  REQUIRE(descriptions.size() == 2);
  CHECK(contains(descriptions[1], "portable"));
  CHECK(!contains(read_file(manifest), "123456"));
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(Recording,
                  "the gradients and shards in a manifest of 0.1.0 warm what they need now") {
  const Engine fresh(
      {.device = device(), .cache = {.on_disk = false, .no_compile = true, .manifest = manifest}});
  const Attempt refused = [](const auto& call) { check_error(call, ErrorCode::kNotCached, ""); };
  prepare_gradients(fresh, refused);
  make_sharded_calls(fresh, refused);
  const View x{nullptr, f32, {3, 5000}};
  refused([&] { static_cast<void>(fresh.plan_scan(x, x, ops::prod, {axis(1)})); });

  const std::string old = read_file(WF_SOURCE_ROOT "/tests/fixtures/v1/composed.jsonl") +
                          read_file(WF_SOURCE_ROOT "/tests/fixtures/v1/cumprod.jsonl");
  for (const auto& [origin, problem] : detail::parse_manifest(old, "m").bad_lines)
    FAIL_CHECK(origin, ": ", problem);
  const Texts warmed = sources_in(old);
  const std::vector<detail::WantedKernel> needed = detail::read_manifest(manifest).kernels;
  CHECK(needed.size() > 100);
  for (const detail::WantedKernel& wanted : needed) {
    const runtime::Stub stub = stub_of(wanted.kernel);
    CHECK_MESSAGE(std::ranges::count(warmed, stub.text) != 0, wanted.origin, ": ",
                  stub.description);
  }
}

TEST_CASE_FIXTURE(Recording, "a line that was cut short spoils no other, and is recorded again") {
  miss(ops::sum, 10);
  miss(ops::max, 10);
  fs::resize_file(manifest, fs::file_size(manifest) - 2);
  miss(ops::max, 10);
  const detail::Manifest read = detail::read_manifest(manifest);
  CHECK(read.kernels.size() == 2);
  REQUIRE(read.bad_lines.size() == 1);
  CHECK(read.bad_lines[0].origin.ends_with("line 2"));
}

TEST_CASE_FIXTURE(Recording, "a file that is not a manifest is left alone, with one warning") {
  runtime::make_directories(manifest.parent_path());
  runtime::write_file_atomically(manifest, {"my notes\n"});
  miss(ops::sum, 10);
  CHECK(read_file(manifest) == "my notes\n");
  REQUIRE(warnings.size() == 1);
  CHECK(contains(warnings[0], "is not a manifest"));
  fs::resize_file(manifest, 1ULL << 30);
  check_error([&] { detail::read_manifest(manifest); }, ErrorCode::kIo, "limit of 64 MiB");
}

}  // namespace
}  // namespace warpfold::test
