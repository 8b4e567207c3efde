// Segmented columns cost a staged tile a search, a look-back and some work for each segment, all
// while its shared memory holds up other loads. So where it can, a thread takes some neighbouring
// columns as one, straight from global memory, and a tile is as tall as the planner likes.
#include <utility>

#include "engine/call/problem.h"

namespace warpfold::detail {
namespace {

constexpr std::uint32_t kMostColumns = 8;
constexpr std::uint32_t kMostWideStateBytes = 64;

// With fewer to a line, the lanes of a warp are in too many segments at once.
constexpr std::uint64_t kLeastLanes = 16;
constexpr std::uint64_t kLeastLineBytes = 256;

// A scan reads the end of each piece twice, and with long segments that is all of it.
constexpr std::uint64_t kMostMeanSteps = 128;

bool suits(const Problem& problem) {
  const Operation& operation = problem.operation;
  const Rows& rows = problem.rows;
  return operation.arrangement == Arrangement::kSegmentedColumns && rows.size != 0 &&
         problem.columns.inner_stride(problem.inputs[0]) == 1 && !operation.lacks_inputs &&
         !problem.op->has_shapes() && problem.stages_all() &&
         problem.op->algebra <= Algebra::kSum && !problem.nests() &&
         (operation.is_reduce() || rows.line_length <= kMostMeanSteps * rows.segments);
}

// Returns 0 if the lines are too short.
std::uint32_t columns_for_a_thread(const Problem& problem) {
  std::uint32_t widest = 1;
  for (const Places* arrays : {&problem.inputs, &problem.outputs}) {
    for (const Place& array : *arrays) widest = std::max(widest, array.item_bytes());
  }
  const std::uint64_t inner = problem.columns.inner_extent();
  for (std::uint32_t count = std::min(kMostColumns, device::kVectorBytes / widest);
       count * widest >= device::kVectorBytes / 2 && count > 1; count /= 2) {
    if (inner % count == 0 && inner / count >= kLeastLanes && inner * widest >= kLeastLineBytes &&
        count * problem.state_bytes <= kMostWideStateBytes)
      return count;
  }
  return 0;
}

}  // namespace

void widen(Problem& problem) {
  const std::uint32_t count = suits(problem) ? columns_for_a_thread(problem) : 0;
  if (count == 0) return;
  Walk& columns = problem.columns;
  const std::size_t axis = columns.axis[columns.rank - 1];
  for (Places* arrays : {&problem.inputs, &problem.outputs, &problem.totals, &problem.seeds}) {
    for (Place array : std::exchange(*arrays, {})) {
      array.element_strides = {array.strides[axis]};
      array.strides[axis] *= count;
      arrays->push_back(array);
    }
  }
  for (Forms* forms : {&problem.operation.inputs, &problem.operation.outputs}) {
    for (OperandForm& array : *forms) {
      if (array.form != Form::kAbsent) array.form = Form::kStrided;
    }
  }
  columns.extent[columns.rank - 1] /= count;
  for (std::uint64_t* total : {&problem.rows.size, &problem.rows.lines, &problem.rows.count}) {
    *total /= count;
  }
  problem.op = widened(problem.op, problem.operation.accumulator, count);
  problem.state_bytes *= count;
  problem.operation.is_wide = true;
  choose_units(problem);
}

}  // namespace warpfold::detail
