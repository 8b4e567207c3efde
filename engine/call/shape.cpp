#include "engine/call/shape.h"

#include <warpfold/partition.h>

#include "engine/call/invocation.h"

namespace warpfold {
namespace detail {
namespace {

// Far above any memory, and low enough that sums of byte offsets cannot overflow.
constexpr std::int64_t kMaxReach = std::int64_t{1} << 52;

AxisSet named_axes(const Call& call, const Dims& named, const Dims& shape) {
  const auto rank = static_cast<std::int64_t>(shape.size());
  AxisSet axes;
  for (const std::int64_t axis : named) {
    if (axis < -rank || axis >= rank) {
      call.refuse("axis {} is out of range for shape {}", axis, shape_text(shape));
    }
    const auto index = static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
    if (axes[index]) call.refuse("axis {} is named twice", index);
    axes.set(index);
  }
  return axes;
}

std::uint64_t count_segments(const Call& call, const Operand& offsets) {
  if (offsets.type != i32 && offsets.type != i64) {
    call.refuse("offsets are {}, but must be i32 or i64", name_of(offsets.type));
  }
  const std::uint64_t count = count_items(call.name(), "offsets", offsets.shape);
  if (offsets.shape.size() != 1 || count == 0) {
    call.refuse("offsets have shape {}, but n segments need (n + 1,)", shape_text(offsets.shape));
  }
  if (count > 1 && strides_of(call, offsets)[0] != 1) {
    call.refuse<ErrorCode::kUnsupported>("offsets have strides {}, but must be contiguous",
                                         shape_text(offsets.strides));
  }
  return count - 1;
}

}  // namespace

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t extent : shape) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", extent);
  }
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

std::string array_text(const Operand* operand) {
  if (operand == nullptr || !operand->is_array()) return "no array";
  return fmt::format(
      "{} {}{}", name_of(operand->type), shape_text(operand->shape),
      operand->strides.empty() ? "" : " with strides " + shape_text(operand->strides));
}

std::uint64_t count_items(std::string_view call, std::string_view role,
                          std::span<const std::int64_t> shape) {
  std::int64_t product = 1;
  bool is_empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) {
      runtime::fail(ErrorCode::kInvalidArgument,
                    "{}: {} shape {} has an extent that is negative or overflows", call, role,
                    shape_text(shape));
    }
    if (extent == 0) {
      is_empty = true;
    } else if (__builtin_mul_overflow(product, extent, &product) || product > kMaxItems) {
      runtime::fail(ErrorCode::kInvalidArgument,
                    "{}: {} shape {} overflows the limit of 2^40 items", call, role,
                    shape_text(shape));
    }
  }
  return is_empty ? 0 : static_cast<std::uint64_t>(product);
}

Strides strides_of(const Call& call, const Operand& array) {
  const Dims& shape = array.shape;
  const Dims& given = array.strides;
  if (!given.empty() && given.size() != shape.size()) {
    call.refuse("{} strides {} do not match its shape {}", call.label(array), shape_text(given),
                shape_text(shape));
  }
  Strides strides{};
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return strides;
  std::int64_t row_major = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; row_major *= shape[axis]) {
    if (shape[axis] == 1) continue;
    strides[axis] = given.empty() ? row_major : given[axis];
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(strides[axis], shape[axis], &reach) || reach > kMaxReach ||
        reach < -kMaxReach) {
      call.refuse("{} of shape {} and strides {} overflows the address space", call.label(array),
                  shape_text(shape), shape_text(given));
    }
  }
  return strides;
}

Rows cut_into_rows(const Call& call, const Dims& shape) {
  const std::uint64_t size = count_items(call.name(), "input", shape);
  const AxisSet all = AxisSet().set();
  const std::span<const Operand> offsets = call.of(Role::kOffsets);
  if (offsets.size() + call.of(Role::kFlags).size() + (call.axes ? 1 : 0) +
          (call.block_size ? 1 : 0) >
      1) {
    call.refuse("give only one of axes, blocks, segments and head_flags");
  }
  if (!offsets.empty()) return {size, count_segments(call, offsets[0]), size, all};
  if (const std::optional<std::int64_t> block = call.block_size) {
    if (*block < 1) call.refuse("block size is {}, but must be at least 1", *block);
    const auto length = static_cast<std::uint64_t>(*block);
    return {size, (size + length - 1) / length, std::min(length, size), all};
  }
  if (!call.axes) return {size, 1, size, all};

  Rows rows{size, 1, 1, named_axes(call, *call.axes, shape)};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (rows.axes[axis] ? rows.length : rows.count) *= static_cast<std::uint64_t>(shape[axis]);
  }
  return rows;
}

Dims row_shape_of(const Call& call, const Dims& shape, const Rows& rows, bool keeps_axes) {
  if (!call.of(Role::kFlags).empty()) {
    call.refuse("head flags do not say how many {} there are; use offsets",
                call.of(Role::kTotal).empty() ? "segments" : "totals");
  }
  if (is_cut(call)) return {rows.count};
  std::array<std::int64_t, kMaxRank> extents{};
  std::size_t rank = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!rows.axes[axis] || keeps_axes) extents[rank++] = rows.axes[axis] ? 1 : shape[axis];
  }
  return Dims(std::span(extents.data(), rank));
}

Strides row_strides_of(const Call& call, const Operand& array, const Dims& shape,
                       const Rows& rows) {
  const Dims expected = row_shape_of(call, shape, rows);
  const bool keeps_axes = array.shape == row_shape_of(call, shape, rows, true);
  if (!keeps_axes && array.shape != expected) {
    call.refuse("{} shape {} should be {} for input shape {}", call.label(array),
                shape_text(array.shape), shape_text(expected), shape_text(shape));
  }
  const Strides own = strides_of(call, array);
  if (keeps_axes) return own;
  Strides spread{};
  for (std::size_t axis = 0, next = 0; axis < shape.size(); ++axis) {
    if (!rows.axes[axis]) spread[axis] = own[next++];
  }
  return spread;
}

}  // namespace detail

std::size_t Dims::checked_rank(std::size_t rank) {
  if (rank > kMaxRank) detail::fail_too_many(rank, "dimensions", kMaxRank);
  return rank;
}

Dims reduced_shape(const Dims& shape, const Partition& over) {
  const detail::Invocation reduce({}, {}, ops::sum, ReduceOptions{over});
  return row_shape_of(reduce.call, shape, cut_into_rows(reduce.call, shape));
}

}  // namespace warpfold
