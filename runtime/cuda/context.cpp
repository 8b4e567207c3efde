#include "runtime/cuda/context.h"

#include "runtime/cuda/launch_config.h"
#include "runtime/cuda/memory.h"

namespace warpfold::runtime {
namespace {

std::uint32_t most_clusters(CUfunction function, const BlockNeeds& needs) {
  const LaunchConfig one_cluster({.blocks = {needs.cluster_blocks},
                                  .threads = needs.threads,
                                  .shared_bytes = needs.shared_bytes,
                                  .cluster_blocks = needs.cluster_blocks},
                                 nullptr, false);
  int count = 0;
  driver().check(driver().cluster_occupancy(&count, function, one_cluster.get()),
                 "find how many of the kernel's clusters fit");
  return static_cast<std::uint32_t>(count);
}

}  // namespace

Context::Context(CUcontext handle, unsigned long long id, Gpu gpu, ScratchAccount& account)
    : handle_(handle),
      gpu_(std::move(gpu)),
      multiprocessors_(multiprocessors_of(handle, gpu_)),
      scratch_{ScratchPool(id, account), ScratchPool(id, account), ScratchPool(id, account)},
      faults_(ContextFaults::of(id)) {}

CUfunction Context::function(LoadedKernel kernel) {
  std::unique_lock lock(mutex_);
  if (const auto found = functions_.find(kernel); found != functions_.end()) return found->second;
  lock.unlock();  // a first load may wait for the device
  const RelaxedCaptureScope relaxed;
  CUfunction loaded = nullptr;
  driver().check(driver().kernel_function(&loaded, static_cast<CUkernel>(kernel)),
                 "load the kernel onto the GPU");
  lock.lock();
  return functions_[kernel] = loaded;
}

// The limit is raised once and to its most, so that launches of different sizes cannot race for it.
std::uint32_t Context::allow_most_shared(CUfunction function) {
  std::unique_lock lock(mutex_);
  const auto found = max_shared_bytes_.find(function);
  if (found != max_shared_bytes_.end()) return found->second;
  lock.unlock();
  const Driver& cuda = driver();
  const RelaxedCaptureScope relaxed;
  int fixed = 0;
  cuda.check(cuda.function_attribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function),
             "query the kernel");
  const int most = static_cast<int>(gpu_.shared_bytes_per_block) - fixed;
  cuda.check(
      cuda.set_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most),
      "give the kernel shared memory");
  lock.lock();
  return max_shared_bytes_[function] = most;
}

Residency Context::residency(LoadedKernel kernel, const BlockNeeds& needs) {
  CUfunction loaded = function(kernel);
  Residency found{.multiprocessors = multiprocessors_,
                  .max_shared_bytes = allow_most_shared(loaded)};
  if (needs.shared_bytes > found.max_shared_bytes) return found;
  int fitting = 0;
  driver().check(
      driver().occupancy(&fitting, loaded, static_cast<int>(device::volume(needs.threads)),
                         needs.shared_bytes),
      "find the kernel's occupancy");
  found.blocks_per_multiprocessor = static_cast<std::uint32_t>(fitting);
  if (gpu_.launches_cooperatively) found.cooperative_blocks = multiprocessors_ * fitting;
  if (needs.cluster_blocks != 1 && fitting != 0) found.most_clusters = most_clusters(loaded, needs);
  return found;
}

}  // namespace warpfold::runtime
