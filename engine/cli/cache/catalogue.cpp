#include "engine/cli/cache/catalogue.h"

#include <algorithm>
#include <array>

namespace warpfold::cli {
namespace {

bool admits(const std::vector<std::string>& wanted, const std::vector<std::string>& has) {
  return wanted.empty() || std::ranges::find_first_of(has, wanted) != has.end();
}

void add_if_wanted(std::vector<Listed>& items, const runtime::StoredFile& file,
                   std::optional<runtime::Inspection> found, const Filter& filter) {
  if (!found) return;  // another process has removed it
  Listed item{file, std::move(*found)};
  runtime::Entry& entry = item.found.entry;
  item.can_travel = item.is_valid() && runtime::can_travel(entry);
  for (std::string* large : {&entry.source, &entry.binary.ptx, &entry.binary.code}) {
    std::string().swap(*large);
  }
  if (passes(item, filter)) items.push_back(std::move(item));
}

}  // namespace

bool passes(const Listed& item, const Filter& filter) {
  const runtime::Entry& entry = item.found.entry;
  const auto age = std::chrono::system_clock::now() - item.file.last_use;
  return admits(filter.calls, {entry.labels.call}) && admits(filter.names, {entry.labels.name}) &&
         admits(filter.types, entry.labels.types) &&
         admits(filter.targets, {entry.recipe.target}) && item.file.bytes >= filter.min_bytes &&
         entry.binary.resources.value_or(runtime::Resources{}).registers >= filter.min_registers &&
         (!filter.older_than || age >= *filter.older_than) &&
         (!filter.newer_than || age < *filter.newer_than) &&
         (!filter.other_releases || item.is_other_release());
}

std::vector<Listed> catalogue(const runtime::DiskCache& cache, const Filter& filter) {
  std::vector<Listed> items;
  for (const runtime::StoredFile& file : cache.survey()) {
    add_if_wanted(items, file, cache.inspect(file.key), filter);
  }
  return items;
}

std::vector<Listed> catalogue(const runtime::Bundle& bundle, const Filter& filter) {
  const auto written =
      std::chrono::file_clock::to_sys(std::filesystem::last_write_time(bundle.path()));
  std::vector<Listed> items;
  for (const runtime::Bundle::Item& item : bundle.items()) {
    add_if_wanted(items, {item.key, item.bytes, written}, bundle.look_up(item.key), filter);
  }
  return items;
}

std::string_view name_of(runtime::EntryState state) {
  constexpr std::array<std::string_view, 4> kNames{"valid", "damaged", "unreadable",
                                                   "newer_format"};
  return kNames.at(static_cast<std::size_t>(state));
}

}  // namespace warpfold::cli
