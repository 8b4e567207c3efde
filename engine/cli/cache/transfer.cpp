// warpfold cache export and import.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "engine/cli/cache/commands.h"
#include "engine/cli/output.h"
#include "engine/cli/output_file.h"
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

// What must go to make room. The bundle's own entries are the newest, whatever their files say.
std::vector<runtime::StoredFile> victims_of(const CacheContext& context, const Bundle& bundle) {
  std::vector<runtime::StoredFile> others = context.cache.survey();
  std::erase_if(others, [&](const runtime::StoredFile& file) {
    return std::ranges::binary_search(bundle.items(), file.key, {}, &Bundle::Item::key);
  });
  const runtime::Amount& cap = context.settings.cap;
  const runtime::Amount taken = bundle.amount();
  return runtime::plan_prune(context.cache, std::move(others),
                             {cap.bytes - taken.bytes, cap.entries - taken.entries})
      .remove;
}

// Every file is written before any takes its name, so a full disk adds nothing.
void add_entries(const runtime::DiskCache& cache, const Bundle& bundle,
                 const std::vector<const Bundle::Item*>& missing) {
  std::vector<std::unique_ptr<runtime::PendingFile>> staged;
  staged.reserve(missing.size());
  for (const Bundle::Item* item : missing) {
    staged.push_back(cache.stage(item->key, bundle.read(*item).bytes));
  }
  for (const auto& file : staged) file->commit();
  for (const Bundle::Item& item : bundle.items()) cache.mark_used(item.key);
}

// The manifest of a bundle tends to have much the same name, and only a real run can make it again.
void check_replaceable(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(path, ignored)) return;
  const std::string start = runtime::InputFile(path).start(runtime::kBundleMagic.size());
  if (runtime::kBundleMagic.starts_with(start)) return;
  fail(ErrorCode::kIo, "{} exists and is not a bundle; remove it, or choose another name",
       path.string());
}

// A gap in a bundle shows only on a machine that cannot fill it.
void check_complete(const std::vector<Listed>& items, const Filter& filter,
                    const fs::path& directory) {
  std::set<std::string> present;
  for (const Listed& item : items) {
    const runtime::Labels& labels = item.found.entry.labels;
    present.insert({"--op " + labels.name, "--call " + labels.call,
                    "--arch " + item.found.entry.recipe.target});
    for (const std::string& type : labels.types) present.insert("--type " + type);
  }
  for (const auto& [flag, values] : {std::pair{"--op ", &filter.names},
                                     {"--call ", &filter.calls},
                                     {"--arch ", &filter.targets},
                                     {"--type ", &filter.types}}) {
    for (const std::string& value : *values) {
      if (present.contains(flag + value)) continue;
      fail(ErrorCode::kIo, "{} has no kernel to export for {}{}", directory.string(), flag, value);
    }
  }
}

}  // namespace

void export_bundle(const CacheContext& context, const fs::path& path, const Filter& filter) {
  const fs::path destination = replaceable_file(path);
  check_replaceable(destination);
  // A damaged entry has no labels, so it may be one that the filter asks for.
  std::vector<Listed> items = catalogue(context.cache);
  for (const Listed& item : items) {
    if (item.is_valid() || item.found.state == runtime::EntryState::kNewerFormat) continue;
    fail(ErrorCode::kIo,
         "entry {} {}; run `warpfold cache verify --repair`, and warm the cache again",
         item.file.key, item.found.problem);
  }
  std::erase_if(items, [&](const Listed& item) { return !passes(item, filter); });
  const std::size_t left_out = std::erase_if(items, [&](const Listed& item) {
    return !item.can_travel || item.is_other_release() != filter.other_releases;
  });
  const std::string note = left_out == 0
                               ? ""
                               : fmt::format("; left out {} of the emulator or of other releases",
                                             kernels_text(left_out));
  check_complete(items, filter, context.cache.directory());
  if (items.empty()) {
    fail(ErrorCode::kIo, "{} has no {}kernel for a GPU to export{}",
         context.cache.directory().string(), filter == Filter{} ? "" : "such ", note);
  }
  std::vector<runtime::StoredFile> files;
  std::set<std::string> targets;
  for (const Listed& item : items) {
    files.push_back(item.file);
    targets.insert(item.found.entry.recipe.target);
  }
  runtime::write_bundle(destination, context.cache, files);

  const runtime::Amount amount = runtime::amount_of(files);
  if (context.json) {
    return print_json({{"bundle", path.string()},
                       {"entries", amount.entries},
                       {"bytes", amount.bytes},
                       {"archs", targets},
                       {"left_out", left_out}});
  }
  fmt::print("exported {} to {}{}\n", summary(amount, targets), path.string(), note);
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
    other_release += entry.is_other_release() ? 1 : 0;
    if (is_missing(context.cache, item.key)) missing.push_back(&item);
  }
  const std::vector<runtime::StoredFile> victims = victims_of(context, bundle);
  if (!dry_run) {
    add_entries(context.cache, bundle, missing);
    for (const runtime::StoredFile& file : victims) context.cache.remove(file.key);
  }
  warn_of_evictions(victims.size());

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
                       {"archs", targets},
                       {"added", missing.size()},
                       {"evicted", victims.size()},
                       {"of_other_releases", other_release}});
  }
  fmt::print("{} {} into {}, {} of them new\n", dry_run ? "would import" : "imported",
             summary(amount, targets), context.cache.directory().string(), missing.size());
}

}  // namespace warpfold::cli
