#include "engine/shape.h"

#include <bitset>

#include "engine/access.h"
#include "runtime/fail.h"

namespace warpfold {
namespace detail {
namespace {

using runtime::fail;
using Kind = Access::PartitionKind;
using AxisSet = std::bitset<kMaxRank>;

// A flat partition combines along every axis.
AxisSet combined_axes(std::string_view call, const Dims& shape, const Partition& over) {
  if (Access::kind(over) == Kind::kFlat) return AxisSet().set();
  const auto rank = static_cast<std::int64_t>(shape.size());
  AxisSet axes;
  for (const std::int64_t axis : Access::values(over)) {
    if (axis < -rank || axis >= rank) {
      fail(ErrorCode::kInvalidArgument, "{}: axis {} is out of range for shape {}", call, axis,
           shape_text(shape));
    }
    const auto index = static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
    if (axes[index]) fail(ErrorCode::kInvalidArgument, "{}: axis {} is named twice", call, index);
    axes.set(index);
  }
  return axes;
}

Dims shape_after_reduce(const Dims& shape, const Partition& over, bool keep_axes) {
  if (Access::kind(over) == Kind::kBlocks) return {cut_into_rows("reduce", shape, over).count};
  const AxisSet axes = combined_axes("reduce", shape, over);
  std::array<std::int64_t, kMaxRank> extents{};
  std::size_t rank = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis] || keep_axes) extents[rank++] = axes[axis] ? 1 : shape[axis];
  }
  return Dims(std::span(extents.data(), rank));
}

}  // namespace

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t extent : shape) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", extent);
  }
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

std::uint64_t count_items(std::string_view call, std::string_view role,
                          std::span<const std::int64_t> shape) {
  std::int64_t product = 1;
  bool is_empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) {
      fail(ErrorCode::kInvalidArgument,
           "{}: {} shape {} has an extent that is negative or overflows", call, role,
           shape_text(shape));
    }
    if (extent == 0) {
      is_empty = true;
    } else if (__builtin_mul_overflow(product, extent, &product) || product > kMaxItems) {
      fail(ErrorCode::kInvalidArgument, "{}: {} shape {} overflows the limit of 2^40 items", call,
           role, shape_text(shape));
    }
  }
  return is_empty ? 0 : static_cast<std::uint64_t>(product);
}

void check_contiguous(std::string_view call, std::string_view role, const View& view) {
  const Dims& shape = view.shape();
  const Dims& strides = view.strides();
  if (strides.empty()) return;
  if (strides.size() != shape.size()) {
    fail(ErrorCode::kInvalidArgument, "{}: {} strides {} do not match its shape {}", call, role,
         shape_text(strides), shape_text(shape));
  }
  if (count_items(call, role, shape) == 0) return;
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) {
      fail(ErrorCode::kUnsupported,
           "{}: {} of shape {} and strides {} is not contiguous in row-major order; copy it first",
           call, role, shape_text(shape), shape_text(strides));
    }
  }
}

Rows cut_into_rows(std::string_view call, const Dims& shape, const Partition& over) {
  const std::uint64_t size = count_items(call, "input", shape);
  if (Access::kind(over) == Kind::kFlat) return {size, 1, size};
  if (Access::kind(over) == Kind::kBlocks) {
    const std::int64_t block = Access::values(over)[0];
    if (block < 1) {
      fail(ErrorCode::kInvalidArgument, "{}: block size is {}, but must be at least 1", call,
           block);
    }
    const auto length = static_cast<std::uint64_t>(block);
    return {size, (size + length - 1) / length, std::min(length, size)};
  }

  const AxisSet axes = combined_axes(call, shape, over);
  Rows rows{size, 1, 1};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto extent = static_cast<std::uint64_t>(shape[axis]);
    if (!axes[axis] && extent > 1 && rows.length > 1 && size != 0) {
      fail(ErrorCode::kUnsupported,
           "{}: only the last axes can be combined, not {} of shape {}; transpose the array first",
           call, shape_text(Access::values(over)), shape_text(shape));
    }
    (axes[axis] ? rows.length : rows.count) *= extent;
  }
  return rows;
}

void check_reduced_shape(const Dims& input, const Dims& output, const Partition& over) {
  const Dims expected = shape_after_reduce(input, over, false);
  if (output == expected || output == shape_after_reduce(input, over, true)) return;
  fail(ErrorCode::kInvalidArgument, "reduce: output shape {} should be {} for input shape {}",
       shape_text(output), shape_text(expected), shape_text(input));
}

}  // namespace detail

Dims::Dims(std::span<const std::int64_t> values) : size_(values.size()) {
  if (values.size() > kMaxRank) {
    runtime::fail(ErrorCode::kInvalidArgument, "{} dimensions are more than the limit of {}",
                  values.size(), kMaxRank);
  }
  std::copy(values.begin(), values.end(), values_.begin());
}

Dims reduced_shape(const Dims& shape, const Partition& over) {
  detail::count_items("reduce", "input", shape);
  return detail::shape_after_reduce(shape, over, false);
}

}  // namespace warpfold
