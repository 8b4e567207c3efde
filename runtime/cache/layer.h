// A place where kernels are looked up: a directory or a bundle.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/entry.h"

namespace warpfold::runtime {

// Safe to use from many threads. It takes no lock, and any fault is a miss.
class Layer {
 public:
  virtual ~Layer() = default;

  [[nodiscard]] virtual std::optional<Entry> find(const std::string& key) const = 0;
  [[nodiscard]] virtual std::vector<std::string> keys_in_family(std::string_view family) const = 0;
};

}  // namespace warpfold::runtime
