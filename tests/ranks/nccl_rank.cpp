// One rank over NCCL, which is all that one GPU can hold. With no GPU it ends with 77, for skipped.
#include <warpfold/nccl.h>

#include <iostream>

#include "tests/support/shard_checks.h"

int main() try {
  using namespace warpfold;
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
  std::cout << "one NCCL rank agrees on " << engine.device_name() << '\n';
  ncclCommDestroy(comm);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
