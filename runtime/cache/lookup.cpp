#include "runtime/cache/lookup.h"

#include <fmt/ranges.h>

#include <map>

#include "runtime/backend.h"
#include "runtime/digest.h"

namespace warpfold::runtime {

Lookup::Lookup(const Compiler& compiler, const Stub& source, int architecture, const UseEntry& use)
    : compiler_(compiler), source_(source), architecture_(architecture), use_(use) {}

std::optional<Entry> Lookup::read(const Layer& layer, const std::string& key) {
  std::optional<Inspection> found = layer.look_up(key);
  if (!found) return std::nullopt;
  if (found->state != EntryState::kValid) {
    faults_.insert(fmt::format("entry {} in {} {}", key, layer.path().string(), found->problem));
    return std::nullopt;
  }
  // The text itself is compared, so not even a collision of keys can give a wrong kernel.
  Entry& entry = found->entry;
  if (entry.source != source_.text || entry.symbol != source_.symbol || entry.is_other_release()) {
    return std::nullopt;
  }
  return std::move(entry);
}

int Lookup::rank_of(const Entry& entry) const {
  return compiler_.suitability(entry.recipe, architecture_);
}

bool Lookup::try_to_use(const Layer& layer, const Entry& entry) {
  if (!refused_.empty() && refused_.contains(digest_of(entry.binary.code))) return false;
  try {
    use_(entry);
    return true;
  } catch (const BadBinary& error) {
    refused_.insert(digest_of(entry.binary.code));
    faults_.insert(fmt::format("entry {} in {} is refused ({})", entry.key, layer.path().string(),
                               error.what()));
    return false;
  }
}

std::optional<std::string> Lookup::exact(const Layer& layer, const Recipe& recipe) {
  const std::optional<Entry> entry = read(layer, entry_for(source_, recipe, architecture_).key);
  if (entry && entry->recipe == recipe && rank_of(*entry) != 0 && try_to_use(layer, *entry)) {
    return entry->key;
  }
  return std::nullopt;
}

std::optional<std::string> Lookup::suitable(const Layer& layer, const std::string* build) {
  const std::string relative = entry_for(source_, {}, architecture_).key;
  std::multimap<int, Entry, std::greater<>> best_first;
  for (const std::string& key : layer.keys(family_of(relative))) {
    std::optional<Entry> entry = read(layer, key);
    if (!entry) continue;
    if (build != nullptr &&
        (entry->recipe.build != *build || entry->architecture != architecture_)) {
      continue;
    }
    if (const int rank = rank_of(*entry); rank != 0) best_first.emplace(rank, std::move(*entry));
  }
  for (const auto& [rank, entry] : best_first) {
    if (try_to_use(layer, entry)) return entry.key;
  }
  return std::nullopt;
}

std::string Lookup::describe(const Layer& layer) const {
  constexpr std::size_t kSample = 32;  // keys are hashes, so the first are a random one
  std::vector<std::string> keys = layer.keys();
  keys.resize(std::min(keys.size(), kSample));
  std::set<std::string> makers;
  for (const std::string& key : keys) {
    const std::optional<Entry> entry = layer.find(key);
    if (!entry) continue;
    if (entry->is_other_release()) {
      makers.insert("another release, Warpfold " + entry->release);
    } else if (rank_of(*entry) != 0) {
      return layer.path();
    } else {
      makers.insert(entry->recipe.compiler + " for " + entry->recipe.target);
    }
  }
  if (makers.empty()) return layer.path();
  return fmt::format("{}, whose kernels were built by {}", layer.path().string(),
                     fmt::join(makers, " or "));
}

}  // namespace warpfold::runtime
