#include <warpfold/warpfold.h>

#include <bit>

#include "runtime/cuda/cuda_backend.h"
#include "runtime/cuda/memory.h"
#include "tests/child/roles.h"
#include "tests/child/stand_in_driver.h"

namespace warpfold::test {

Json fill_device(const std::string& manner) {
  // With no kernel, since this machine's NVRTC may be too new for the driver.
  if (manner == "green") {
    const auto backend = runtime::make_cuda_backend(std::nullopt);
    const runtime::Queue queue = backend->queue(std::bit_cast<Stream>(stand_in::kGreenStream));
    const runtime::Residency room = backend->residency(queue, nullptr, {.threads = {32}});
    return room.multiprocessors * room.blocks_per_multiprocessor;
  }
  std::optional<runtime::ContextScope> scope;
  if (manner == "beside") {
    CUcontext first = nullptr;
    runtime::driver().primary_context_retain(&first, 0);
    scope.emplace(first);
  }
  const Engine engine({.device = scope ? Device::cuda(1) : Device::cuda()});
  const KernelOptions options{.fill_device = true, .cluster_blocks = manner == "clusters" ? 8 : 1};
  return engine.prepare(Kernel({.body = ";"}), {}, options).launched_blocks;
}

}  // namespace warpfold::test
