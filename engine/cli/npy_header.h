// The Python dictionary at the start of a .npy file.
#pragma once

#include <warpfold/dtype.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpfold::cli {

struct NpyHeader {
  DType dtype = f32;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

// Throws an Error whose message starts with `file_name`.
NpyHeader parse_npy_header(std::string_view text, std::string_view file_name);

// For a little-endian array in C order. Throws for bf16, which the format has no name for.
std::string format_npy_header(DType dtype, const std::vector<std::int64_t>& shape);

}  // namespace warpfold::cli
