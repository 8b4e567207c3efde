// Where an engine keeps and finds compiled kernels. docs/cache.md is the guide.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace warpfold {

// Set the fields by name, in order: later releases will add more. What is left unset comes from the
// environment as it is when the engine is made.
struct CacheOptions {
  // Whether there is a directory that compiled kernels are stored in. Layers are read either way.
  // WARPFOLD_CACHE_ON_DISK, else true.
  std::optional<bool> on_disk = {};
  // If empty: WARPFOLD_CACHE_DIR, else warpfold under XDG_CACHE_HOME or ~/.cache.
  std::filesystem::path directory = {};

  // The directory's caps: WARPFOLD_CACHE_MAX_SIZE, else 1 GiB, and WARPFOLD_CACHE_MAX_ENTRIES, else
  // 20,000. Past either, the least recently used entries are removed. With 0 nothing is stored.
  std::optional<std::uint64_t> max_bytes = {};
  std::optional<std::uint64_t> max_entries = {};

  // Cache directories and bundles that are searched after the directory, in order, and never
  // written: WARPFOLD_CACHE_LAYERS, with colons between them.
  std::optional<std::vector<std::filesystem::path>> layers = {};

  // A kernel that is not cached is an Error with kNotCached: WARPFOLD_NO_COMPILE.
  std::optional<bool> no_compile = {};

  // A file that gets a line for each call that needs a new kernel, for `warpfold cache warm`:
  // WARPFOLD_MANIFEST. An empty path is none.
  std::optional<std::filesystem::path> manifest = {};

  // How long to wait for another process that is compiling the same kernel, before doing so too:
  // WARPFOLD_CACHE_MAX_WAIT, else 10 s.
  std::optional<std::chrono::milliseconds> max_wait = {};
};

}  // namespace warpfold
