// warpfold cache warm, with real NVRTC.
#include "tests/support/assorted_calls.h"
#include "tests/support/cache_command.h"

namespace warpfold::test {
namespace {

using nlohmann::json;

const Words& two_kernels() {
  static const Words words{"warm",    "--ops",  "sum",    "--types", "f32",
                           "--calls", "reduce", "--over", "offsets"};
  return words;
}

TEST_CASE_FIXTURE(CacheCommand,
                  "flags and named architectures need no GPU, and a second run compiles nothing") {
  const Words warm = joined(two_kernels(), {"--arch", "sm_80,9.0", "--arch", "90"});
  CHECK(contains(text_of(joined(warm, {"--dry-run"})), "would warm 4 kernels"));
  CHECK(!std::filesystem::exists(cache.directory()));
  environment = {"WARPFOLD_NO_COMPILE=1"};
  CHECK(json_of(warm)["compiled"] == 4);
  const runtime::ProcessResult again = Child(command(warm)).wait();
  CHECK(again.output.starts_with("4 kernels: 0 compiled, 4 already cached"));
  CHECK(again.errors.empty());
  const json listed = json_of({"list", "--arch", "sm_90"})["kernels"];
  REQUIRE(listed.size() == 2);
  CHECK((listed[0]["operator"] == "sum" && listed[0]["types"] == json{"f32"} &&
         listed[0]["registers"] > 8));

  std::string line;
  for (const std::string& word : joined({"env"}, command(warm))) line += "'" + word + "' ";
  CHECK(contains(Child({"TERM=xterm", "script", "-qec", line, "/dev/null"}).wait().output,
                 "####] 4/4 kernels"));
}

TEST_CASE_FIXTURE(CacheCommand,
                  "a recorded run needs no compile once its manifest has warmed a new cache") {
  const std::string manifest = parent.path() / "run.jsonl";
  CHECK(run_assorted_calls(Engine({.device = device(), .cache = {.manifest = manifest}})) ==
        assorted_results());
  const runtime::ProcessResult result =
      Child({on_gpu() ? "WARPFOLD_DEVICE=cuda" : "WARPFOLD_DEVICE=emulator", WF_COMMAND, "cache",
             "warm", manifest, "--manifest", manifest, "--dir", cache.directory()})
          .wait();
  CHECK_MESSAGE(result.output.starts_with("5 kernels: 5 compiled"), result.errors);
  const Engine later(
      {.device = device(), .cache = {.directory = cache.directory(), .no_compile = true}});
  CHECK(run_assorted_calls(later) == assorted_results());
  CHECK(json_of({"warm", manifest, "--arch", "sm_75"})["compiled"] == 5);
  CHECK(json_of({"list", "--op", "halve"})["kernels"].size() == 2);
}

TEST_CASE_FIXTURE(CacheCommand,
                  "a kernel that does not compile is named by its line, and the rest are built") {
  const std::string manifest = parent.path() / "run.jsonl";
  const auto line = [](std::string_view body) {
    return json{{"warpfold_manifest", 1},
                {"call", "launch"},
                {"kernel", {{"body", body}}},
                {"threads", {32}}}
               .dump() +
           "\n";
  };
  runtime::write_file_atomically(manifest, {line("oops;"), "{\"cut\n", line("return;")});
  check_fails({"warm", manifest, "--arch", "90"}, 1,
              "run.jsonl, line 1, for sm_90: launch: kernel 'user' does not compile");
  CHECK(cache.survey().size() == 1);
  check_fails({"warm", manifest, "--arch", "90"}, 1, "run.jsonl, line 2: it is not JSON");
  environment = {"WARPFOLD_CACHE_MAX_ENTRIES=1"};
  check_fails({"warm", manifest, "--arch", "80"}, 1, "this evicts 1 kernel");
}

TEST_CASE_FIXTURE(CacheCommand, "it fails if it cannot do what was asked") {
  check_fails({"warm"}, 2, "A manifest, or --ops and --types");
  check_fails({"warm", "--ops", "sum"}, 2, "--types");
  check_fails({"warm", "--ops", "sum,nope", "--types", "f32"}, 2, "unknown operator 'nope'");
  check_fails(joined(two_kernels(), {"--arch", "hopper"}), 2, "not an architecture");
  check_fails(joined(two_kernels(), {"--jobs", "0"}), 2, "from 1 to 256");
  check_fails(joined(two_kernels(), {"--arch", "sm_99"}), 1, "but for sm_75, sm_80");
  check_fails({"warm", "--ops", "and", "--types", "f32", "--arch", "90"}, 1, "needs integers");
  check_fails({"warm", "missing.jsonl", "--arch", "90"}, 1, "cannot open missing.jsonl");
  check_fails(joined(two_kernels(), {"--arch", "90", "--dir", "/dev/null/cache"}), 1,
              "cannot make");
  environment = {"WARPFOLD_CACHE_MAX_ENTRIES=1"};
  check_fails(joined(two_kernels(), {"--arch", "90"}), 1, "1 of 2 kernels did not stay");
  environment = {"LD_LIBRARY_PATH=", "CUDA_VISIBLE_DEVICES=-1"};
  check_fails(two_kernels(), 1, "as in --arch sm_90");
}

}  // namespace
}  // namespace warpfold::test
