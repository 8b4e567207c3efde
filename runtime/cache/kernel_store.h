// From source to a binary, by way of the cache's directory, its read-only layers or the compiler.
#pragma once

#include <warpfold/log.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/cache/lookup.h"
#include "runtime/cache/settings.h"

namespace warpfold::runtime {

// Safe to use from many threads, and different kernels compile in parallel. A fault of the cache
// never fails a call: each kind gives one warning.
class KernelStore {
 public:
  // It touches no file before the first fetch.
  KernelStore(CacheSettings settings, Logger logger);

  // Calls `use` until it has taken an entry. Throws kNotCached, kNoCompiler or kCompileFailed.
  void fetch(const Compiler& compiler, const Stub& source, int architecture, const UseEntry& use);

  [[nodiscard]] const CacheSettings& settings() const { return settings_; }
  void log(LogLevel level, const std::string& message) const;

  [[nodiscard]] std::uint64_t disk_hits() const { return disk_hits_; }
  [[nodiscard]] std::uint64_t misses() const { return misses_; }
  [[nodiscard]] std::uint64_t compiles() const { return compiles_; }
  [[nodiscard]] std::uint64_t bad_entries() const { return faults_; }
  [[nodiscard]] std::uint64_t failed_stores() const { return failed_stores_; }
  [[nodiscard]] double compile_seconds() const { return compile_seconds_; }

 private:
  class Fetch;

  void open_layers();
  std::uint64_t store(const Entry& entry);
  void keep_within_cap(const std::string& key, std::uint64_t bytes);

  CacheSettings settings_;
  Logger logger_;
  std::optional<DiskCache> own_;
  std::optional<CapKeeper> keeper_;
  std::once_flag opened_;
  std::vector<std::unique_ptr<Layer>> layers_;
  std::vector<std::string> bad_layers_;  // why each is skipped
  std::atomic<std::uint64_t> failed_stores_ = 0;
  std::atomic<std::uint64_t> faults_ = 0;
  std::atomic<bool> warned_of_prune_ = false;
  std::atomic<std::uint64_t> disk_hits_ = 0;
  std::atomic<std::uint64_t> misses_ = 0;
  std::atomic<std::uint64_t> compiles_ = 0;
  std::atomic<double> compile_seconds_ = 0;
};

}  // namespace warpfold::runtime
