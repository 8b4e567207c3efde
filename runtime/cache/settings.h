// An engine's CacheOptions, with what they leave open taken from the environment.
#pragma once

#include <warpfold/cache.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/cache/pruning.h"

namespace warpfold::runtime {

inline constexpr Amount kDefaultCap{std::uint64_t{1} << 30, 20'000};

// Throws kIo if the environment names none.
std::filesystem::path default_cache_directory();

// Paths are absolute, so that the cache stays put when the host changes its working directory.
struct CacheSettings {
  std::optional<std::filesystem::path> directory;
  std::string why_no_directory;  // if one was wanted
  Amount cap = kDefaultCap;
  std::vector<std::filesystem::path> layers;
  bool may_compile = true;
  std::optional<std::filesystem::path> manifest;
  std::chrono::milliseconds max_wait{};
  std::vector<std::string> bad_variables;  // what is wrong with each
};

// It touches no file. A cap that cannot be read is no cap, so that a slip of the pen evicts
// nothing.
CacheSettings resolve_settings(const CacheOptions& options);

}  // namespace warpfold::runtime
