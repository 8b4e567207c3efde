// warpfold cache.
#include <fmt/core.h>

#include <cstdio>

#include "engine/cli/commands.h"
#include "runtime/cache/disk_cache.h"

namespace warpfold::cli {
namespace {

using runtime::DiskCache;

DiskCache default_cache() { return DiskCache(runtime::default_cache_directory()); }

std::string describe(const DiskCache::File& file) {
  switch (file.state) {
    case DiskCache::File::State::kValid: return file.entry.description;
    case DiskCache::File::State::kNewerFormat: return "(written by a newer Warpfold)";
    case DiskCache::File::State::kUnreadable: return "(cannot be read)";
    default: return "(damaged; it is rebuilt when next needed)";
  }
}

}  // namespace

void print_cache_path() { fmt::print("{}\n", default_cache().directory().string()); }

void list_cache() {
  const DiskCache cache = default_cache();
  const std::vector<DiskCache::File> files = cache.list();
  if (files.empty()) return fmt::print(stderr, "no kernels in {}\n", cache.directory().string());
  constexpr std::string_view kRow = "{:<12.12}  {:<10}  {:>8}  {}\n";
  fmt::print(kRow, "KEY", "TARGET", "BYTES", "KERNEL");
  for (const DiskCache::File& file : files) {
    fmt::print(kRow, file.path.stem().string(), file.entry.target.empty() ? "-" : file.entry.target,
               file.bytes, describe(file));
  }
}

void clear_cache() {
  const DiskCache cache = default_cache();
  const std::size_t removed = cache.clear();
  fmt::print("removed {} kernel{} from {}\n", removed, removed == 1 ? "" : "s",
             cache.directory().string());
}

}  // namespace warpfold::cli
