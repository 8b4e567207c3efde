// What a host framework does with the driver: contexts, streams and graphs.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "runtime/cuda/memory.h"
#include "tests/support/harness.h"

// Calls a driver function that the library itself has no use for, and throws if it fails.
#define DRIVER_CALL(symbol, version, ...)                                     \
  ::warpfold::runtime::driver().check(                                        \
      reinterpret_cast<PFN_##symbol##_v##version>(                            \
          ::warpfold::runtime::driver().find(#symbol, version))(__VA_ARGS__), \
      "call " #symbol)

namespace warpfold::test {

CUcontext current_context();

// The context that the shared engines use.
CUcontext primary_context();

// It is not ordered with the default stream.
std::shared_ptr<CUstream_st> make_stream();

// Captures what `queue_work` queues on `stream`, in the strictest mode.
std::shared_ptr<CUgraph_st> capture(Stream stream, const std::function<void()>& queue_work);
std::shared_ptr<CUgraphExec_st> instantiate(const std::shared_ptr<CUgraph_st>& graph);
void replay(const std::shared_ptr<CUgraphExec_st>& graph, Stream stream);

// Holds up a stream until the end of the scope, or for ten seconds.
class Gate {
 public:
  explicit Gate(Stream stream);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { *open_ = true; }

  [[nodiscard]] bool is_closed() const { return !*open_; }

 private:
  std::shared_ptr<std::atomic<bool>> open_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace warpfold::test
