// Chooses the order in which a problem's items are taken, so that memory is read in long runs.
#include <algorithm>
#include <cstdlib>
#include <limits>

#include "engine/call/problem.h"

namespace warpfold::detail {
namespace {

using Arrays = SmallList<const Place*, 5 * kMaxArrays>;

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
    const Place& own = *array++;
    if (operand.unit != 0) continue;
    Axes in_memory = order;
    sort_as_in_memory(in_memory, own);
    if (is_row_major(in_memory, shape, own)) operand.form = Form::kCompact;
    if (is_row_major(order, shape, own)) operand.form = Form::kDense;
  }
}

Arrays listed(Arrays arrays, const Places& more) {
  for (const Place& array : more) arrays.push_back(&array);
  return arrays;
}

class Arranger {
 public:
  Arranger(Problem& problem, const Dims& shape)
      : problem_(problem),
        operation_(problem.operation),
        shape_(shape),
        staged_(listed({}, problem.inputs)),
        by_row_(listed(listed({}, problem.totals), problem.seeds)),
        lead_(operation_.is_scan() ? problem.outputs.begin() : problem.inputs.begin()) {
    if (operation_.is_scan()) staged_ = listed(staged_, problem.outputs);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] <= 1) continue;
      if (!problem.rows.axes[axis]) {
        across_.add(axis);
      } else if (problem.rows.size != 0) {
        along_.add(axis);
      }
    }
  }

  // These return the order in which the items are taken.

  Axes rows_or_columns(bool by_axes) {
    if (by_axes && operation_.is_reduce() && problem_.op->source.commutative) {
      sort_as_in_memory(along_, *lead_);
    }
    // Few threads of a tile of columns have room for a large state.
    const auto* in_columns = std::ranges::find_if(staged_, [&](const Place* array) {
      return problem_.state_bytes <= kLargeStateBytes &&
             lies_in_columns(*array, across_, along_, shape_);
    });
    if (in_columns != staged_.end()) lead_ = *in_columns;
    if (in_columns != staged_.end() || problem_.op->traits.is_serial) {
      operation_.arrangement = Arrangement::kColumns;
    }
    sort_as_in_memory(across_, *lead_);

    const bool has_columns = operation_.has_columns();
    Axes order = has_columns ? joined(along_, across_) : joined(across_, along_);
    if (problem_.rows.size == 0) order = {};
    problem_.items = merge(has_columns ? along_ : order, shape_, staged_);
    if (has_columns) problem_.columns = merge(across_, shape_, staged_);
    const auto axis = static_cast<std::uint8_t>(problem_.rows.axis);
    problem_.row_walk =
        by_axes ? merge(across_, shape_, by_row_) : Walk{1, {problem_.rows.count}, {axis}};
    return order;
  }

  // Lines that have segments of their own, or that lie far apart, are laid end to end. The others
  // are the columns, and share one search for their segments.
  Axes segmented_columns() {
    sort_as_in_memory(across_, *lead_);
    const std::int64_t step =
        distance(along_.count != 0 ? lead_->strides[along_.order[along_.count - 1]] : 0);
    Axes batch;
    Axes columns;
    for (const std::uint8_t axis : across_.all()) {
      const bool varies = std::ranges::any_of(
          problem_.marks, [&](const Place& marks) { return marks.strides[axis] != 0; });
      (varies || distance(lead_->strides[axis]) > step ? batch : columns).add(axis);
    }
    operation_.joins_lines = batch.count != 0;
    const Axes steps = problem_.rows.size != 0 ? joined(batch, along_) : Axes{};
    problem_.items = merge(steps, shape_, staged_);
    problem_.columns =
        merge(columns, shape_, listed(listed(staged_, problem_.totals), problem_.seeds));

    std::array<std::int64_t, kMaxRank> extents{};
    std::ranges::copy(shape_, extents.begin());
    extents[problem_.rows.axis] = static_cast<std::int64_t>(problem_.rows.segments);
    if (problem_.rows.segments > 1) batch.add(problem_.rows.axis);
    problem_.row_walk = merge(batch, extents, listed(by_row_, problem_.marks));
    return joined(steps, columns);
  }

  // The lanes' axis is the last of the columns', and is merged with no other.
  Axes chunks(std::size_t lane_axis) {
    Axes outer;
    for (const std::uint8_t axis : across_.all()) {
      if (axis != lane_axis) outer.add(axis);
    }
    Walk& columns = problem_.columns;
    if (outer.count != 0) {
      columns = merge(outer, shape_, listed(listed(staged_, problem_.totals), problem_.seeds));
    }
    columns.extent[columns.rank] =
        lane_axis == problem_.rows.axis ? 1 : static_cast<std::uint64_t>(shape_[lane_axis]);
    columns.axis[columns.rank++] = static_cast<std::uint8_t>(lane_axis);
    const auto axis = static_cast<std::uint8_t>(problem_.rows.axis);
    problem_.items = {1, {problem_.rows.line_length}, {axis}};
    problem_.row_walk = {1, {problem_.rows.segments}, {axis}};
    operation_.has_long_steps = std::ranges::any_of(staged_, [&](const Place* array) {
      return std::abs(array->strides[axis]) * array->item_bytes() > INT32_MAX;
    });
    return {};
  }

 private:
  Problem& problem_;
  Operation& operation_;
  const Dims& shape_;
  Arrays staged_;
  Arrays by_row_;
  const Place* lead_;
  Axes across_;
  Axes along_;
};

}  // namespace

void arrange(Problem& problem, const Dims& shape, bool by_axes) {
  Operation& operation = problem.operation;
  Arranger arranger(problem, shape);
  const Axes order = problem.chunking ? arranger.chunks(problem.chunking->lane_axis)
                     : operation.arrangement == Arrangement::kSegmentedColumns
                         ? arranger.segmented_columns()
                         : arranger.rows_or_columns(by_axes);
  if (!problem.op->traits.is_serial) mark_dense(operation.inputs, problem.inputs, order, shape);
  if (operation.is_scan()) mark_dense(operation.outputs, problem.outputs, order, shape);
  operation.item_dims = static_cast<std::uint8_t>(problem.items.rank);
  operation.column_dims = static_cast<std::uint8_t>(problem.columns.rank);
  operation.row_dims = static_cast<std::uint8_t>(problem.row_walk.rank);
}

}  // namespace warpfold::detail
