#include "engine/cli/cache/catalogue.h"

#include <algorithm>
#include <array>

#include "runtime/cache/bundle.h"

namespace warpfold::cli {
namespace {

bool admits(const std::vector<std::string>& wanted, const std::vector<std::string>& has) {
  return wanted.empty() || std::ranges::find_first_of(has, wanted) != has.end();
}

bool passes(const Listed& item, const Filter& filter, runtime::FileTime now) {
  const runtime::Entry& entry = item.found.entry;
  const auto age = now - item.file.last_use;
  return admits(filter.calls, {entry.labels.call}) && admits(filter.names, {entry.labels.name}) &&
         admits(filter.types, entry.labels.types) &&
         admits(filter.targets, {entry.recipe.target}) && item.file.bytes >= filter.min_bytes &&
         entry.binary.resources.value_or(runtime::Resources{}).registers >= filter.min_registers &&
         (!filter.older_than || age >= *filter.older_than) &&
         (!filter.newer_than || age < *filter.newer_than);
}

}  // namespace

bool Listed::is_other_release() const {
  return is_valid() && found.entry.templates != runtime::embedded_templates_digest();
}

std::vector<Listed> catalogue(const runtime::DiskCache& cache, const Filter& filter) {
  std::vector<Listed> items;
  for (const runtime::StoredFile& file : cache.survey()) {
    std::optional<runtime::Inspection> found = cache.inspect(file.key);
    if (!found) continue;  // another process has removed it
    Listed item{file, std::move(*found)};
    runtime::Entry& entry = item.found.entry;
    item.can_travel = item.is_valid() && runtime::can_travel(entry);
    for (std::string* large : {&entry.source, &entry.binary.ptx, &entry.binary.code}) {
      std::string().swap(*large);
    }
    if (passes(item, filter, std::chrono::system_clock::now())) items.push_back(std::move(item));
  }
  return items;
}

std::string_view name_of(runtime::EntryState state) {
  constexpr std::array<std::string_view, 4> kNames{"valid", "damaged", "unreadable",
                                                   "newer_format"};
  return kNames.at(static_cast<std::size_t>(state));
}

}  // namespace warpfold::cli
