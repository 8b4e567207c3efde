// Many GPU entries in one file. docs/cache-formats.md specifies the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "runtime/cache/disk_cache.h"
#include "runtime/cache/pruning.h"

namespace warpfold::runtime {

inline constexpr std::string_view kBundleMagic = "WFBUNDLE";
inline constexpr std::uint32_t kBundleVersion = 1;
inline constexpr Amount kBundleLimits{std::uint64_t{16} << 30, 200'000};

// It stays open, and an entry is read when it is asked for. Failures are kIo, with the reason.
class Bundle final : public Layer {
 public:
  struct Item {
    std::string key;
    std::uint64_t offset;
    std::uint32_t bytes;
  };

  // Checks the header, the index and the file's size.
  explicit Bundle(const std::filesystem::path& path);

  // In order of key.
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }
  [[nodiscard]] Amount amount() const;

  struct Contents {
    std::string bytes;
    Entry entry;
  };

  // Throws unless it is a valid entry for a GPU.
  [[nodiscard]] Contents read(const Item& item) const;

  [[nodiscard]] const std::filesystem::path& path() const override { return path_; }
  [[nodiscard]] std::optional<Inspection> look_up(const std::string& key) const override;
  [[nodiscard]] std::vector<std::string> keys(std::string_view family = {}) const override;

 private:
  [[noreturn]] void refuse(const std::string& reason) const;
  void read_index(std::string_view index, std::uint64_t offset);

  std::filesystem::path path_;
  InputFile file_;
  std::vector<Item> items_;
};

// Whether a bundle may hold it: its target is a GPU, and its binary is not the host's code.
bool can_travel(const Entry& entry);

// `files` are entries of `cache` that can travel, in order of key. The same entries give the same
// bytes. The file is replaced whole, or left as it was.
void write_bundle(const std::filesystem::path& path, const DiskCache& cache,
                  const std::vector<StoredFile>& files);

}  // namespace warpfold::runtime
