// What an engine keeps for one CUDA context.
#pragma once

#include <array>
#include <mutex>
#include <unordered_map>

#include "runtime/backend.h"
#include "runtime/cuda/context_faults.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/scratch.h"

namespace warpfold::runtime {

// Safe to use from many threads. The context must be current in each call that takes a kernel.
class Context {
 public:
  Context(CUcontext handle, unsigned long long id, Gpu gpu, ScratchAccount& account);

  [[nodiscard]] CUcontext handle() const { return handle_; }
  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  ScratchPool& scratch(ScratchKind kind) { return scratch_[static_cast<std::size_t>(kind)]; }

  // If memory runs out, it frees the scratch that nobody is using and calls `allocate` again.
  template <class Allocate>
  auto making_room(Allocate allocate) {
    try {
      return allocate();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kOutOfMemory) throw;
    }
    for (ScratchPool& pool : scratch_) pool.free_unused();
    return allocate();
  }

  std::shared_ptr<void> stream_scratch(ScratchKind kind, CUstream stream, std::size_t bytes) {
    return making_room([&] { return scratch(kind).for_stream(stream, bytes); });
  }

  // Loads the kernel into this context the first time.
  CUfunction function(LoadedKernel kernel);

  Residency residency(LoadedKernel kernel, const BlockNeeds& needs);

  ContextFaults& faults() { return faults_; }

 private:
  std::uint32_t allow_most_shared(CUfunction function);

  CUcontext handle_;
  Gpu gpu_;
  std::uint32_t multiprocessors_;
  std::array<ScratchPool, kScratchKinds> scratch_;
  ContextFaults& faults_;
  std::mutex mutex_;
  std::unordered_map<LoadedKernel, CUfunction> functions_;
  std::unordered_map<CUfunction, std::uint32_t> max_shared_bytes_;
};

}  // namespace warpfold::runtime
