// The fallback for a GPU that NVRTC does not know: the driver compiles PTX.
#include "tests/support/ptx.h"

#include "runtime/cuda/cuda_backend.h"
#include "tests/support/cases.h"
#include "tests/support/planning.h"

namespace warpfold::test {
namespace {

GPU_TEST_CASE("PTX for the oldest architecture gives this GPU's own bits") {
  const std::string input = rough_input(bf16, 500'001, 3);
  Buffer data = to_device(std::vector<char>(input.begin(), input.end()));
  const View x = view_of(data, bf16);
  const Invocation made(x, x, ops::sum, ScanOptions{});
  detail::CallPlan plan(made.call, detail::Sequence(made.call), {runtime::kOldestArchitecture}, {});
  detail::Stage& stage = plan.stages.at(0);
  const runtime::Stub source = stub_of(stage.kernel, runtime::kOldestArchitecture);
  const std::string ptx = compile_to_ptx(source, runtime::kOldestArchitecture);

  const auto backend = runtime::make_cuda_backend(device().ordinal());
  detail::OperandWords::Bound words{};
  stage.words.bind(made.call, made.bindings, words);
  std::array<void*, 2> arguments{&stage.arguments, words.data()};
  stage.launch.scratch = &stage.arguments.scratch;
  stage.launch.arguments = arguments.data();
  backend->launch(backend->queue(nullptr), backend->load(ptx, source.symbol), stage.launch);
  const std::vector<char> got = to_host<char>(data);
  CHECK((std::string(got.begin(), got.end()) == run_bytes({.input = bf16}, input)));
}

}  // namespace
}  // namespace warpfold::test
