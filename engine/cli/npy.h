// Reads and writes NumPy's .npy files. In memory an array is little-endian and in C order.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engine/cli/npy_header.h"
#include "runtime/files.h"

namespace warpfold::cli {

// Making one checks the header, and that the file holds all the data which it claims.
class NpyReader {
 public:
  explicit NpyReader(const std::filesystem::path& path);

  [[nodiscard]] DType dtype() const { return header_.dtype; }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return header_.shape; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  // Call it once.
  std::string read_data();

 private:
  runtime::InputFile file_;
  NpyHeader header_;
  std::uint64_t size_ = 0;
};

// Making one checks what can be checked before there is any data, and touches nothing.
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, DType dtype, const std::vector<std::int64_t>& shape);

  // A regular file is replaced whole or left as it was.
  void write(std::string_view data) const;

 private:
  std::filesystem::path path_;
  std::string preamble_;
};

}  // namespace warpfold::cli
