// A directory of entries, one file each, that many processes may use at once without locks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/cache/entry.h"

namespace warpfold::runtime {

// Throws kIo if the environment names none.
std::filesystem::path default_cache_directory();

class DiskCache {
 public:
  struct File {
    enum class State { kValid, kDamaged, kUnreadable, kNewerFormat };

    std::filesystem::path path;
    std::uint64_t bytes = 0;
    State state = State::kDamaged;
    bool is_private = false;
    Entry entry;  // if valid
  };

  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

  // Any fault is a miss.
  [[nodiscard]] std::optional<Entry> find(const std::string& key) const;

  // The rest throw kIo.

  // Makes the directory, private to this user, if it is missing.
  void create() const;
  void store(const Entry& entry) const;

  // Every file that is named as an entry is, in order of key, without sources and binaries.
  [[nodiscard]] std::vector<File> list() const;

  // Removes entries and leftover temporary files, but no newer format's entry and no stranger's
  // file. Returns the number of entries removed.
  [[nodiscard]] std::size_t clear() const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path directory_;
};

}  // namespace warpfold::runtime
