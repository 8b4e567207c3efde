// warpfold cache verify, prune and clear.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "engine/cli/cache/commands.h"
#include "engine/cli/output.h"
#include "runtime/units.h"

namespace warpfold::cli {
namespace {

using runtime::EntryState;
using std::chrono::system_clock;

// One that must stay is no reason to keep the others.
bool remove_or_warn(const runtime::DiskCache& cache, const std::string& key) {
  try {
    cache.remove(key);
    return true;
  } catch (const Error& error) {
    warn(error.what());
    return false;
  }
}

bool carry_out(const CacheContext& context, runtime::PrunePlan plan, bool dry_run) {
  runtime::Amount removed;
  std::vector<std::string> keys;
  for (const runtime::StoredFile& file : plan.remove) {
    const bool goes = dry_run || remove_or_warn(context.cache, file.key);
    (goes ? removed : plan.kept).add(file.bytes);
    if (goes) keys.push_back(file.key);
  }
  if (context.json) {
    print_json({{"directory", context.cache.directory().string()},
                {"dry_run", dry_run},
                {"removed", removed.entries},
                {"removed_bytes", removed.bytes},
                {"kept", plan.kept.entries},
                {"kept_bytes", plan.kept.bytes},
                {"removed_keys", keys}});
  } else {
    for (std::size_t i = 0; dry_run && i < keys.size(); ++i) fmt::print("{}\n", keys[i]);
    fmt::print("{} {} from {}, freeing {}; that leaves {} in {}\n",
               dry_run ? "would remove" : "removed", kernels_text(removed.entries),
               context.cache.directory().string(), runtime::size_text(removed.bytes),
               kernels_text(plan.kept.entries), runtime::size_text(plan.kept.bytes));
  }
  return removed.entries == plan.remove.size();
}

}  // namespace

bool verify_cache(const CacheContext& context, bool repair) {
  std::uint64_t valid = 0;
  std::uint64_t newer = 0;
  std::uint64_t removed = 0;
  Json problems = Json::array();
  for (const Listed& item : catalogue(context.cache)) {
    const EntryState state = item.found.state;
    if (state == EntryState::kValid || state == EntryState::kNewerFormat) {
      ++(state == EntryState::kValid ? valid : newer);
      continue;
    }
    // One that cannot be read may be sound, and someone else's.
    const bool is_removed =
        repair && state == EntryState::kDamaged && remove_or_warn(context.cache, item.file.key);
    removed += is_removed ? 1 : 0;
    const std::string path = context.cache.path_of(item.file.key);
    problems.push_back({{"key", item.file.key},
                        {"path", path},
                        {"state", name_of(state)},
                        {"problem", item.found.problem},
                        {"repaired", is_removed}});
    if (context.json) continue;
    fmt::print("{}: {} {}{}\n", name_of(state), path, item.found.problem,
               is_removed ? "; removed" : "");
  }
  if (repair) context.cache.remove_leftovers(system_clock::now() - runtime::kLeftoverAge);

  if (context.json) {
    print_json({{"directory", context.cache.directory().string()},
                {"valid", valid},
                {"newer_format", newer},
                {"problems", problems}});
  } else {
    fmt::print("{} valid, {} bad{}{}\n", valid, problems.size(),
               newer != 0 ? fmt::format(", {} in a newer format and not checked", newer) : "",
               problems.empty() ? ""
               : repair         ? fmt::format("; {} removed, to be rebuilt when needed", removed)
                                : "; --repair removes what is damaged");
  }
  return removed == problems.size();
}

bool prune_cache(const CacheContext& context, const PruneRequest& request) {
  const bool has_rule = request.max_bytes || request.max_entries || request.older_than;
  const runtime::Amount given{request.max_bytes.value_or(runtime::kUnlimited),
                              request.max_entries.value_or(runtime::kUnlimited)};
  const auto now = system_clock::now();
  if (!request.dry_run) context.cache.remove_leftovers(now - runtime::kLeftoverAge);
  return carry_out(
      context,
      runtime::plan_prune(
          context.cache, context.cache.survey(), has_rule ? given : context.settings.cap,
          request.older_than ? now - *request.older_than : runtime::FileTime::min()),
      request.dry_run);
}

bool clear_cache(const CacheContext& context, const Filter& filter, bool dry_run) {
  runtime::PrunePlan plan = runtime::plan_prune(context.cache, context.cache.survey(), {});
  if (filter != Filter{}) {
    const std::vector<Listed> chosen = catalogue(context.cache, filter);
    const auto key_of = [](const Listed& item) -> const std::string& { return item.file.key; };
    std::erase_if(plan.remove, [&](const runtime::StoredFile& file) {
      const bool stays = !std::ranges::binary_search(chosen, file.key, {}, key_of);
      if (stays) plan.kept.add(file.bytes);
      return stays;
    });
  } else if (!dry_run) {
    context.cache.remove_leftovers(runtime::FileTime::max());
  }
  return carry_out(context, std::move(plan), dry_run);
}

}  // namespace warpfold::cli
