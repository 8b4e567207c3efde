// Recording calls, and getting the same kernels back.
#include "engine/ahead/manifest.h"

#include "engine/access.h"
#include "engine/ahead/record_json.h"
#include "engine/programs/binding.h"
#include "engine/stub/program_stub.h"
#include "tests/support/entries.h"
#include "tests/support/planning.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

constexpr const char* kFixture = WF_SOURCE_ROOT "/tests/fixtures/v1/manifest.jsonl";

Texts sources_in(std::string_view manifest,
                 std::string runtime::KernelSource::*part = &runtime::KernelSource::text) {
  Texts texts;
  for (const detail::WantedCall& wanted : detail::parse_manifest(manifest, "m").calls) {
    texts.push_back(wanted.call->source(90, wanted.portable, {}).value_or(runtime::KernelSource{}).*
                    part);
  }
  return texts;
}

void check_round_trip(const detail::Request& request) {
  const std::string line = detail::format_record(detail::record_of(request, {}, false));
  INFO(line);
  CHECK((sources_in(line) == Texts{source_of(request, 90).text}));
}

template <class Program, class Options>
void check_round_trip(const Program& given, const KernelArguments& arguments,
                      const Options& options) {
  const detail::Program& program = detail::Access::program(given);
  const detail::ProgramRequest request{&program, &arguments, &options};
  detail::Variant variant = detail::bind(program, arguments).variant;
  detail::complete_variant(variant, request, 90, false);
  const std::string line = detail::format_record(detail::record_of(request, variant, false));
  INFO(line);
  CHECK((sources_in(line) == Texts{detail::generate_source(variant, program).text}));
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
  using detail::reduce_request;
  using detail::scan_request;
  const View x{nullptr, f32, {300, 500}};
  const View sliced{nullptr, f16, {300, 500}, {-1000, 2}};
  const View row{nullptr, f64, {300}};
  const View wholes{nullptr, i32, {300, 500}};
  check_round_trip(scan_request(sliced, x, ops::sum,
                                {.over = axis(-1),
                                 .exclusive = true,
                                 .reverse = true,
                                 .init = row,
                                 .accumulator = f64,
                                 .total = row}));
  check_round_trip(scan_request({x, x}, x, ops::recurrence,
                                {.over = head_flags({nullptr, u8, x.shape()}), .init = 2.5}));
  check_round_trip(scan_request(x, {unused, wholes}, ops::max_with_index, {.over = blocks(7)}));
  check_round_trip(reduce_request(x, row, ops::var, {.over = segments({nullptr, i64, {301}})}));
  check_round_trip(reduce_request(x, x, ops::min, {.over = axes({})}));
  check_round_trip(scan_request(wholes, x, with_every_part(), {.parameters = {{"gain", 2}}}));
  check_round_trip(scan_request({x, x}, {x, x},
                                Op({.state = {{"a"}, {"b"}},
                                    .identity = "{0, 0}",
                                    .combine = "return r;",
                                    .store = "return {state.b, state.a};"}),
                                {}));
  const Predicate above({.inputs = {{"x"}},
                         .keep = "return f(x) > least;",
                         .parameters = {{"least"}},
                         .helpers = "f32 f(f32 x) { return x; }"});
  check_round_trip(
      detail::select_request(x, {}, {nullptr, i64, {}}, above,
                             {.indices = {nullptr, i64, {9}}, .parameters = {{"least", 1}}}));
  check_round_trip(
      detail::select_request({x, wholes}, {nullptr, f32, {9}}, unused, predicates::masked, {}));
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
      loop, {{"x", x}, {"y", {nullptr, i32, {1}}}, {"limit", 0.5}, {"mine.gain", 1}, {"T", f64}},
      LoopOptions{.threads = 96});
  const Kernel kernel({.outputs = {{"x"}},
                       .constants = {{"least", i64}, {"most", u64}, {"small", i8, -3.0}},
                       .body = "x(0, 0) = 1;"});
  const KernelArguments arguments{{"x", x}, {"least", INT64_MIN}, {"most", UINT64_MAX}};
  check_round_trip(kernel, arguments,
                   KernelOptions{.blocks = 8, .threads = {8, 4, 2}, .cluster_blocks = 4});
  check_round_trip(kernel, arguments, KernelOptions{.fill_device = true, .cooperative = true});
}

TEST_CASE("a manifest of version 1 opens, whole, however its lines end") {
  const std::string text = read_file(kFixture);
  const Texts descriptions = sources_in(text, &runtime::KernelSource::description);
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
  const Texts descriptions = sources_in(read_file(manifest), &runtime::KernelSource::description);
  REQUIRE(descriptions.size() == 2);
  CHECK(contains(descriptions[1], "portable"));
  CHECK(!contains(read_file(manifest), "123456"));
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(Recording, "a line that was cut short spoils no other, and is recorded again") {
  miss(ops::sum, 10);
  miss(ops::max, 10);
  fs::resize_file(manifest, fs::file_size(manifest) - 2);
  miss(ops::max, 10);
  const detail::Manifest read = detail::read_manifest(manifest);
  CHECK(read.calls.size() == 2);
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
