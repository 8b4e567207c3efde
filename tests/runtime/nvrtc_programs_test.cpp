// The device library and loops under real NVRTC, which needs no GPU.
#include "tests/support/planning.h"
#include "tests/support/programs.h"
#include "tests/support/ptx.h"
#include "tests/support/standard_names.h"

namespace warpfold::test {
namespace {

TEST_CASE("a loop compiles for each architecture without spills, and syncs at device scope") {
  in_parallel(kArchitectures.size(), [](std::size_t index) {
    const int architecture = kArchitectures[index];
    for (const DType type : {f16, bf16}) {
      const runtime::Stub source = stub_of(
          Invocation(feedback_loop(), {{"x", {nullptr, type, {9}}}, {"wanted", 1}}, unused, {}),
          architecture);
      if (type == f16) {
        compile_without_spills(source, architecture);
        continue;
      }
      const std::string ptx = compile_to_ptx(source, architecture);
      const bool fences = contains(ptx, "atom.release.gpu") && contains(ptx, "ld.relaxed.gpu") &&
                          contains(ptx, "fence.acquire.gpu");
      const bool acquires = contains(ptx, "atom.acq_rel.gpu") && contains(ptx, "ld.acquire.gpu");
      CHECK((architecture >= 90 ? fences : acquires));
    }
  });
}

TEST_CASE("the library compiles for each architecture, and copies asynchronously from sm_80") {
  const Kernel kernel({.outputs = {{"x", f64}}, .body = R"(
    auto& staged = WF_SHARED(f64[64]);
    copy_async(this_block(), staged, x.data(), 64);
    wait_prior<0>(this_block());
    atomic_min(&x[0], this_cluster().inclusive_scan(staged[lane_index()], ops::sum));
    atomic_add(&x[1], simd(4, [=](const auto& lanes) { return lanes.reduce(x[2], ops::max); }));
    fork_join([&](const Region& serial) {
      serial.parallel(40, [=](const Region& team) { x[team.rank()] = team.count(x[3] > 0); });
    });
    if constexpr (kBlockThreads == 64) x[4] = this_grid().exclusive_scan(x[5], ops::prod, 1);)"});
  in_parallel(kArchitectures.size(), [&](std::size_t index) {
    const int architecture = kArchitectures[index];
    const KernelOptions options{.blocks = 1, .threads = 64, .cooperative = true};
    const auto source =
        stub_of(Invocation(kernel, {{"x", {nullptr, f64, {64}}}}, options), architecture);
    CHECK(contains(compile_to_ptx(source, architecture), "cp.async") == (architecture >= 80));
  });
}

TEST_CASE("NVRTC takes the functions and standard names that the emulator does") {
  const Kernel kernel = checked_kernel(kStandardNames);
  const KernelArguments arguments{{"bytes", {nullptr, u8, {2}}},
                                  {"checks", {nullptr, i32, {2}}},
                                  {"work", {nullptr, i64, {1}}}};
  const auto source = stub_of(Invocation(kernel, arguments, {.blocks = 1, .threads = 32}));
  CHECK(contains(compile_to_ptx(source, 90), "popc"));
}

TEST_CASE("NVRTC's errors reach the user's line, also from inside the library") {
  const auto explained = [](const char* body) {
    const Loop loop({.steps = {{"relax", body}}, .condition = "return true;"});
    const detail::Blueprint kernel = kernels_of(Invocation(loop, {}, unused, {}).call).at(0);
    try {
      return compile_to_ptx(stub_of(kernel), 90);
    } catch (const Error& error) {
      return std::string(detail::explained(error, "it", kernel).what());
    }
  };
  CHECK(explained(";\ni32 x = 1 +;") ==
        "it: loop 'user' does not compile:\nstep 'relax', line 2: expected an expression\n"
        "    2 | i32 x = 1 +;");
  CHECK(contains(explained(";\n\nthis_grid().sync();"),
                 "step 'relax', line 3: static assertion failed with \"a step cannot wait"));
}

}  // namespace
}  // namespace warpfold::test
