#include "engine/problem/problem.h"

#include <algorithm>

#include "engine/access.h"
#include "engine/dtype_traits.h"
#include "engine/problem/layout.h"
#include "engine/problem/types.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using runtime::fail;
using Kind = Access::PartitionKind;

void check_count(const Request& request, std::string_view what, std::size_t given,
                 std::size_t wanted) {
  if (given == wanted) return;
  fail(ErrorCode::kInvalidArgument, "{}: {} has {} {}{}, but the call gives {}{}", request.call(),
       request.op->title(), wanted, what, wanted == 1 ? "" : "s", given,
       what == "output" && given < wanted ? "; pass `unused` for one that is not wanted" : "");
}

void check_counts(const Request& request) {
  const OpSource& source = request.op->source;
  const auto any_used = [](std::span<const View> views) {
    return !std::ranges::all_of(views, &View::is_unused);
  };
  check_count(request, "input", request.inputs.size(), source.inputs.size());
  if (std::ranges::any_of(request.inputs, &View::is_unused)) {
    fail(ErrorCode::kInvalidArgument, "{}: an input cannot be `unused`", request.call());
  }
  if (request.primitive == Primitive::kSelect) {
    if (request.outputs.size() <= request.inputs.size()) return;
    fail(ErrorCode::kInvalidArgument, "select: {} outputs are more than the {} inputs",
         request.outputs.size(), request.inputs.size());
  }
  const auto outputs = request.primitive == Primitive::kScan ? request.outputs : request.totals;
  check_count(request, "output", outputs.size(), source.outputs.size());
  if (!any_used(outputs)) {
    fail(ErrorCode::kInvalidArgument, "{}: every output is `unused`", request.call());
  }
  if (!request.totals.empty()) {
    check_count(request, "output", request.totals.size(), source.outputs.size());
  }
  if (!request.init.empty()) {
    check_count(request, "seed", request.init.size(),
                request.op->takes_seed ? source.seeds.size() : 0);
  }
}

void check_partition(const Request& request) {
  const Partition& over = *request.over;
  if (Access::kind(over) != Kind::kFlags) return;
  if (!request.totals.empty()) {
    fail(ErrorCode::kInvalidArgument,
         "{}: head flags do not say how many totals there are; use offsets", request.call());
  }
  if (const DType type = Access::boundaries(over)->dtype(); size_of(type) != 1) {
    fail(ErrorCode::kInvalidArgument, "scan: flags are {}, but must be bool, i8 or u8",
         name_of(type));
  }
}

class Describer {
 public:
  Describer(const Request& request, Problem& problem)
      : request_(request),
        call_(request.call()),
        shape_(request.inputs[0].shape()),
        problem_(problem),
        operation_(problem.operation) {}

  void add_inputs() const {
    if (operation_.flagged) {
      operation_.inputs[0] = {boolean, Form::kStrided};
      problem_.inputs.push_back(
          item_array(*Access::boundaries(*request_.over), {"flags"}, boolean));
    }
    for_each_used(request_.inputs, "input", [&](const View& view, const Role& role) {
      operation_.inputs[problem_.inputs.size()] = {view.dtype(), Form::kStrided};
      problem_.inputs.push_back(item_array(view, role, view.dtype()));
    });
  }

  void add_outputs() const {
    for_each_used(request_.outputs, "output", [&](const View& view, const Role& role) {
      check_index_type(view, role);
      operation_.outputs[role.number] = {view.dtype(), Form::kStrided};
      problem_.outputs.push_back(item_array(view, role, view.dtype()));
    });
  }

