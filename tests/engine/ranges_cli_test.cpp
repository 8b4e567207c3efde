// What a profiler sees.
#include "tests/support/child.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

TEST_CASE("a call is an NVTX range, and so is its compile") {
  const runtime::ProcessResult result =
      Child({"NVTX_INJECTION64_PATH=" WF_RANGE_PRINTER, WF_COMMAND, "reduce",
             WF_SOURCE_ROOT "/tests/engine/npy/version1.npy"})
          .wait();
  CHECK(contains(result.errors, "warpfold:compile or load()warpfold:reduce()"));
}

}  // namespace
}  // namespace warpfold::test
