// Keeps a cache within bounds, least recently used first. Entries in a newer format, and those that
// cannot be read and so may be, neither count nor go.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/cache/disk_cache.h"

namespace warpfold::runtime {

struct Amount {
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;

  void add(std::uint64_t entry_bytes) {
    bytes += entry_bytes;
    ++entries;
  }
  [[nodiscard]] bool exceeds(const Amount& cap) const {
    return bytes > cap.bytes || entries > cap.entries;
  }
};

Amount amount_of(const std::vector<StoredFile>& files);

// No write takes this long, so an older temporary file has lost its writer.
inline constexpr std::chrono::minutes kLeftoverAge{10};

struct PrunePlan {
  std::vector<StoredFile> remove;  // least recently used first
  Amount kept;
};

// What must go for the rest of `files` to fit `cap`, and to have been used since `used_since`.
PrunePlan plan_prune(const DiskCache& cache, std::vector<StoredFile> files, const Amount& cap,
                     FileTime used_since = FileTime::min());

// Prunes as a process adds entries, without a survey of the directory for each. What other
// processes add is seen at the next survey. Safe to use from many threads.
class CapKeeper {
 public:
  CapKeeper(const DiskCache& cache, const Amount& cap) : cache_(cache), cap_(cap) {}

  // The entry `key` has been stored, and is spared. Throws kIo.
  void after_store(const std::string& key, std::uint64_t bytes);

 private:
  [[nodiscard]] bool is_survey_due() const;
  [[nodiscard]] Amount prune(const std::string& key,
                             std::uint64_t bytes) const;  // gives what is left

  const DiskCache& cache_;
  Amount cap_;
  std::mutex mutex_;
  bool is_surveying_ = false;
  std::optional<std::chrono::steady_clock::time_point> last_survey_;
  Amount surveyed_;
  Amount added_;  // since then
};

}  // namespace warpfold::runtime