  void add_selected() const {
    for_each_used(request_.outputs, "output", [&](const View& view, const Role& role) {
      if (const DType type = request_.inputs[role.number].dtype(); view.dtype() != type) {
        fail(ErrorCode::kInvalidArgument, "select: {} is {}, but must be {}, as its input is",
             role.text(), name_of(view.dtype()), name_of(type));
      }
      add_selected(view, role, role.number);
    });
    const std::uint64_t size = problem_.rows.size;
    for_each_used(request_.indices, "indices", [&](const View& view, const Role& role) {
      check_holds(call_, role, view.dtype(), std::max<std::uint64_t>(size, 1) - 1);
      add_selected(view, role, request_.inputs.size());
    });
    for_each_used(request_.totals, "count", [&](const View& view, const Role& role) {
      check_holds(call_, role, view.dtype(), size);
      if (count_items(call_, "count", view.shape()) != 1) {
        fail(ErrorCode::kInvalidArgument, "select: count has shape {}, but must be a single item",
             shape_text(view.shape()));
      }
      operation_.totals[0] = {view.dtype(), Form::kStrided};
      problem_.totals.push_back({view.data(), view.dtype(), strides_of(call_, role, view), {}});
    });
  }

  void add_totals() const {
    for_each_used(request_.totals, totals_role(request_), [&](const View& view, const Role& role) {
      check_index_type(view, role);
      operation_.totals[role.number] = {view.dtype(), Form::kStrided};
      problem_.totals.push_back(row_array(view, role));
    });
  }

  // With no init the kernel is the one for values from the host, so that the two share it.
  void add_seeds() const {
    const std::vector<Field>& fields = request_.op->source.seeds;
    problem_.seeded = !request_.init.empty();
    for (std::size_t number = 0; request_.op->takes_seed && number < fields.size(); ++number) {
      const DType type = type_of(fields[number], operation_.accumulator);
      const View* array = problem_.seeded ? Access::array(request_.init[number]) : nullptr;
      Operand seed{nullptr, type, {}, {}};
      if (array != nullptr) {
        seed = seed_array(*array, {"init", number, fields.size()}, type);
      } else if (problem_.seeded) {
        seed.value = encode_value(call_, "init", *Access::scalar(request_.init[number]), type);
      }
      operation_.seeds[number] = {seed.type, array != nullptr ? Form::kStrided : Form::kValue};
      problem_.seeds.push_back(seed);
    }
  }

 private:
  [[nodiscard]] Operand item_array(const View& view, const Role& role, DType type) const {
    if (view.shape() != shape_) {
      fail(ErrorCode::kInvalidArgument, "{}: {} shape {} differs from input shape {}", call_,
           role.text(), shape_text(view.shape()), shape_text(shape_));
    }
    return {view.data(), type, strides_of(call_, role, view), {}};
  }

  [[nodiscard]] Operand row_array(const View& view, const Role& role) const {
    return {view.data(),
            view.dtype(),
            row_strides_of(call_, role, view, shape_, *request_.over, problem_.rows),
            {}};
  }

  [[nodiscard]] Operand seed_array(const View& view, const Role& role, DType type) const {
    if (view.is_unused()) fail(ErrorCode::kInvalidArgument, "{}: a seed cannot be `unused`", call_);
    check_seed_type(call_, role, view.dtype(), type);
    if (count_items(call_, "init", view.shape()) != 1) return row_array(view, role);
    return {view.data(), view.dtype(), strides_of(call_, role, view), {}};
  }

  void add_selected(const View& view, const Role& role, std::size_t number) const {
    const std::uint64_t length = count_items(call_, role.kind, view.shape());
    if (view.shape().size() != 1 || (!problem_.outputs.empty() && length != problem_.capacity)) {
      fail(ErrorCode::kInvalidArgument,
           "select: {} has shape {}, but the outputs must have one dimension and one length",
           role.text(), shape_text(view.shape()));
    }
    problem_.capacity = length;
    operation_.outputs[number] = {view.dtype(), Form::kStrided};
    problem_.outputs.push_back({view.data(), view.dtype(), strides_of(call_, role, view), {}});
  }

