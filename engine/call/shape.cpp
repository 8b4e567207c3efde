#include "engine/call/shape.h"

#include <warpfold/partition.h>

#include <algorithm>

#include "engine/call/invocation.h"
#include "engine/op/dtype_traits.h"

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

// Of offsets, begins or ends, whose last axis has `extra` items more than there are segments.
std::uint64_t count_segments(const Call& call, const Operand& marks, const Dims& shape,
                             const Rows& rows, std::int64_t extra) {
  if (!marks.is_array()) call.refuse("{} cannot be `unused`", call.label(marks));
  if (is_inexact(marks.type) || marks.type == boolean) {
    call.refuse("{} are {}, but must be integers", call.label(marks), name_of(marks.type));
  }
  count_items(call.name(), call.label(marks), marks.shape);
  const std::size_t rank = marks.shape.size();
  const std::span before(shape.begin(), rows.axis);
  if (rank == 0 || marks.shape[rank - 1] < extra ||
      !broadcasts({marks.shape.begin(), rank - 1}, before)) {
    call.refuse("{} have shape {}, but n segments need ({},){}", call.label(marks),
                shape_text(marks.shape), extra != 0 ? "n + 1" : "n",
                before.empty() ? "" : ", or that after the batch axes " + shape_text(before));
  }
  return marks.shape[rank - 1] - extra;
}

std::uint64_t count_segments(const Call& call, const Dims& shape, const Rows& rows) {
  const Operand& offsets = call.of(Role::kOffsets)[0];
  if (!call.has(Role::kEnds)) return count_segments(call, offsets, shape, rows, 1);
  const Operand& ends = call.of(Role::kEnds)[0];
  count_segments(call, ends, shape, rows, 0);
  if (ends.shape != offsets.shape) {
    call.refuse("ends have shape {}, but begins have {}", shape_text(ends.shape),
                shape_text(offsets.shape));
  }
  return count_segments(call, offsets, shape, rows, 0);
}

// The shapes of the other outputs are checked against it later.
std::uint64_t room_for_runs(const Call& call, const Rows& rows) {
  const Operand* output = call.array(Role::kOutput);
  const Operand* keys = call.array(Role::kUniqueKeys);
  const Operand* array = keys != nullptr ? keys : output;
  if (array == nullptr) return 0;
  count_items(call.name(), call.label(*array), array->shape);
  const std::size_t axis = keys != nullptr ? 0 : rows.axis;
  if (keys != nullptr ? keys->shape.size() != 1 : axis >= output->shape.size()) {
    call.refuse("{} has shape {}, but needs an axis with room for the runs{}", call.label(*array),
                shape_text(array->shape), keys != nullptr ? ", and no other" : "");
  }
  return array->shape[axis];
}

