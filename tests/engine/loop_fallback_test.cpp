// A driver that promises room for a cooperative grid, and then refuses it.
#include "runtime/emulator/emulator_backend.h"
#include "tests/support/forwarding_backend.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

// The emulator with two blocks resident, which claims that many more can be.
class Boastful final : public ForwardingBackend {
 public:
  Boastful() : ForwardingBackend(runtime::make_emulator_backend({.resident_blocks = 2})) {}

  runtime::Residency residency(const Queue& queue, runtime::LoadedKernel kernel,
                               const runtime::BlockNeeds& needs) override {
    runtime::Residency claimed = ForwardingBackend::residency(queue, kernel, needs);
    claimed.cooperative_blocks = 100;
    return claimed;
  }
};

TEST_CASE("a refused cooperative launch falls back to enrolment, unless it was forced") {
  const Engine boastful = engine_over(std::make_unique<Boastful>());
  const auto result = [](const Engine& on, GridSync sync) {
    std::vector<float> x = feedback_input(1000);
    run_loop(feedback_loop(), {{"x", {x.data(), f32, {x.size()}}}, {"wanted", 3}},
             {.blocks = 7, .threads = 64, .sync = sync}, on);
    return x;
  };
  check_error([&] { result(boastful, GridSync::kCooperative); }, ErrorCode::kUnsupported,
              "cannot make 7 blocks resident");
  const std::vector<float> expected =
      result(Engine({.device = Device::emulator()}), GridSync::kCooperative);
  CHECK((result(boastful, GridSync::kAutomatic) == expected));
  CHECK(boastful.stats().launches == 1);
}

}  // namespace
}  // namespace warpfold::test
