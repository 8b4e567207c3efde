// The warpfold command, as a real process.
#include "runtime/process.h"
#include "tests/support/child.h"
#include "tests/support/harness.h"
#include "tests/support/npy_files.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;

runtime::ProcessResult command(Words words) {
  words.insert(words.begin(), WF_COMMAND);
  return runtime::run_process(words);
}

std::string output_of(const Words& words) {
  const runtime::ProcessResult result = command(words);
  CHECK_MESSAGE(result.exit_code == 0, result.errors);
  return result.output;
}

struct CommandFiles {
  runtime::TemporaryDirectory directory;
  std::string in = directory.path() / "in put $(x) {}.npy";
  std::string out = directory.path() / "out.npy";

  CommandFiles() { cli::NpyWriter(in, i32, {5}).write(encode({1, 2, 3, 4, 5}, i32)); }

  [[nodiscard]] NpyArray scan(const std::string& input, Words flags) const {
    flags.insert(flags.begin(), {"scan", input, "-o", out});
    CHECK(output_of(flags).empty());
    return load(out);
  }

  void check_fails(const Words& words, int exit_code, std::string_view text) const {
    const runtime::ProcessResult result = command(words);
    INFO(result.errors);
    CHECK(result.exit_code == exit_code);
    CHECK(contains(result.errors, text));
    CHECK(result.output.empty());
    CHECK(!fs::exists(out));
  }
};

TEST_CASE_FIXTURE(CommandFiles, "scan") {
  CHECK(scan(in, {}) == NpyArray{i64, {5}, {1, 3, 6, 10, 15}});
  CHECK(scan(in, {"--block", "3", "--reverse"}) == NpyArray{i64, {5}, {6, 5, 3, 9, 5}});
  CHECK(scan(in, {"--op", "prod", "--exclusive", "--init", "-0.5", "--dtype", "float64"}) ==
        NpyArray{f64, {5}, {-0.5, -0.5, -1, -3, -12}});
  CHECK(scan(out, {"--op", "min"}).values == Values{-0.5, -0.5, -1, -3, -12});
  CHECK(scan(fixture("mask"), {"--dtype", "i64"}) == NpyArray{i64, {3}, {1, 1, 2}});
  CHECK(scan(fixture("scalar"), {}) == NpyArray{f32, {1}, {2.5}});
  CHECK(scan(fixture("empty"), {"--axis", "1"}) == NpyArray{f32, {4, 0}, {}});
}

TEST_CASE_FIXTURE(CommandFiles, "an array is flat, in C order, unless an axis is given") {
  const NpyArray flat = scan(fixture("fortran"), {});
  CHECK(flat.shape == std::vector<std::int64_t>{24});
  CHECK(flat.values.at(4) == 10);
  const NpyArray rows = scan(fixture("fortran"), {"--axis", "-1"});
  CHECK(rows.shape == std::vector<std::int64_t>{2, 3, 4});
  CHECK(rows.values.at(5) == 9);
}

TEST_CASE_FIXTURE(CommandFiles, "every axis") {
  CHECK(scan(fixture("version1"), {"--axis", "0"}).values.at(13) == 14);
  CHECK(output_of({"reduce", fixture("fortran"), "--axis", "0,-1"}) == "60\n92\n124\n");
}

TEST_CASE_FIXTURE(CommandFiles, "operators whose results have a type of their own") {
  CHECK(output_of({"reduce", in, "--op", "argmax", "--block", "3"}) == "2\n1\n");
  CHECK(output_of({"reduce", in, "--op", "var"}) == "2\n");
  CHECK(scan(in, {"--op", "mean"}) == NpyArray{f64, {5}, {1, 1.5, 2, 2.5, 3}});
  fs::remove(out);
  CHECK(output_of({"reduce", fixture("complex"), "--op", "prod", "--init", "1e+0-1j"}) ==
        "13-9j\n");
  check_fails({"reduce", fixture("empty"), "--op", "argmin"}, 1, "no result for no items");
  check_fails({"reduce", in, "--op", "dot"}, 2, "has several arrays");
}

