// Reads environment variables.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace warpfold::runtime {

// A variable that is set to nothing counts as unset. So does every variable in a setuid program,
// because some of them name code to load.
inline std::optional<std::string> environment(const char* name) {
  const char* value = secure_getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace warpfold::runtime
