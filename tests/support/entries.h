// Entries that no compiler made, for the tests of files, and a cache to put them in.
#pragma once

#include <set>

#include "runtime/cache/disk_cache.h"
#include "tests/support/compilers.h"

namespace warpfold::test {

// Its binary follows from its number, so that a reader can check it.
inline runtime::Entry sample_entry(int number, std::size_t bytes = 100,
                                   const std::string& target = "compute_90") {
  runtime::Entry entry =
      runtime::entry_for(tiny_kernel(number), {"NVRTC 13.0", target, {"-a", "-b"}, "abc"}, 90);
  entry.binary = {std::string(bytes, static_cast<char>('a' + number % 26))};
  return entry;
}

// The start of an entry in format 2.
inline std::string newer_entry() {
  return std::string("WARPFOLD\2\0\0\0", 12) + std::string(99, '?');
}

inline std::set<std::string> names_in(const std::filesystem::path& directory) {
  std::set<std::string> names;
  std::error_code missing;
  for (const auto& item : std::filesystem::directory_iterator(directory, missing)) {
    names.insert(item.path().filename());
  }
  return names;
}

inline void set_age(const std::filesystem::path& path, std::chrono::seconds age) {
  std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now() - age);
}

struct TemporaryCache {
  runtime::TemporaryDirectory parent;
  runtime::DiskCache cache{parent.path() / "not yet" / "made"};

  [[nodiscard]] std::set<std::string> names() const { return names_in(cache.directory()); }

  [[nodiscard]] std::size_t count(runtime::EntryState state) const {
    std::size_t total = 0;
    for (const runtime::StoredFile& file : cache.survey()) {
      const auto found = cache.inspect(file.key);
      total += found && found->state == state ? 1 : 0;
    }
    return total;
  }
};

}  // namespace warpfold::test
