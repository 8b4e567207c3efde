// .npy files for tests.
#pragma once

#include <filesystem>
#include <string>

#include "engine/cli/npy.h"
#include "tests/support/reference.h"

namespace warpfold::test {

// One that NumPy wrote. Most hold 0 to 23 in the shape (2, 3, 4).
inline std::string fixture(const std::string& name) {
  return WF_SOURCE_ROOT "/tests/engine/npy/" + name + ".npy";
}

struct NpyArray {
  DType type;
  std::vector<std::int64_t> shape;
  Values values;

  friend bool operator==(const NpyArray&, const NpyArray&) = default;
};

inline NpyArray load(const std::filesystem::path& path) {
  cli::NpyReader reader(path);
  return {reader.dtype(), reader.shape(), decode(reader.read_data(), reader.dtype())};
}

}  // namespace warpfold::test
