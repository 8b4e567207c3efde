#include "engine/gradients/backward_call.h"

#include <algorithm>

#include "engine/operators/names.h"
#include "engine/problem/types.h"
#include "runtime/fail.h"
#include "runtime/once.h"

namespace warpfold::detail {
namespace {

using runtime::fail;
using Kind = Access::PartitionKind;

// One of the lists of GradientArrays.
struct List {
  std::string_view name;
  const Views& views;
  std::size_t count;  // that the operator has
  bool has_item_for_each_row;
  bool is_written;
};

std::array<List, 5> lists_of(const Request& forward, const GradientArrays& arrays) {
  const std::size_t inputs = forward.op->source.inputs.size();
  const bool reduces = forward.primitive == Primitive::kReduce;
  return {{{"inputs", arrays.inputs, inputs, false, false},
           {"outputs", arrays.outputs, 1, reduces, false},
           {"output_gradients", arrays.output_gradients, 1, reduces, false},
           {"input_gradients", arrays.input_gradients, inputs, false, true},
           {"init_gradients", arrays.init_gradients, 1, true, true}}};
}

const View* first_used(const Views& views) {
  const View* view = std::ranges::find(views, false, &View::is_unused);
  return view != views.end() ? view : nullptr;
}

Kernel zeroing_kernel() {
  return Kernel({.name = "zero outside segments",
                 .inputs = {{"offsets"}},
                 .outputs = {{"a"}, {"b"}},
                 .body = R"(
const i64 first = minimum(maximum(i64(offsets[0]), i64(0)), a.size());
const i64 end = minimum(maximum(i64(offsets[offsets.size() - 1]), first), a.size());
for (const i64 n : this_grid().strided(first + a.size() - end)) {
  const i64 item = n < first ? n : n - first + end;
  a[item] = ItemOf<decltype(a)>{};
  b[item] = ItemOf<decltype(b)>{};
})"});
}

}  // namespace

template <class Visitor>
void BackwardCall::for_each_array(Visitor visit) const {
  for (const List& list : lists_of(forward, arrays)) {
    for_each_used(list.views, list.name,
                  [&](const View& view, const Role& role) { visit(view, role, list); });
  }
}

BackwardCall::BackwardCall(const Request& given_forward, const GradientArrays& given_arrays,
                           std::string_view operators)
    : forward(given_forward), arrays(given_arrays) {
  if (!forward.op->is_built_in || !is_listed(operators, op())) {
    fail(ErrorCode::kUnsupported, "{}: {} has no gradient; these built-in ones do:{}",
         forward.call(), forward.op->title(), operators.substr(0, operators.size() - 1));
  }
  check_lists();
  shape = first_used(arrays.input_gradients)->shape();
  rows = cut_into_rows(forward.call(), shape, *forward.over);
  check_shapes();
  choose_accumulator();
  SmallList<ValueBits> values;
  encode_parameters(forward, accumulator, values);  // only to refuse what the forward call would
}

void BackwardCall::check_lists() const {
  const auto refuse = [&](std::string_view why) {
    fail(ErrorCode::kInvalidArgument, "{}: {}", forward.call(), why);
  };
  for (const List& list : lists_of(forward, arrays)) {
    if (list.views.empty() || list.views.size() == list.count) continue;
    refuse(fmt::format("{} has {} views, but {} needs {}", list.name, list.views.size(),
                       forward.op->title(), list.count));
  }
  if (first_used(arrays.output_gradients) == nullptr) refuse("output_gradients is missing");
  if (first_used(arrays.input_gradients) == nullptr) refuse("input_gradients has no array");
  if (!forward.totals.empty()) refuse("a scan's `total` has no gradient here; use reduce_vjp");
  if (forward.init.size() > (forward.op->takes_seed ? 1 : 0)) {
    refuse(fmt::format("init has more values than {} has seeds", forward.op->title()));
  }
  const bool wants_init = first_used(arrays.init_gradients) != nullptr;
  if (wants_init && forward.init.empty()) refuse("init_gradients is given, but `init` is not");
  if (kind() == Kind::kFlags && (wants_init || forward.primitive == Primitive::kReduce)) {
    refuse("head flags do not say how many segments there are; use offsets");
  }
}

void BackwardCall::check_shapes() const {
  for_each_array([&](const View& view, const Role& role, const List& list) {
    if (list.has_item_for_each_row) {
      row_strides_of(forward.call(), role, view, shape, *forward.over, rows);
    } else if (view.shape() != shape) {
      fail(ErrorCode::kInvalidArgument, "{}: {} has shape {}, but input_gradients has {}",
           forward.call(), role.text(), shape_text(view.shape()), shape_text(shape));
    }
    if (list.is_written) check_writable(forward.call(), view, role);
  });
}

void BackwardCall::choose_accumulator() {
  const bool takes_complex = forward.op->source.domain == Domain::kAny;
  const auto check = [&](std::string_view name, DType type) {
    if (takes_complex ? is_inexact(type) : is_float(type)) return;
    fail(ErrorCode::kInvalidArgument, "{}: {} is {}, but the gradient of {} needs floats",
         forward.call(), name, name_of(type), forward.op->title());
  };
  SmallList<DType> types;
  for_each_array([&](const View& view, const Role& role, const List& list) {
    check(role.text(), view.dtype());
    // Asking for one more gradient must not change the others.
    if (&list.views != &arrays.init_gradients) types.push_back(view.dtype());
  });
  accumulator = arithmetic_type(forward.accumulator.value_or(widest_of(types)));
  check("accumulator", accumulator);
}

void BackwardCall::check_memory(Uses& uses) const {
  if (const View* boundaries = Access::boundaries(*forward.over)) {
    uses.read(*boundaries, {kind() == Kind::kFlags ? "flags" : "offsets"});
  }
  for (const SeedValue& seed : forward.init) {
    if (const View* array = Access::array(seed)) uses.read(*array, {"init"});
  }
  for_each_array([&](const View& view, const Role& role, const List& list) {
    list.is_written ? uses.write(view, role) : uses.read(view, role);
  });
}

const View& BackwardCall::needed(const Views& views, std::string_view name) const {
  if (!views.empty() && !views[0].is_unused()) return views[0];
  fail(ErrorCode::kInvalidArgument, "{}: the gradient of {} reads {}, which is missing",
       forward.call(), forward.op->title(), name);
}

const View& BackwardCall::input() const { return needed(arrays.inputs, "inputs"); }

const View& BackwardCall::output() const { return needed(arrays.outputs, "outputs"); }

Views BackwardCall::init_gradient(std::size_t outputs) const {
  if (first_used(arrays.init_gradients) == nullptr) return {};
  Views totals = arrays.init_gradients;
  while (totals.size() < outputs) totals.push_back(unused);
  return totals;
}

SeedValue BackwardCall::init_or(double otherwise) const {
  return forward.init.empty() ? SeedValue(otherwise) : forward.init[0];
}

bool BackwardCall::rows_have_one_length() const {
  return kind() != Kind::kSegments && kind() != Kind::kFlags &&
         rows.count * rows.length == rows.size;
}

void BackwardCall::zero_outside_segments(Steps& steps) const {
  if (kind() != Kind::kSegments || rows.size == 0) return;
  static constinit runtime::Once<Kernel> kernel;
  const View& a = *first_used(arrays.input_gradients);
  const View& last = arrays.input_gradients[arrays.input_gradients.size() - 1];
  steps.launch(kernel.get(zeroing_kernel),
               {{"offsets", *Access::boundaries(*forward.over)},
                {"a", a},
                {"b", last.is_unused() ? a : last}},
               {.blocks = std::min<std::uint64_t>(rows.size / 4096 + 1, 1024)});
}

}  // namespace warpfold::detail
