// The emulator gives the GPU's bits.
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

GPU_TEST_CASE("the emulator gives the GPU's bits for each float type and operator") {
  const Engine emulator({.device = Device::emulator(), .emulator = {.seed = 4}});
  constexpr std::array kTypes{f16, bf16, f32, f64};
  constexpr std::array kOps{"sum", "prod", "min", "max"};
  in_parallel(kTypes.size() * kOps.size(), [&](std::size_t index) {
    const Request request{.op = kOps[index / 4], .input = kTypes[index % 4]};
    Values input = decode(rough_input(request.input, 40'001, index), request.input);
    // Factors near 1 keep a product finite.
    if (request.op == "prod") {
      for (Value& item : input) item = cast(1 + item / 256, i64, request.input);
    }
    require_same(request, run(request, input), run(request, input, {}, emulator));
  });
}

}  // namespace
}  // namespace warpfold::test
