// A directory of entries, one file each, that many processes may use at once.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runtime/cache/layer.h"
#include "runtime/files.h"

namespace warpfold::runtime {

using FileTime = std::chrono::system_clock::time_point;

// A file that is named as an entry is.
struct StoredFile {
  std::string key;
  std::uint64_t bytes = 0;
  FileTime last_use;
};

class DiskCache final : public Layer {
 public:
  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;
  [[nodiscard]] std::filesystem::path lock_path_of(const std::string& key) const;

  [[nodiscard]] const std::filesystem::path& path() const override { return directory_; }
  [[nodiscard]] std::optional<Inspection> look_up(const std::string& key) const override {
    return inspect(key, true);
  }
  [[nodiscard]] std::vector<std::string> keys(std::string_view family = {}) const override;

  // These throw nothing.

  // Reads and checks the whole file. Nothing if it is gone.
  [[nodiscard]] std::optional<Inspection> inspect(const std::string& key,
                                                  bool is_for_use = false) const;

  // Mostly from the file's first bytes. A damaged one is ours, and one that cannot be read unknown.
  enum class Format { kOurs, kNewer, kUnknown };
  [[nodiscard]] Format format_of(const std::string& key) const;

  void mark_used(const std::string& key) const;

  // The rest throw kIo.

  // Unless this user may list the directory.
  void check_readable() const;

  // In order of key. It opens none of them.
  [[nodiscard]] std::vector<StoredFile> survey() const;

  // Temporary files last written before `time`, and lock files that nobody holds, are what killed
  // processes left.
  void remove_leftovers(FileTime time) const;

  // Writes the entry's bytes for a later commit, and makes the directory if it is missing.
  [[nodiscard]] std::unique_ptr<PendingFile> stage(const std::string& key, std::string_view bytes,
                                                   bool is_host_code = false) const;

  // Returns the file's size, or 0 if a newer format's entry has the name and is left there.
  std::uint64_t store(const Entry& entry, std::uint64_t most_bytes = kMaxEntryBytes) const;

  // One that is gone already is no fault.
  void remove(const std::string& key) const;

 private:
  [[nodiscard]] bool is_private() const;

  std::filesystem::path directory_;
};

}  // namespace warpfold::runtime