void check_cuts(const Call& call) {
  if (std::ranges::count_if(kBoundaryRoles, [&](Role role) { return call.has(role); }) +
          (call.block_size ? 1 : 0) >
      1) {
    call.refuse("give only one of blocks, segments, head_flags and keys");
  }
  if (call.has(Role::kEnds) && !call.has(Role::kOffsets)) call.refuse("ends need begins");
  if (is_cut(call) && call.axes && call.axes->size() != 1) {
    call.refuse("blocks, offsets, flags and keys cut one axis, but the call names {}",
                call.axes->size());
  }
  if (call.has(Role::kLength) && call.has(Role::kOffsets)) {
    call.refuse("give only one of length and offsets, which say themselves where the items end");
  }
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
  if (!given.empty() && given.size() != shape.size() + array.item_rank) {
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

bool broadcasts(std::span<const std::int64_t> from, std::span<const std::int64_t> to) {
  return from.size() <= to.size() &&
         std::ranges::equal(from, to.last(from.size()),
                            [](std::int64_t a, std::int64_t b) { return a == b || a == 1; });
}

Strides strides_ending_at(const Call& call, const Operand& array, std::size_t end) {
  const Strides own = strides_of(call, array);
  Strides spread{};
  std::copy_n(own.begin(), array.shape.size(), spread.begin() + (end - array.shape.size()));
  return spread;
}

Dims item_shape(const Call& call) {
  if (call.shape) return *call.shape;
  std::vector<Dims> shapes;
  for (const Operand& array : call.operands) {
    const bool is_by_item = array.role == Role::kInput || array.role == Role::kInputGradient;
    if (array.is_array() && is_by_item) shapes.push_back(array.shape);
  }
  if (shapes.empty()) {
    for (const Role role : {Role::kOutput, Role::kKeys}) {
      const bool is_by_item = role == Role::kKeys || !(call.reduces() || call.op->is_predicate);
      if (const Operand* array = call.array(role); array != nullptr && is_by_item) {
        return array->shape;
      }
    }
    call.refuse("it has no input, so it needs a `shape`");
  }
  // The inputs that a backward call is given may all be broadcast.
  if (const Operand* gradient = call.array(Role::kOutputGradient);
      gradient != nullptr && !call.reduces()) {
    shapes.push_back(gradient->shape);
  }
  // The extents from the last axis to the first. An input that does not fit is refused later.
  std::array<std::int64_t, kMaxRank> extents{};
  extents.fill(1);
  std::size_t rank = 0;
  for (const Dims& shape : shapes) {
    rank = std::max(rank, shape.size());
    auto* extent = extents.end() - shape.size();
    for (const std::int64_t own : shape) {
      if (*extent == 1) *extent = own;
      ++extent;
    }
  }
  return std::span(extents).last(rank);
}

Rows cut_into_rows(const Call& call, const Dims& shape) {
  Rows rows{.size = count_items(call.name(), "input", shape),
            .axes = call.axes ? named_axes(call, *call.axes, shape) : AxisSet().set(),
            .line_length = 1};
  check_cuts(call);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (rows.axes[axis] ? rows.line_length : rows.lines) *= static_cast<std::uint64_t>(shape[axis]);
    if (rows.axes[axis] && call.axes) rows.axis = axis;
  }
  rows.length = rows.line_length;
  if (call.has(Role::kOffsets)) rows.segments = count_segments(call, shape, rows);
  if (finds_runs(call)) rows.segments = room_for_runs(call, rows);
  if (const std::optional<std::int64_t> block = call.block_size) {
    if (*block < 1) call.refuse("block size is {}, but must be at least 1", *block);
    const auto length = static_cast<std::uint64_t>(*block);
    rows.segments = (rows.line_length + length - 1) / length;
    rows.length = std::min(length, rows.line_length);
  }
  rows.count = count_items(call.name(), "the (lines, segments)", Dims{rows.lines, rows.segments});
  return rows;
}

Dims row_shape_of(const Call& call, const Dims& shape, const Rows& rows, bool keeps_axes) {
  if (has_heads(call) && !finds_runs(call)) {
    call.refuse("{} do not say how many {} there are{}; use offsets",
                call.has(Role::kKeys) ? "keys" : "head flags",
                call.has(Role::kTotal) ? "totals" : "segments",
                call.array(Role::kInit) != nullptr ? ", so init must be a single item" : "");
  }
  if (is_cut(call) && !call.axes) return {rows.segments};
  std::array<std::int64_t, kMaxRank> extents{};
  std::size_t rank = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!rows.axes[axis] || keeps_axes || is_cut(call)) {
      extents[rank++] = rows.axes[axis] ? static_cast<std::int64_t>(rows.segments) : shape[axis];
    }
  }
  return Dims(std::span(extents.data(), rank));
}

Strides row_strides_of(const Call& call, const Operand& array, const Dims& shape,
                       const Rows& rows) {
  const Dims expected = row_shape_of(call, shape, rows);
  const bool keeps_axes = array.shape == row_shape_of(call, shape, rows, true);
  if (!keeps_axes && array.shape != expected) {
    call.refuse("{} shape {} should be {} for input shape {}{}", call.label(array),
                shape_text(array.shape), shape_text(expected), shape_text(shape),
                finds_runs(call) ? fmt::format(" and a capacity of {} runs", rows.segments) : "");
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
  if (finds_runs(reduce.call)) {
    reduce.call.refuse("the number of runs of keys is known only on the device");
  }
  return row_shape_of(reduce.call, shape, cut_into_rows(reduce.call, shape));
}

}  // namespace warpfold
