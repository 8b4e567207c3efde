// Which NVRTC is used, for which target, and whose binaries will do.
#include <dlfcn.h>
#include <sys/auxv.h>

#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/cuda/nvrtc_search.h"
#include "tests/support/child.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("the target is an exact cubin, else a lower minor's, else PTX") {
  const std::vector supported{75, 80, 86, 90};
  CHECK(runtime::choose_target(90, supported, 12080, 12020).name() == "sm_90");
  CHECK(runtime::choose_target(89, supported, 12080, 13000).name() == "sm_86");
  CHECK(runtime::choose_target(120, supported, 12040, 12080).name() == "compute_90");
  check_error([&] { runtime::choose_target(90, supported, 13000, 12080); }, ErrorCode::kNoCompiler,
              "NVRTC 13.0 cannot build for an sm_90 GPU under a CUDA 12.8 driver");
  check_error([&] { runtime::choose_target(90, supported, 13000, 12080); }, ErrorCode::kNoCompiler,
              "nvidia-cuda-nvrtc-cu12==12.8.*");
  check_error([&] { runtime::choose_target(120, supported, 12090, 12080); }, ErrorCode::kNoCompiler,
              "sm_120");
}

TEST_CASE("code for sm_87, sm_88 or sm_101 is for that chip alone") {
  const std::vector of_12_8{75, 80, 86, 87, 89, 90, 100, 101, 120};
  CHECK(runtime::choose_target(103, of_12_8, 12080, 12090).name() == "sm_100");
  CHECK(runtime::choose_target(110, of_12_8, 12080, 13000).name() == "compute_100");
  CHECK(runtime::choose_target(101, of_12_8, 12080, 12080).name() == "sm_101");
  CHECK(runtime::choose_target(88, of_12_8, 12080, 13000).name() == "compute_86");
  CHECK(runtime::choose_target(89, std::vector{80, 86, 87, 88}, 12080, 13000).name() == "sm_86");
  for (const auto& [built, gpu] : {std::pair{87, 89}, {88, 89}, {101, 103}, {100, 101}}) {
    CHECK(runtime::nvrtc_suitability(runtime::nvrtc_recipe(13000, "x", {true, built}), gpu,
                                     13000) == 0);
  }
}

TEST_CASE("WARPFOLD_NVRTC is obeyed, and a wrong one is named") {
  const std::filesystem::path real = runtime::load_nvrtc(std::nullopt).path;
  for (const std::filesystem::path& path : {real, real.parent_path()}) {
    const ScopedVariable chosen("WARPFOLD_NVRTC", path);
    CHECK(std::filesystem::equivalent(runtime::load_nvrtc(std::nullopt).path, real));
  }
  const runtime::TemporaryDirectory empty;
  for (const auto& [value, text] :
       {std::pair<std::string, const char*>{empty.path(), "no NVRTC found"},
        {empty.path() / "libnvrtc.so", "no NVRTC at WARPFOLD_NVRTC"},
        {"libm.so.6", "has no nvrtcVersion"}}) {
    const ScopedVariable chosen("WARPFOLD_NVRTC", value);
    check_error([] { runtime::load_nvrtc(std::nullopt); }, ErrorCode::kNoCompiler, text);
  }
}

TEST_CASE("the recipe is known before NVRTC is loaded") {
  const runtime::NvrtcCompiler compiler(std::nullopt);
  CHECK((compiler.likely_recipe(90) == compiler.recipe(90)));
  CHECK(compiler.library().build != runtime::build_of("/proc/self/exe"));
  CHECK(compiler.library().build != runtime::build_of("/missing"));
}

TEST_CASE("another NVRTC's binary suits if the driver can load it and its options are ours") {
  const auto rank = [](int version, runtime::Target target, int gpu, int driver) {
    return runtime::nvrtc_suitability(runtime::nvrtc_recipe(version, "x", target), gpu, driver);
  };
  CHECK(rank(12080, {true, 90}, 90, 12020) > 0);
  CHECK(rank(13000, {true, 90}, 90, 12080) == 0);
  CHECK(rank(12080, {true, 80}, 90, 13000) == 0);
  CHECK(rank(12080, {true, 89}, 86, 13000) == 0);
  CHECK(rank(12080, {false, 90}, 120, 12040) == 0);
  CHECK(rank(12000, {true, 86}, 89, 13000) > rank(13000, {true, 80}, 89, 13000));
  CHECK(rank(12000, {true, 80}, 89, 13000) > rank(13000, {false, 89}, 89, 13000));
  CHECK(rank(13000, {true, 90}, 90, 13000) > rank(12080, {true, 90}, 90, 13000));

  runtime::Recipe contracted = runtime::nvrtc_recipe(13000, "x", {true, 90});
  std::ranges::replace(contracted.options, std::string("--fmad=false"), std::string("--fmad=true"));
  CHECK(runtime::nvrtc_suitability(contracted, 90, 13000) == 0);
}

TEST_CASE("NVRTC works from a private directory, and a missing builtins library is named") {
  const runtime::NvrtcLibrary real = runtime::load_nvrtc(std::nullopt);
  const fs::path original = fs::canonical(real.path);
  const runtime::TemporaryDirectory directory;
  const fs::path copy = directory.path() / "libnvrtc.so";
  const std::string builtins = runtime::builtins_name(real.version);
  fs::copy_file(original, copy);
  // Without its cache the loader looks only in the system's own directories.
  Dl_info loader{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  REQUIRE(::dladdr(reinterpret_cast<void*>(::getauxval(AT_BASE)), &loader) != 0);
  const Words command{"-u",
                      "LD_LIBRARY_PATH",
                      "WARPFOLD_NVRTC=" + directory.path().string(),
                      "WARPFOLD_CACHE_DIR=" + (directory.path() / "cache").string(),
                      loader.dli_fname,
                      "--inhibit-cache",
                      WF_CHILD,
                      "fetch"};
  if (!original.string().starts_with("/usr/lib")) {
    const runtime::ProcessResult without = Child(command).wait();
    CHECK(contains(without.errors, "NVRTC at " + copy.string() + " needs " + builtins));
  }
  fs::copy_file(original.parent_path() / builtins, directory.path() / builtins);
  CHECK(Child(command).report()["compiles"] == 1);
}

}  // namespace
}  // namespace warpfold::test
