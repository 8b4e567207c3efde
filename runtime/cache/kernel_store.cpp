#include "runtime/cache/kernel_store.h"

#include <chrono>
#include <mutex>
#include <unordered_map>

#include "runtime/fail.h"

namespace warpfold::runtime {

KernelStore::KernelStore(Backend& backend, const std::optional<std::filesystem::path>& directory,
                         Logger logger)
    : backend_(backend), logger_(std::move(logger)) {
  if (!directory) return;
  try {
    // Absolute, so that the cache stays put when the host changes its working directory.
    disk_.emplace(
        std::filesystem::absolute(directory->empty() ? default_cache_directory() : *directory));
  } catch (const std::runtime_error& error) {
    missing_directory_ = error.what();
  }
}

Kernel KernelStore::obtain(const KernelSource& source, int architecture) {
  static const auto* const headers = new std::string(digest_of_headers(embedded_headers()));
  const Compiler& compiler = backend_.compiler();
  const Recipe recipe = compiler.recipe(architecture, source.effort);
  Entry entry = describe_entry(source, recipe, *headers);

  if (const std::optional<Entry> cached = disk_ ? disk_->find(entry.key) : std::nullopt) {
    ++disk_hits_;
    log(LogLevel::kInfo,
        fmt::format("disk cache hit: {} for {}", source.description, recipe.target));
    return load(*cached);
  }

  const auto start = std::chrono::steady_clock::now();
  entry.binary = compiler.compile(source, recipe);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  ++compiles_;
  compile_seconds_ += taken.count();
  log(LogLevel::kInfo, fmt::format("compiled {} for {} in {:.0f} ms", source.description,
                                   recipe.target, 1000 * taken.count()));
  store(entry);
  return load(entry);
}

// Kernels are never unloaded, so all engines share them: a host that makes many engines then leaks
// nothing. The table is never destroyed either, for engines that are used while the process exits.
Kernel KernelStore::load(const Entry& entry) {
  struct Loaded {
    std::mutex mutex;
    std::unordered_map<std::string, Kernel> by_key;
  };
  static auto* const loaded = new Loaded;
  const std::lock_guard lock(loaded->mutex);
  Kernel& kernel = loaded->by_key[entry.key];
  if (kernel == nullptr) kernel = backend_.load(entry.binary, entry.symbol);
  return kernel;
}

void KernelStore::store(const Entry& entry) {
  std::string problem = missing_directory_;
  try {
    if (disk_) disk_->store(entry);
  } catch (const Error& error) {
    problem = error.what();
  }
  if (!problem.empty() && !warned_.exchange(true)) {
    log(LogLevel::kWarning, problem + "; kernels are cached in memory only");
  }
}

void KernelStore::log(LogLevel level, const std::string& message) const {
  try {
    if (logger_) logger_(level, message);
  } catch (...) {
    return;  // a message that cannot be delivered is no reason to fail the call
  }
}

}  // namespace warpfold::runtime
