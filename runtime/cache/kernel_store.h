// From source to a loaded kernel, by way of the disk cache or the compiler.
#pragma once

#include <warpfold/log.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "runtime/backend.h"
#include "runtime/cache/disk_cache.h"

namespace warpfold::runtime {

// Safe to use from many threads, and different kernels compile in parallel. A fault of the cache
// never fails a call.
class KernelStore {
 public:
  // No directory means no disk cache, and an empty one means the default.
  KernelStore(Backend& backend, const std::optional<std::filesystem::path>& directory,
              Logger logger);

  Kernel obtain(const KernelSource& source, int architecture);

  [[nodiscard]] std::uint64_t compiles() const { return compiles_; }
  [[nodiscard]] std::uint64_t disk_hits() const { return disk_hits_; }
  [[nodiscard]] double compile_seconds() const { return compile_seconds_; }

 private:
  Kernel load(const Entry& entry);
  void store(const Entry& entry);
  void log(LogLevel level, const std::string& message) const;

  Backend& backend_;
  Logger logger_;
  std::optional<DiskCache> disk_;
  std::string missing_directory_;  // why there is no disk cache, if one was wanted
  std::atomic<bool> warned_ = false;
  std::atomic<std::uint64_t> compiles_ = 0;
  std::atomic<std::uint64_t> disk_hits_ = 0;
  std::atomic<double> compile_seconds_ = 0;
};

}  // namespace warpfold::runtime
