#include "tests/support/gpu.h"

#include <chrono>
#include <thread>

namespace warpfold::test {

using runtime::driver;

CUcontext current_context() {
  CUcontext context = nullptr;
  driver().check(driver().context_current(&context), "find the current context");
  return context;
}

CUcontext primary_context() {
  static auto* const context = [] {
    CUcontext retained = nullptr;
    const CUdevice gpu = runtime::gpu_handle(device().ordinal().value_or(0));
    driver().check(driver().primary_context_retain(&retained, gpu), "retain the primary context");
    return retained;
  }();
  return context;
}

std::shared_ptr<CUstream_st> make_stream() {
  const runtime::ContextScope scope(current_context() != nullptr ? current_context()
                                                                 : primary_context());
  CUstream stream = nullptr;
  driver().check(driver().stream_create(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  return {stream, driver().stream_destroy};
}

std::shared_ptr<CUgraph_st> capture(Stream stream, const std::function<void()>& queue_work) {
  CUgraph graph = nullptr;
  DRIVER_CALL(cuStreamBeginCapture, 10010, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  queue_work();
  DRIVER_CALL(cuStreamEndCapture, 10000, stream, &graph);
  return {graph, [](CUgraph done) { DRIVER_CALL(cuGraphDestroy, 10000, done); }};
}

std::shared_ptr<CUgraphExec_st> instantiate(const std::shared_ptr<CUgraph_st>& graph) {
  CUgraphExec runnable = nullptr;
  DRIVER_CALL(cuGraphInstantiateWithFlags, 11040, &runnable, graph.get(), 0);
  return {runnable, [](CUgraphExec done) { DRIVER_CALL(cuGraphExecDestroy, 10000, done); }};
}

void replay(const std::shared_ptr<CUgraphExec_st>& graph, Stream stream) {
  DRIVER_CALL(cuGraphLaunch, 10000, graph.get(), stream);
}

Gate::Gate(Stream stream) {
  using Flag = decltype(open_);
  const CUhostFn wait = [](void* data) {
    const std::unique_ptr<Flag> open(static_cast<Flag*>(data));
    for (int waited = 0; !**open && waited < 10'000; ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    **open = true;
  };
  DRIVER_CALL(cuLaunchHostFunc, 10000, stream, wait, new Flag(open_));
}

}  // namespace warpfold::test