  void check_index_type(const View& view, const Role& role) const {
    if (request_.op->index_output != role.number) return;
    check_holds(call_, role, view.dtype(), std::max<std::uint64_t>(problem_.rows.length, 1) - 1);
    const bool has_empty = request_.exclusive || operation_.arrangement == Arrangement::kSegments;
    if (has_empty && traits_of(view.dtype()).kind != TypeKind::kSigned) {
      fail(ErrorCode::kInvalidArgument,
           "{}: {} is {}, but must be signed: the index of no items is -1", call_, role.text(),
           name_of(view.dtype()));
    }
  }

  const Request& request_;
  std::string_view call_;
  const Dims& shape_;
  Problem& problem_;
  Operation& operation_;
};

void check_sizes(const Problem& problem) {
  const std::string_view call = problem.operation.call();
  if (const std::uint32_t bytes = problem.state_bytes; bytes > kMaxStateBytes) {
    fail(ErrorCode::kUnsupported, "{}: in {} the state of {} is {} bytes; the limit is {}", call,
         name_of(problem.operation.accumulator), problem.op->title(), bytes, kMaxStateBytes);
  }
  std::size_t bytes = 0;
  for (const Operand& array : problem.inputs) bytes += array.item_bytes();
  for (const Operand& array : problem.outputs) bytes += array.item_bytes();
  if (bytes > kMaxItemBytes + (problem.operation.flagged ? 1 : 0)) {
    fail(ErrorCode::kUnsupported, "{}: an item of every array is {} bytes in all; the limit is {}",
         call, bytes, kMaxItemBytes);
  }
}

// templates/kernels/flagged.cuh puts its marks after the state.
std::uint32_t flagged_bytes(const Problem& problem) {
  return problem.state_bytes +
         struct_alignment(problem.op->source.state, problem.operation.accumulator);
}

}  // namespace

Problem describe(const Request& request) {
  check_counts(request);
  check_partition(request);
  const Kind kind = Access::kind(*request.over);
  Problem problem;
  Operation& operation = problem.operation;
  operation.primitive = request.primitive;
  operation.accumulator = choose_accumulator(request);
  problem.op = &request.op->in(operation.accumulator);
  operation.op = problem.op->key;
  operation.exclusive = request.exclusive;
  operation.reverse = request.reverse;
  operation.flagged = kind == Kind::kFlags;
  problem.rows = cut_into_rows(request.call(), request.inputs[0].shape(), *request.over);
  problem.state_bytes = struct_bytes(problem.op->source.state, operation.accumulator);
  if (kind == Kind::kSegments) {
    operation.arrangement = Arrangement::kSegments;
    operation.offsets = Access::boundaries(*request.over)->dtype();
    problem.offsets = Access::boundaries(*request.over)->data();
  }

  const Describer describer(request, problem);
  describer.add_inputs();
  if (request.primitive == Primitive::kSelect) {
    describer.add_selected();
  } else {
    describer.add_outputs();
    describer.add_totals();
    describer.add_seeds();
  }
  encode_parameters(request, operation.accumulator, problem.parameters);
  check_sizes(problem);
  if (operation.flagged) problem.state_bytes = flagged_bytes(problem);

  const bool has_empty_rows = problem.rows.length == 0 && problem.rows.count != 0;
  if (has_empty_rows && request.op->needs_items && !problem.seeded && !problem.totals.empty() &&
      kind != Kind::kSegments) {
    fail(ErrorCode::kInvalidArgument,
         "{}: {} has no result for no items, and the input's shape is {}", request.call(),
         request.op->title(), shape_text(request.inputs[0].shape()));
  }
  if (problem.rows.size == 0 && operation.is_scan()) {
    // Only the totals are left to write.
    operation.primitive = Primitive::kReduce;
    operation.exclusive = operation.reverse = false;
    operation.outputs = {};
    problem.outputs = {};
  }
  arrange(problem, request.inputs[0].shape(), kind);
  return problem;
}

}  // namespace warpfold::detail
