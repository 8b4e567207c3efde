#include "engine/problem/shape.h"

#include "engine/access.h"
#include "runtime/fail.h"

namespace warpfold {
namespace detail {
namespace {

using runtime::fail;
using Kind = Access::PartitionKind;

// Far above any memory, and low enough that sums of byte offsets cannot overflow.
constexpr std::int64_t kMaxReach = std::int64_t{1} << 52;

AxisSet named_axes(std::string_view call, const Dims& shape, const Partition& over) {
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

std::uint64_t count_segments(std::string_view call, const View& offsets) {
  if (offsets.dtype() != i32 && offsets.dtype() != i64) {
    fail(ErrorCode::kInvalidArgument, "{}: offsets are {}, but must be i32 or i64", call,
         name_of(offsets.dtype()));
  }
  const std::uint64_t count = count_items(call, "offsets", offsets.shape());
  if (offsets.shape().size() != 1 || count == 0) {
    fail(ErrorCode::kInvalidArgument, "{}: offsets have shape {}, but n segments need (n + 1,)",
         call, shape_text(offsets.shape()));
  }
  if (count > 1 && strides_of(call, {"offsets"}, offsets)[0] != 1) {
    fail(ErrorCode::kUnsupported, "{}: offsets have strides {}, but must be contiguous", call,
         shape_text(offsets.strides()));
  }
  return count - 1;
}

bool numbers_its_rows(const Partition& over) {
  return Access::kind(over) == Kind::kBlocks || Access::kind(over) == Kind::kSegments;
}

Dims shape_after_reduce(const Dims& shape, const Partition& over, const Rows& rows,
                        bool keep_axes) {
  if (numbers_its_rows(over)) return {rows.count};
  std::array<std::int64_t, kMaxRank> extents{};
  std::size_t rank = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!rows.axes[axis] || keep_axes) extents[rank++] = rows.axes[axis] ? 1 : shape[axis];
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

std::string view_text(const View* view) {
  if (view == nullptr || view->is_unused()) return "no array";
  const Dims& strides = view->strides();
  return fmt::format("{} {}{}", name_of(view->dtype()), shape_text(view->shape()),
                     strides.empty() ? "" : " with strides " + shape_text(strides));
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

Strides strides_of(std::string_view call, const Role& role, const View& view) {
  const Dims& shape = view.shape();
  const Dims& given = view.strides();
  if (!given.empty() && given.size() != shape.size()) {
    fail(ErrorCode::kInvalidArgument, "{}: {} strides {} do not match its shape {}", call,
         role.text(), shape_text(given), shape_text(shape));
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
      fail(ErrorCode::kInvalidArgument,
           "{}: {} of shape {} and strides {} overflows the address space", call, role.text(),
           shape_text(shape), shape_text(given));
    }
  }
  return strides;
}

Rows cut_into_rows(std::string_view call, const Dims& shape, const Partition& over) {
  const std::uint64_t size = count_items(call, "input", shape);
  const AxisSet all = AxisSet().set();
  if (Access::kind(over) == Kind::kSegments) {
    return {size, count_segments(call, *Access::boundaries(over)), size, all};
  }
  if (Access::kind(over) == Kind::kBlocks) {
    const std::int64_t block = Access::values(over)[0];
    if (block < 1) {
      fail(ErrorCode::kInvalidArgument, "{}: block size is {}, but must be at least 1", call,
           block);
    }
    const auto length = static_cast<std::uint64_t>(block);
    return {size, (size + length - 1) / length, std::min(length, size), all};
  }
  if (Access::kind(over) != Kind::kAxes) return {size, 1, size, all};

  Rows rows{size, 1, 1, named_axes(call, shape, over)};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (rows.axes[axis] ? rows.length : rows.count) *= static_cast<std::uint64_t>(shape[axis]);
  }
  return rows;
}

Strides row_strides_of(std::string_view call, const Role& role, const View& view, const Dims& shape,
                       const Partition& over, const Rows& rows) {
  const Dims expected = shape_after_reduce(shape, over, rows, false);
  const bool keeps_axes = view.shape() == shape_after_reduce(shape, over, rows, true);
  if (!keeps_axes && view.shape() != expected) {
    fail(ErrorCode::kInvalidArgument, "{}: {} shape {} should be {} for input shape {}", call,
         role.text(), shape_text(view.shape()), shape_text(expected), shape_text(shape));
  }
  const Strides own = strides_of(call, role, view);
  if (keeps_axes) return own;
  Strides spread{};
  for (std::size_t axis = 0, next = 0; axis < shape.size(); ++axis) {
    if (!rows.axes[axis]) spread[axis] = own[next++];
  }
  return spread;
}

}  // namespace detail

std::size_t Dims::checked_rank(std::size_t rank) {
  if (rank <= kMaxRank) return rank;
  runtime::fail(ErrorCode::kInvalidArgument, "{} dimensions are more than the limit of {}", rank,
                kMaxRank);
}

Dims reduced_shape(const Dims& shape, const Partition& over) {
  if (detail::Access::kind(over) == detail::Kind::kFlags) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "reduce: head flags do not say how many segments there are; use offsets");
  }
  return detail::shape_after_reduce(shape, over, detail::cut_into_rows("reduce", shape, over),
                                    false);
}

}  // namespace warpfold
