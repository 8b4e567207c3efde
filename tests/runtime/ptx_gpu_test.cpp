// The fallback for a GPU that NVRTC does not know: the driver compiles PTX.
#include "tests/support/ptx.h"

#include "engine/planner/operand_words.h"
#include "engine/stub/stub.h"
#include "runtime/cuda/cuda_backend.h"
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

GPU_TEST_CASE("PTX for the oldest architecture gives this GPU's own bits") {
  const std::string input = rough_input(bf16, 500'001, 3);
  Buffer data = to_device(std::vector<char>(input.begin(), input.end()));
  const View x = view_of(data, bf16);
  const detail::Problem problem = detail::describe(detail::scan_request(x, x, ops::sum, {}));
  detail::Schedule schedule =
      detail::plan_schedule(problem, {runtime::kOldestArchitecture, 0}, false, {});
  const runtime::KernelSource source = detail::generate_source(schedule.spec, *problem.op);
  const std::string ptx = compile_to_ptx(source, runtime::kOldestArchitecture);

  const auto backend = runtime::make_cuda_backend(device().ordinal());
  const detail::OperandWords words = detail::operand_words(problem, schedule);
  std::array<void*, 2> arguments{&schedule.arguments, const_cast<std::uint64_t*>(words.begin())};
  backend->launch(backend->queue(nullptr), backend->load(ptx, source.symbol),
                  {.blocks = {schedule.blocks},
                   .threads = {device::kThreads},
                   .shared_bytes = schedule.shared_bytes,
                   .scratch_bytes = schedule.scratch_bytes,
                   .scratch = &schedule.arguments.scratch,
                   .arguments = arguments.data()});
  const std::vector<char> got = to_host<char>(data);
  CHECK((std::string(got.begin(), got.end()) == run_bytes({.input = bf16}, input)));
}

}  // namespace
}  // namespace warpfold::test
