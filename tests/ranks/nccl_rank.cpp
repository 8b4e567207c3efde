// One rank over NCCL, which is all that one GPU can hold. With no GPU it ends with 77, for skipped.
#include <warpfold/nccl.h>

#include <iostream>

#include "tests/support/buffers.h"
#include "tests/support/shard_checks.h"

namespace {

using namespace warpfold;

void run_the_guides_snippet(const Engine& engine, ncclComm_t comm) {
  namespace wf = warpfold;
  Buffer twos = test::to_device(std::vector<float>(3, 2), engine);
  Buffer states = engine.allocate(twos.size_bytes());
  const View a{twos.data(), f32, {1, 3}};
  const View b = a;
  const View h{states.data(), f32, {1, 3}};
  Stream stream = nullptr;
#include "snippets/sharding-1.inc"
  if (test::to_host<float>(states) != std::vector<float>{2, 6, 14}) {
    throw std::runtime_error("the snippet of docs/sharding.md gave other states");
  }
}

}  // namespace

int main() try {
  if (const auto why = why_unusable(Device::cuda())) {
    std::cout << *why << '\n';
    return 77;
  }
  ncclComm_t comm = nullptr;
  const int gpu = 0;
  if (const ncclResult_t result = ncclCommInitAll(&comm, 1, &gpu); result != ncclSuccess) {
    throw std::runtime_error(ncclGetErrorString(result));
  }
  const Engine engine({.device = Device::cuda(gpu)});
  test::check_sharded_calls(engine, over_nccl(comm), 10);
  run_the_guides_snippet(engine, comm);
  std::cout << "one NCCL rank agrees on " << engine.device_name() << '\n';
  ncclCommDestroy(comm);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