TEST_CASE_FIXTURE(CommandFiles, "integers are added and multiplied in 64 bits, as in NumPy") {
  cli::NpyWriter(in, u8, {3}).write(encode({200, 100, 250}, u8));
  CHECK(output_of({"reduce", in}) == "550\n");
  CHECK(scan(in, {"--op", "prod"}) == NpyArray{u64, {3}, {200, 20'000, 5'000'000}});
  CHECK(scan(in, {"--op", "max"}) == NpyArray{u8, {3}, {200, 200, 250}});
  cli::NpyWriter(in, boolean, {3}).write(encode({1, 1, 1}, boolean));
  CHECK(output_of({"reduce", in}) == "3\n");
}

TEST_CASE_FIXTURE(CommandFiles, "an output keeps the log that it joins, and the mode that it had") {
  const std::string log = directory.path() / "log";
  runtime::write_file_atomically(log, {"earlier\n"});
  runtime::run_process(
      {"sh", "-c", R"("$0" scan "$1" -o /dev/stdout >> "$2")", WF_COMMAND, in, log});
  CHECK(read_file(log).starts_with("earlier\n\x93NUMPY"));

  for (const auto mode : {fs::perms{0664}, fs::perms{0600}}) {
    fs::permissions(log, mode);
    output_of({"scan", in, "-o", log});
    CHECK(fs::status(log).permissions() == mode);
  }
}

TEST_CASE_FIXTURE(CommandFiles, "offsets are always checked") {
  const std::string path = directory.path() / "offsets.npy";
  const auto save = [&](DType type, const Values& offsets) {
    cli::NpyWriter(path, type, {std::ssize(offsets)}).write(encode(offsets, type));
  };
  save(i64, {0, 2, 2, 5});
  CHECK(output_of({"reduce", in, "--offsets", path}) == "3\n0\n12\n");
  CHECK(scan(in, {"--offsets", path, "--reverse"}).values == Values{3, 2, 12, 9, 5});
  fs::remove(out);
  check_fails({"reduce", in, "--offsets", path, "--op", "argmax"}, 1, "segment 1 is empty");
  check_fails({"reduce", in, "--offsets", path, "--block", "2"}, 2, "excludes");
  for (const auto& [type, offsets, text] :
       {std::tuple{i32, Values{0, 3, 2, 5}, "offsets[2] is 2, less than the 3 before it"},
        {i32, {0, 6}, "offsets[1] is 6, outside the 5 items"},
        {i64, {0, 4}, "must run from 0 to 5"},
        {i64, {}, "of shape (n + 1,)"},
        {f32, {0, 5}, "holds f32 (2,)"}}) {
    save(type, offsets);
    check_fails({"scan", in, "-o", out, "--offsets", path}, 1, text);
  }
}

TEST_CASE_FIXTURE(CommandFiles, "reduce") {
  CHECK(output_of({"reduce", in}) == "15\n");
  CHECK(output_of({"reduce", in, "--block", "02", "--init", "-4"}) == "-1\n3\n1\n");
  CHECK(output_of({"reduce", in, "--op", "and", "--dtype", "u64", "--init", "0xff", "--block",
                   "010"}) == "0\n");
  CHECK(output_of({"reduce", fixture("big_endian"), "--axis", "2"}) == "6 22 38\n54 70 86\n");
  CHECK(output_of({"reduce", fixture("version2"), "--axis", "1,2", "--init", "0.1"}) ==
        "66.1\n210.1\n");
  CHECK(output_of({"reduce", fixture("empty"), "--op", "max", "--dtype", "bf16"}) == "-inf\n");
  CHECK(output_of({"reduce", fixture("empty"), "--init", "-0"}) == "-0\n");
  CHECK(output_of({"reduce", fixture("mask"), "--op", "xor"}) == "false\n");
  CHECK(output_of({"reduce", in, "-o", out}).empty());
  CHECK(load(out) == NpyArray{i64, {}, {15}});
}

TEST_CASE_FIXTURE(CommandFiles, "wrong usage exits with 2") {
  check_fails({}, 2, "scan");
  check_fails({"sacn"}, 2, "sacn");
  check_fails({"cache"}, 2, "path, stats, list");
  check_fails({"scan", in}, 2, "--output");
  check_fails({"reduce", in, "--exclusive"}, 2, "--exclusive");
  check_fails({"scan", in, "-o", out, "--op", "mode"}, 2, "unknown operator 'mode'");
  check_fails({"scan", in, "-o", out, "--block", "0"}, 2, "block size is 0");
  check_fails({"scan", in, "-o", out, "--block", "2", "--axis", "0"}, 2, "excludes");
  check_fails({"scan", in, "-o", out, "--axis", "0,1"}, 2, "'0,1' is not a 64-bit integer");
  check_fails({"scan", in, "-o", out, "--init", "1,5"}, 2, "'1,5' is not a number");
  check_fails({"scan", in, "-o", out, "--init", "+-3"}, 2, "'+-3' is not a number");
  check_fails({"scan", in, "-o", "-"}, 2, "name a file");
  check_fails({"scan", in, "-o", out, "--dtype", "f8"}, 2, "unknown type 'f8'");
  check_fails({"scan", in, "-o", out, "--device", "tpu"}, 2, "unknown device 'tpu'");
  const ScopedVariable level("WARPFOLD_LOG", "loud");
  check_fails({"reduce", in}, 2, "WARPFOLD_LOG");
}

TEST_CASE_FIXTURE(CommandFiles, "a failure exits with 1 and writes nothing") {
  check_fails({"scan", in + "x", "-o", out}, 1, "No such file");
  check_fails({"scan", in, "-o", out + "/missing/out.npy"}, 1, "cannot write");
  check_fails({"scan", in, "-o", directory.path()}, 1, "Is a directory");
  check_fails({"scan", in, "-o", out, "--init", "0.5"}, 1, "init 0.5");
  check_fails({"scan", in, "-o", out, "--dtype", "bf16"}, 1, "cannot hold bf16");
  check_fails({"scan", fixture("scalar"), "-o", out, "--op", "or"}, 1, "needs integers");
  const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "-1");
  check_fails({"scan", in, "-o", out, "--device", "cuda"}, 1, "NVIDIA driver");
}

TEST_CASE_FIXTURE(CommandFiles, "a write that fails half way leaves the old file") {
  cli::NpyWriter(in, u8, {300'000}).write(std::string(300'000, '\1'));
  runtime::write_file_atomically(out, {"old"});
  const ScopedVariable small_kernel("WARPFOLD_CXXFLAGS", std::nullopt);
  const runtime::ProcessResult result = runtime::run_process(
      {"sh", "-c", R"(ulimit -f 256 && exec "$0" scan "$1" -o "$2")", WF_COMMAND, in, out});
  CHECK(result.exit_code == 1);
  CHECK(contains(result.errors, "out.npy: File too large"));
  CHECK(read_file(out) == "old");
  CHECK(std::distance(fs::directory_iterator(directory.path()), {}) == 2);
}

TEST_CASE_FIXTURE(CommandFiles, "with no GPU, auto says that it uses the emulator") {
  const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "-1");
  const runtime::ProcessResult automatic = command({"reduce", in, "--device", "auto"});
  CHECK(automatic.output == "15\n");
  CHECK(contains(automatic.errors, "using the emulator"));
  const ScopedVariable chosen("WARPFOLD_DEVICE", "emulator");
  CHECK(command({"reduce", in}).errors.empty());
}

TEST_CASE_FIXTURE(CommandFiles, "--device wins over WARPFOLD_DEVICE") {
  const ScopedVariable chosen("WARPFOLD_DEVICE", "tpu");
  CHECK(output_of({"reduce", in, "--device", "emulator"}) == "15\n");
  CHECK(!output_of({"cache", "path"}).empty());
  check_fails({"reduce", in}, 2, "WARPFOLD_DEVICE: unknown device 'tpu'");
}

TEST_CASE_FIXTURE(CommandFiles,
                  "WARPFOLD_LOG shows compiles and hits, and WARPFOLD_NO_COMPILE forbids one") {
  const ScopedVariable location("WARPFOLD_CACHE_DIR", directory.path() / "cache");
  const ScopedVariable level("WARPFOLD_LOG", "info");
  CHECK(contains(command({"reduce", in}).errors, "compiled reduce sum i32"));
  const ScopedVariable forbidden("WARPFOLD_NO_COMPILE", "1");
  CHECK(contains(command({"reduce", in}).errors, "disk cache hit"));
  check_fails({"scan", in, "-o", out, "--op", "max"}, 1, "the kernel scan max i32");
}

TEST_CASE_FIXTURE(CommandFiles, "doctor says what to do about what is missing") {
  CHECK(contains(output_of({"doctor"}), "NVRTC     ok"));
  const ScopedVariable nvrtc("WARPFOLD_NVRTC", directory.path());
  const ScopedVariable cache("WARPFOLD_CACHE_DIR", in + "/cache");
  const runtime::ProcessResult result = command({"doctor", "--device", "cuda"});
  CHECK(result.exit_code == 1);
  CHECK(contains(result.output, "set WARPFOLD_NVRTC"));
  CHECK(contains(result.output, "set WARPFOLD_CACHE_DIR"));
  CHECK(contains(result.output, why_unusable(Device::cuda()).value_or("").starts_with("no NVRTC")
                                    ? "Only kernels that are cached"
                                    : "Kernels cannot run"));
  const ScopedVariable layers("WARPFOLD_CACHE_LAYERS",
                              in + ":" WF_SOURCE_ROOT "/tests/fixtures/v1/bundle.wfb");
  const std::string report = command({"doctor"}).output;
  CHECK(contains(report, "not a Warpfold bundle"));
  CHECK(contains(report, "has no kernel that this release of Warpfold built"));
}

}  // namespace
}  // namespace warpfold::test
