// Drivers, GPUs and file systems that this machine does not have.
#include <cuda.h>

#include "engine/manifest/manifest.h"
#include "runtime/cuda/nvrtc_library.h"
#include "tests/child/stand_in_driver.h"
#include "tests/support/child.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

using namespace stand_in;

// By default the driver is as new as NVRTC.
Words on_machine(const std::string& gpus, const Words& command, int driver = 0) {
  if (driver == 0) driver = runtime::load_nvrtc(std::nullopt).version;
  return joined({"LD_LIBRARY_PATH=" WF_STAND_IN, "STAND_IN_GPUS=" + gpus,
                 "STAND_IN_VERSION=" + std::to_string(driver)},
                command);
}

TEST_CASE("a green context's stream works with each driver that has them" *
          doctest::skip(CUDA_VERSION < 12040)) {
  for (const int driver : {12040, 12050, 12090, 13000}) {
    CAPTURE(driver);
    CHECK(Child(on_machine("90", {WF_CHILD, "fill", "green"}, driver)).report() ==
          kGreenMultiprocessors * kBlocksPerMultiprocessor);
  }
}

TEST_CASE("fill_device launches no more clusters than the driver says can be resident") {
  // Each of the 12 groups of SMs has room for 22 blocks, and so for two clusters of 8.
  CHECK(Child(on_machine("90", {WF_CHILD, "fill", "clusters"})).report() == 12 * 2 * 8);
}

TEST_CASE("a GPU that is too old stops only the calls that would run on it") {
  CHECK(Child(on_machine("70 90", {WF_CHILD, "fill", "beside"})).report() ==
        kMultiprocessors * kBlocksPerMultiprocessor);
  CHECK(
      contains(Child(on_machine("70 90", {WF_CHILD, "fill"})).wait().errors, "(sm_70) is too old"));

  const Words warm{"WARPFOLD_DEVICE=cuda",
                   WF_COMMAND,
                   "cache",
                   "warm",
                   "--ops",
                   "sum",
                   "--types",
                   "f32",
                   "--over",
                   "flat",
                   "--dry-run",
                   "--json"};
  const nlohmann::json kernels = Child(on_machine("70 90", warm)).report()["kernels"];
  CHECK(!kernels.empty());
  for (const nlohmann::json& kernel : kernels) CHECK(kernel["arch"] == "sm_90");
  CHECK(contains(Child(on_machine("70", warm)).wait().errors, "(sm_70) is too old"));
}

TEST_CASE("with no NVRTC that suits the driver, the message names the package that does") {
  const runtime::TemporaryDirectory empty;
  const auto errors = [&](int driver) {
    const Words command{"WARPFOLD_CACHE_ON_DISK=0", "WARPFOLD_NVRTC=" + empty.path().string(),
                        WF_CHILD, "fill"};
    return Child(on_machine("90", command, driver)).wait().errors;
  };
  CHECK(contains(errors(12080), "pip install 'nvidia-cuda-nvrtc-cu12==12.8.*'"));
  CHECK(contains(errors(13010), "pip install 'nvidia-cuda-nvrtc==13.1.*'"));
}

TEST_CASE("a manifest is recorded where a lock keeps other descriptors from reading, as on SMB") {
  const runtime::TemporaryDirectory share;
  const std::filesystem::path manifest = share.path() / "calls.jsonl";
  for (const char* manner : {"plain", "clusters", "plain"}) {
    const Words command{"CHILD_FAULT=smb", "WARPFOLD_MANIFEST=" + manifest.string(), WF_CHILD,
                        "fill", manner};
    Child(on_machine("90", command)).report();
  }
  CHECK(detail::read_manifest(manifest).kernels.size() == 2);
}

}  // namespace
}  // namespace warpfold::test
