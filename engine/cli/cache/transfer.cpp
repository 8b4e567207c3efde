// warpfold cache export and import.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "engine/cli/cache/commands.h"
#include "engine/cli/output.h"
#include "engine/cli/output_file.h"
#include "runtime/cache/bundle.h"
#include "runtime/fail.h"
#include "runtime/units.h"

namespace warpfold::cli {
namespace {

namespace fs = std::filesystem;
using runtime::Bundle;
using runtime::fail;
using runtime::size_text;

std::string summary(const runtime::Amount& amount, const std::set<std::string>& targets) {
  return fmt::format("{} ({}{}{})", kernels_text(amount.entries), fmt::join(targets, ", "),
                     targets.empty() ? "" : "; ", size_text(amount.bytes));
}

bool is_missing(const runtime::DiskCache& cache, const std::string& key) {
  const std::optional<runtime::Inspection> present = cache.inspect(key);
  return !present || (present->state != runtime::EntryState::kValid &&
                      present->state != runtime::EntryState::kNewerFormat);
}

// Every file is written before any takes its name, so a full disk adds nothing.
void add_entries(const CacheContext& context, const Bundle& bundle,
                 const std::vector<const Bundle::Item*>& missing) {
  const runtime::DiskCache& cache = context.cache;
  std::vector<std::unique_ptr<runtime::PendingFile>> staged;
  staged.reserve(missing.size());
  for (const Bundle::Item* item : missing) {
    staged.push_back(cache.stage(item->key, bundle.read(*item).bytes));
  }
  for (const auto& file : staged) file->commit();
  for (const Bundle::Item& item : bundle.items()) cache.mark_used(item.key);

  std::vector<runtime::StoredFile> files = cache.survey();
  for (runtime::StoredFile& file : files) {
    if (std::ranges::binary_search(bundle.items(), file.key, {}, &Bundle::Item::key)) {
      file.last_use = runtime::FileTime::max();
    }
  }
  for (const auto& file :
       runtime::plan_prune(cache, std::move(files), context.settings.cap).remove) {
    cache.remove(file.key);
  }
}

}  // namespace

void export_bundle(const CacheContext& context, const fs::path& path, const Filter& filter) {
  const fs::path destination = replaceable_file(path);
  std::vector<runtime::StoredFile> files;
  std::set<std::string> targets;
  std::uint64_t host_code = 0;
  std::uint64_t skipped = 0;
  for (const Listed& item : catalogue(context.cache, filter)) {
    if (item.can_travel) {
      files.push_back(item.file);
      targets.insert(item.found.entry.recipe.target);
    } else if (item.is_valid()) {
      ++host_code;
    } else {
      ++skipped;
      warn(fmt::format("entry {} {}, and is left out", item.file.key, item.found.problem));
    }
  }
  if (files.empty()) {
    fail(ErrorCode::kIo, "{} has no kernel for a GPU to export{}; see `warpfold cache warm`",
         context.cache.directory().string(),
         host_code != 0 ? " (the emulator's never travel in a bundle)" : "");
  }
  runtime::write_bundle(destination, context.cache, files);

  const runtime::Amount amount = runtime::amount_of(files);
  if (context.json) {
    return print_json({{"bundle", path.string()},
                       {"entries", amount.entries},
                       {"bytes", amount.bytes},
                       {"arch", targets},
                       {"left_out", host_code + skipped}});
  }
  fmt::print("exported {} to {}{}\n", summary(amount, targets), path.string(),
             host_code != 0 ? fmt::format(", but not the emulator's {}", host_code) : "");
}

void import_bundle(const CacheContext& context, const fs::path& path, bool dry_run) {
  const Bundle bundle(path);
  const runtime::Amount amount = bundle.amount();
  if (const runtime::Amount& cap = context.settings.cap; amount.exceeds(cap)) {
    fail(ErrorCode::kIo,
         "the bundle {} is refused: {} entries in {} are too large for a cache of at most {} in "
         "{}; raise WARPFOLD_CACHE_MAX_SIZE or WARPFOLD_CACHE_MAX_ENTRIES, or name it in "
         "WARPFOLD_CACHE_LAYERS",
         path.string(), amount.entries, size_text(amount.bytes), cap.entries, size_text(cap.bytes));
  }
  // All of it is checked before the cache is touched.
  std::set<std::string> targets;
  std::uint64_t other_release = 0;
  std::vector<const Bundle::Item*> missing;
  for (const Bundle::Item& item : bundle.items()) {
    const runtime::Entry entry = bundle.read(item).entry;
    targets.insert(entry.recipe.target);
    other_release += entry.templates != runtime::embedded_templates_digest() ? 1 : 0;
    if (is_missing(context.cache, item.key)) missing.push_back(&item);
  }
  if (!dry_run) add_entries(context, bundle, missing);

  if (other_release != 0) {
    warn(
        fmt::format("another release of Warpfold built {} of these, and only that release runs "
                    "them; for this one, warm the cache and export it again",
                    other_release));
  }
  if (context.json) {
    return print_json({{"bundle", path.string()},
                       {"directory", context.cache.directory().string()},
                       {"dry_run", dry_run},
                       {"entries", amount.entries},
                       {"bytes", amount.bytes},
                       {"arch", targets},
                       {"added", missing.size()},
                       {"other_release", other_release}});
  }
  fmt::print("{} {} into {}, {} of them new\n", dry_run ? "would import" : "imported",
             summary(amount, targets), context.cache.directory().string(), missing.size());
}

}  // namespace warpfold::cli
