#include "runtime/cache/lookup.h"

#include <map>

#include "runtime/digest.h"
#include "runtime/fail.h"

namespace warpfold::runtime {

Lookup::Lookup(const Compiler& compiler, const KernelSource& source, int architecture,
               const UseEntry& use)
    : compiler_(compiler), source_(source), architecture_(architecture), use_(use) {}

// The text itself is compared, so not even a collision of keys can give a wrong kernel.
bool Lookup::has_the_source(const Entry& entry) const {
  return entry.source == source_.text && entry.symbol == source_.symbol &&
         entry.templates == embedded_templates_digest();
}

bool Lookup::try_to_use(const Entry& entry) {
  if (!refused_.empty() && refused_.contains(digest_of(entry.binary.code))) return false;
  try {
    use_(entry);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDevice) throw;
    refused_.insert(digest_of(entry.binary.code));
    near_miss_ = fmt::format("the device refused entry {}: {}", entry.key, error.what());
    return false;
  }
}

std::optional<std::string> Lookup::exact(const Layer& layer, const Recipe& recipe) {
  const std::optional<Entry> entry = layer.find(describe_entry(source_, recipe, architecture_).key);
  if (entry && has_the_source(*entry) && entry->recipe == recipe && try_to_use(*entry)) {
    return entry->key;
  }
  return std::nullopt;
}

std::optional<std::string> Lookup::suitable(const Layer& layer, const std::string* build) {
  const std::string relative = describe_entry(source_, {}, architecture_).key;
  std::multimap<int, Entry, std::greater<>> best_first;
  for (const std::string& key : layer.keys_in_family(family_of(relative))) {
    std::optional<Entry> entry = layer.find(key);
    if (!entry || !has_the_source(*entry)) continue;
    const Recipe& recipe = entry->recipe;
    if (build != nullptr && (recipe.build != *build || entry->architecture != architecture_)) {
      continue;
    }
    if (const int rank = compiler_.suitability(recipe, architecture_, source_.effort); rank != 0) {
      best_first.emplace(rank, std::move(*entry));
    } else if (refused_.empty()) {
      near_miss_ = fmt::format("what {} built for {} is, but does not suit this device or driver",
                               recipe.compiler, recipe.target);
    }
  }
  for (const auto& [rank, entry] : best_first) {
    if (try_to_use(entry)) return entry.key;
  }
  return std::nullopt;
}

}  // namespace warpfold::runtime
