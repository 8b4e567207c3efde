// What of the cache, and of being a guest, takes a real driver.
#include "runtime/cuda/cuda_backend.h"
#include "tests/support/assorted_calls.h"
#include "tests/support/child.h"
#include "tests/support/gpu.h"

namespace warpfold::test {
namespace {

GPU_TEST_CASE("a bundle built with no GPU runs with no NVRTC, imported or as a layer") {
  const runtime::TemporaryDirectory directory;
  const std::string root = directory.path();
  const std::string architecture =
      std::to_string(runtime::architecture_of_gpu(device().ordinal().value_or(0)));
  const std::string manifest = WF_SOURCE_ROOT "/tests/fixtures/v1/manifest.jsonl";
  const Words builder{std::string("LD_LIBRARY_PATH=") + WF_TRIPWIRE,
                      "WARPFOLD_CACHE_DIR=" + root + "/built", WF_COMMAND, "cache"};
  Child(joined(builder, {"warm", manifest, "--arch", "75," + architecture, "--json"})).report();
  Child(joined(builder, {"export", root + "/bundle", "--json"})).report();
  Child({WF_COMMAND, "cache", "import", root + "/bundle", "--dir", root + "/imported", "--json"})
      .report();

  for (const Words& cache :
       {Words{"WARPFOLD_CACHE_DIR=" + root + "/imported"},
        Words{"WARPFOLD_CACHE_DIR=/dev/null/none", "WARPFOLD_CACHE_LAYERS=" + root + "/bundle"}}) {
    const nlohmann::json report =
        Child(joined(cache, {"WARPFOLD_NVRTC=" + root, "WARPFOLD_DEVICE=cuda", WF_CHILD, "calls"}))
            .report();
    CHECK(report ==
          nlohmann::json{
              {"results", assorted_results()}, {"compiles", 0}, {"hits", 5}, {"nvrtc", false}});
  }
  // Nor is an NVRTC that is there loaded.
  CHECK(
      Child({"WARPFOLD_CACHE_DIR=" + root + "/imported", "WARPFOLD_DEVICE=cuda", WF_CHILD, "calls"})
          .report()["nvrtc"] == false);
}

GPU_TEST_CASE("a process may exit after it has destroyed the context of its globals") {
  Child child({"WARPFOLD_DEVICE=cuda", WF_CHILD, "exit-without-context"});
  CHECK(child.report() > 0);
  CHECK(child.wait().errors.empty());
}

GPU_TEST_CASE("a kernel that cannot be had leaves a capture intact") {
  const runtime::ContextScope scope(primary_context());
  const auto stream = make_stream();
  const Engine forbidden({.device = device(), .cache = {.on_disk = false, .no_compile = true}});
  const Op broken({.state = {{"x"}}, .identity = "{0}", .combine = "oops"});
  Buffer data = to_device<int>({1, 2, 3});
  const View x = view_of(data, i32);
  const ScanOptions on{.stream = stream.get()};
  const auto graph = capture(stream.get(), [&] {
    check_error([&] { forbidden.scan(x, x, ops::sum, on); }, ErrorCode::kNotCached, "scan sum i32");
    check_error([&] { engine().scan(x, x, broken, on); }, ErrorCode::kCompileFailed, "oops");
    CallList list;
    list.add_scan(x, x, ops::bit_xor, on);
    list.add_scan(x, x, ops::bit_or, on);
    Engine({.device = device(), .cache = {.on_disk = false}}).prepare(list, {.threads = 2});
    engine().scan(x, x, ops::sum, on);
  });
  replay(instantiate(graph), stream.get());
  CHECK(to_host<int>(data, stream.get()) == std::vector{1, 3, 6});
}

GPU_TEST_CASE("a list is prepared in the caller's context") {
  CUcontext context = nullptr;
  DRIVER_CALL(cuCtxCreate, 3020, &context, 0, runtime::gpu_handle(device().ordinal().value_or(0)));
  {
    const Engine fresh({.device = device()});
    Buffer data = to_device(std::vector<int>(100'000, 1), fresh);
    const View x = view_of(data, i32);
    CallList list;
    for (const Op& op : {ops::max, ops::min, ops::sum}) list.add_scan(x, x, op);
    fresh.prepare(list, {.threads = 3});
    CHECK(current_context() == context);
    fresh.scan(x, x, ops::sum);
    CHECK(to_host<int>(data).back() == 100'000);
    CHECK(fresh.stats().scratch_allocations == 1);
  }
  DRIVER_CALL(cuCtxDestroy, 4000, context);
}

}  // namespace
}  // namespace warpfold::test
