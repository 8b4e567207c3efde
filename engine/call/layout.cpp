// Chooses the order in which a problem's items are taken, so that memory is read in long runs.
#include <algorithm>
#include <cstdlib>
#include <limits>

#include "engine/call/problem.h"

namespace warpfold::detail {
namespace {

using Arrays = SmallList<const Place*, 2 * kMaxArrays>;

// A shorter run of memory wastes much of the cache line that it is read with.
constexpr std::int64_t kGoodRunBytes = 64;

// Some axes, outermost first. None has a single item.
struct Axes {
  void add(std::size_t axis) { order[count++] = static_cast<std::uint8_t>(axis); }
  [[nodiscard]] std::span<const std::uint8_t> all() const { return {order.data(), count}; }

  std::array<std::uint8_t, kMaxRank> order{};
  std::size_t count = 0;
};

// A broadcast axis leads to no new memory, so it counts as the farthest.
std::int64_t distance(std::int64_t stride) {
  return stride == 0 ? std::numeric_limits<std::int64_t>::max() : std::abs(stride);
}

// Stable, and with no allocation.
void sort_as_in_memory(Axes& axes, const Place& array) {
  for (std::size_t end = 1; end < axes.count; ++end) {
    for (std::size_t i = end; i > 0 && distance(array.strides[axes.order[i - 1]]) <
                                           distance(array.strides[axes.order[i]]);
         --i) {
      std::swap(axes.order[i - 1], axes.order[i]);
    }
  }
}

// Merges the neighbours that every array would let it.
Walk merge(const Axes& axes, const Dims& shape, const Arrays& arrays) {
  Walk walk;
  for (const std::uint8_t axis : axes.all()) {
    const auto continues = [&](const Place* array) {
      return walk.inner_stride(*array) == array->strides[axis] * shape[axis];
    };
    if (walk.rank == 0 || !std::ranges::all_of(arrays, continues)) walk.extent[walk.rank++] = 1;
    walk.extent[walk.rank - 1] *= static_cast<std::uint64_t>(shape[axis]);
    walk.axis[walk.rank - 1] = axis;
  }
  return walk.rank != 0 ? walk : Walk{1, {1}, {kMaxRank}};
}

bool is_row_major(const Axes& axes, const Dims& shape, const Place& array) {
  std::int64_t expected = 1;
  for (std::size_t i = axes.count; i-- > 0; expected *= shape[axes.order[i]]) {
    if (array.strides[axes.order[i]] != expected) return false;
  }
  return true;
}

Axes joined(Axes outer, const Axes& inner) {
  for (const std::uint8_t axis : inner.all()) outer.add(axis);
  return outer;
}

// Whether the next row is nearer than the row's own next run of items.
bool lies_in_columns(const Place& array, const Axes& across, const Axes& along, const Dims& shape) {
  if (along.count == 0) return false;
  std::size_t dim = along.count - 1;
  for (std::int64_t run = array.item_bytes(); dim > 0; --dim) {
    run *= shape[along.order[dim]];
    if (run >= kGoodRunBytes) break;
  }
  const std::int64_t step = std::abs(array.strides[along.order[dim]]);
  // A row that is contiguous as a whole must be grouped as it would be alone.
  return !is_row_major(along, shape, array) &&
         std::ranges::any_of(
             across.all(), [&](std::uint8_t axis) { return distance(array.strides[axis]) < step; });
}

void mark_dense(Forms& forms, const Places& arrays, const Axes& order, const Dims& shape) {
  const Place* array = arrays.begin();
  for (OperandForm& operand : forms) {
    if (array == arrays.end()) return;
    if (operand.form == Form::kAbsent) continue;
    Axes in_memory = order;
    sort_as_in_memory(in_memory, *array);
    if (is_row_major(in_memory, shape, *array)) operand.form = Form::kCompact;
    if (is_row_major(order, shape, *array++)) operand.form = Form::kDense;
  }
}

}  // namespace

void arrange(Problem& problem, const Dims& shape, bool by_axes) {
  Operation& operation = problem.operation;
  Arrays staged;
  Arrays by_row;
  for (const Place& array : problem.inputs) staged.push_back(&array);
  if (operation.is_scan()) {
    for (const Place& array : problem.outputs) staged.push_back(&array);
  }
  for (const Place& array : problem.totals) by_row.push_back(&array);
  for (const Place& array : problem.seeds) by_row.push_back(&array);

  Axes across;
  Axes along;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] <= 1) continue;
    if (!problem.rows.axes[axis]) {
      across.add(axis);
    } else if (problem.rows.size != 0) {
      along.add(axis);
    }
  }
  const Place* lead = operation.is_scan() ? problem.outputs.begin() : problem.inputs.begin();
  if (by_axes && operation.is_reduce() && problem.op->source.commutative) {
    sort_as_in_memory(along, *lead);
  }
  const auto* in_columns = std::ranges::find_if(
      staged, [&](const Place* array) { return lies_in_columns(*array, across, along, shape); });
  if (in_columns != staged.end()) lead = *in_columns;
  if (in_columns != staged.end() || problem.op->traits.is_serial) {
    operation.arrangement = Arrangement::kColumns;
  }
  sort_as_in_memory(across, *lead);

  const bool has_columns = operation.arrangement == Arrangement::kColumns;
  Axes order = has_columns ? joined(along, across) : joined(across, along);
  if (problem.rows.size == 0) order = {};
  problem.items = merge(has_columns ? along : order, shape, staged);
  if (has_columns) problem.columns = merge(across, shape, staged);
  problem.row_walk = by_axes ? merge(across, shape, by_row) : Walk{1, {problem.rows.count}, {0}};
  if (!problem.op->traits.is_serial) mark_dense(operation.inputs, problem.inputs, order, shape);
  if (operation.is_scan()) mark_dense(operation.outputs, problem.outputs, order, shape);
  operation.item_dims = static_cast<std::uint8_t>(problem.items.rank);
  operation.column_dims = static_cast<std::uint8_t>(problem.columns.rank);
  operation.row_dims = static_cast<std::uint8_t>(problem.row_walk.rank);
}

}  // namespace warpfold::detail
