#include "runtime/cache/loaded_kernels.h"

#include <mutex>
#include <unordered_map>

#include "runtime/digest.h"

namespace warpfold::runtime {

// Kernels are never unloaded, so all engines share them: a host that makes many engines then leaks
// nothing. The table is never destroyed either, for engines that are used while the process exits.
LoadedKernel load_kernel(Backend& backend, const Queue& queue, const Entry& entry) {
  struct Loaded {
    std::mutex mutex;
    std::unordered_map<std::string, LoadedKernel> by_content;
  };
  static auto* const loaded = new Loaded;
  // With the binary's digest, so that one which the driver refused does not hide its replacement.
  const std::string name = entry.key + digest_of(entry.binary.code);
  std::unique_lock lock(loaded->mutex);
  LoadedKernel& kernel = loaded->by_content[name];
  if (kernel == nullptr) kernel = backend.load(entry.binary.code, entry.symbol);
  lock.unlock();
  backend.prepare(queue, kernel, ScratchKind::kLookBack, 0);
  return kernel;
}

}  // namespace warpfold::runtime
