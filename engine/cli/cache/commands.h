// The subcommands of `warpfold cache`, once their flags are parsed. They throw on failure, and
// those that give a bool have reported theirs if it is false.
#pragma once

#include <warpfold/log.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/cli/cache/catalogue.h"
#include "engine/cli/cache/coverage.h"
#include "runtime/cache/settings.h"

namespace warpfold::cli {

// What every subcommand is given.
struct CacheContext {
  runtime::CacheSettings settings;
  runtime::DiskCache cache;
  bool json = false;
  std::optional<LogLevel> log_level = {};
};

void print_cache_path(const CacheContext& context);
void print_cache_stats(const CacheContext& context);

enum class SortKey { kKernel, kKey, kOperator, kType, kArchitecture, kSize, kRegisters, kLastUse };

struct ListRequest {
  std::optional<std::string> bundle;  // in place of the directory
  Filter filter;
  SortKey sort = SortKey::kKernel;
  bool reverse = false;
};
void list_cache(const CacheContext& context, const ListRequest& request);

struct ShowRequest {
  std::string key_prefix;
  bool source = false;
  bool ptx = false;
  std::optional<std::string> cubin;
};
void show_entry(const CacheContext& context, const ShowRequest& request);

bool verify_cache(const CacheContext& context, bool repair);

struct PruneRequest {
  std::optional<std::uint64_t> max_bytes;
  std::optional<std::uint64_t> max_entries;
  std::optional<std::chrono::seconds> older_than;
  bool dry_run = false;
};
bool prune_cache(const CacheContext& context, const PruneRequest& request);
bool clear_cache(const CacheContext& context, const Filter& filter, bool dry_run);

void export_bundle(const CacheContext& context, const std::filesystem::path& path,
                   const Filter& filter);
void import_bundle(const CacheContext& context, const std::filesystem::path& path, bool dry_run);

struct WarmRequest {
  std::vector<std::string> manifests;
  Coverage coverage;                 // no operators if there are only manifests
  std::vector<std::string> targets;  // none is this machine's GPUs
  bool portable = false;
  std::optional<std::size_t> jobs;
  bool dry_run = false;
};
bool warm_cache(const CacheContext& context, const WarmRequest& request);

}  // namespace warpfold::cli
