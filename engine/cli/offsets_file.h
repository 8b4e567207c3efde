// The file that --offsets names.
#pragma once

#include <warpfold/view.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace warpfold::cli {

class OffsetsFile {
 public:
  // Throws unless the offsets never decrease, and run from 0 to `items`. The library would skip
  // the items outside them, but a file has no way to leave a result unwritten.
  OffsetsFile(const std::string& path, std::uint64_t items);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] Dims shape() const { return {count()}; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

  // Throws if a segment is empty.
  void refuse_empty(std::string_view op) const;

 private:
  [[nodiscard]] std::size_t count() const { return bytes_.size() / size_of(dtype_); }
  [[nodiscard]] std::int64_t at(std::size_t index) const;

  std::string path_;
  DType dtype_;
  std::string bytes_;
};

}  // namespace warpfold::cli
