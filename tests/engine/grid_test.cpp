// The grids of loops and kernels, for devices that are only described.
#include "engine/plan/grid.h"

#include "tests/support/planning.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

using runtime::Residency;

Residency two_to_an_sm(std::uint32_t multiprocessors) {
  return {multiprocessors, 2, 2 * multiprocessors, 100'000};
}

detail::Grid grid_of(const Invocation& made, const Residency& residency) {
  return plan_grid(*made.call.program, detail::ProgramProblem(made.call).spec, made.call.grid,
                   residency);
}

detail::Grid loop_grid(const LoopOptions& options, const Residency& residency) {
  const Loop loop({.state = {{"v", f64}}, .steps = {{.body = ";"}}, .condition = "return true;"});
  return grid_of({loop, {}, unused, options}, residency);
}

detail::Grid kernel_grid(const KernelOptions& options, const Residency& residency) {
  return grid_of({Kernel({.body = ";"}), {}, options}, residency);
}

TEST_CASE("132 SMs and then 16, at 2 blocks each, get at most 264 and 32") {
  for (const std::uint32_t sms : {132, 16}) {
    for (const GridSync sync :
         {GridSync::kAutomatic, GridSync::kCooperative, GridSync::kEnrolment}) {
      const Residency residency = two_to_an_sm(sms);
      CHECK(loop_grid({.threads = 128, .sync = sync}, residency).launch.blocks.x == 2 * sms);
      CHECK(loop_grid({.sync = sync}, residency).launch.blocks.x == sms);
      CHECK(loop_grid({.blocks = 3, .sync = sync}, residency).launch.blocks.x == 3);
      const detail::Grid large = loop_grid({.blocks = 10'000, .sync = sync}, residency);
      CHECK(large.blocks == 10'000);
      CHECK(large.launch.blocks.x == 2 * sms);
      CHECK(large.launch.cooperative == (sync != GridSync::kEnrolment));
      CHECK(large.launch.scratch_bytes >= std::size_t{10'000} * 1024 * sizeof(double));
    }
    CHECK(kernel_grid({.fill_device = true, .cooperative = true}, two_to_an_sm(sms)).blocks ==
          2 * sms);
    CHECK(kernel_grid({.fill_device = true, .cluster_blocks = 5}, two_to_an_sm(sms)).blocks ==
          2 * sms / 5 * 5);
    check_error(
        [&] { kernel_grid({.blocks = 2 * sms + 1, .cooperative = true}, two_to_an_sm(sms)); },
        ErrorCode::kInvalidArgument, "that can be resident");
  }
}

TEST_CASE("with no cooperative launch a loop enrols, unless it was told not to") {
  const Residency plain{16, 2, 0, 100'000};
  CHECK(!loop_grid({}, plain).launch.cooperative);
  check_error([&] { loop_grid({.sync = GridSync::kCooperative}, plain); }, ErrorCode::kUnsupported,
              "no cooperative launch");
  check_error([&] { kernel_grid({.fill_device = true, .cooperative = true}, plain); },
              ErrorCode::kUnsupported, "no cooperative launch");
  check_error(
      [] {
        loop_grid({}, {16, 0, 0, 100'000});
      },
      ErrorCode::kUnsupported, "not one block fits");
}

TEST_CASE("a kernel from the disk cache is sized for the device that loads it") {
  const auto launched = [](int resident) {
    const Engine emulator(
        {.device = Device::emulator(), .emulator = {.resident_blocks = resident}});
    const GridPlan plan =
        emulator.prepare(feedback_loop(), {{"x", {nullptr, f32, {9}}}, {"wanted", 1}},
                         {.blocks = 50, .threads = 64});
    CHECK(plan.blocks == 50);
    return std::pair{plan.launched_blocks, emulator.stats().disk_hits};
  };
  CHECK(launched(7).first == 7);
  CHECK(launched(2) == std::pair<std::int64_t, std::uint64_t>{2, 1});
}

}  // namespace
}  // namespace warpfold::test
