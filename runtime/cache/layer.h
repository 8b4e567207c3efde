// A place where kernels are looked up: a directory or a bundle.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/entry.h"

namespace warpfold::runtime {

// Safe to use from many threads. It takes no lock, and no fault of a file makes it throw.
class Layer {
 public:
  virtual ~Layer() = default;

  [[nodiscard]] virtual const std::filesystem::path& path() const = 0;

  // Nothing if there is no such entry. One that is valid may be used.
  [[nodiscard]] virtual std::optional<Inspection> look_up(const std::string& key) const = 0;

  // In order. With no family, all of them.
  [[nodiscard]] virtual std::vector<std::string> keys(std::string_view family = {}) const = 0;

  [[nodiscard]] std::optional<Entry> find(const std::string& key) const {
    std::optional<Inspection> found = look_up(key);
    if (!found || found->state != EntryState::kValid) return std::nullopt;
    return std::move(found->entry);
  }
};

}  // namespace warpfold::runtime
