#include "engine/cli/offsets_file.h"

#include <cstring>

#include "engine/call/offset_checks.h"
#include "engine/call/shape.h"
#include "engine/cli/npy.h"
#include "runtime/fail.h"

namespace warpfold::cli {

using runtime::fail;

OffsetsFile::OffsetsFile(const std::string& path, std::uint64_t items) : path_(path) {
  NpyReader reader(path);
  dtype_ = reader.dtype();
  if ((dtype_ != i32 && dtype_ != i64) || reader.shape().size() != 1 || reader.size() == 0) {
    fail(ErrorCode::kInvalidArgument,
         "{} holds {} {}, but the offsets of n segments are i32 or i64 of shape (n + 1,)", path,
         name_of(dtype_), detail::shape_text(reader.shape()));
  }
  bytes_ = reader.read_data();
  for (std::size_t i = 0; i < count(); ++i) {
    detail::check_offset(path, i, at(i), i == 0 ? 0 : at(i - 1), items);
  }
  if (at(0) != 0 || static_cast<std::uint64_t>(at(count() - 1)) != items) {
    fail(ErrorCode::kInvalidArgument,
         "{}: the offsets run from {} to {}, but must run from 0 to {}, the number of items", path,
         at(0), at(count() - 1), items);
  }
}

void OffsetsFile::refuse_empty(std::string_view op) const {
  for (std::size_t segment = 0; segment + 1 < count(); ++segment) {
    if (at(segment) != at(segment + 1)) continue;
    fail(ErrorCode::kInvalidArgument, "{}: segment {} is empty, and {} has no result for no items",
         path_, segment, op);
  }
}

std::int64_t OffsetsFile::at(std::size_t index) const {
  const auto read = [&](auto value) -> std::int64_t {
    std::memcpy(&value, bytes_.data() + index * sizeof(value), sizeof(value));
    return value;
  };
  return dtype_ == i32 ? read(std::int32_t{}) : read(std::int64_t{});
}

}  // namespace warpfold::cli
