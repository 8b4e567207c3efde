// A Plan is a request that owns its parts, with its kernel loaded and its scratch reserved.
#include <algorithm>

#include "engine/access.h"
#include "engine/plan_state.h"
#include "engine/problem/saved_request.h"
#include "runtime/fail.h"

namespace warpfold {
namespace detail {

using runtime::fail;

struct PlanState {
  PlanState(std::shared_ptr<EngineState> owner, const DefinitionHandle& op, const Request& given)
      : engine(std::move(owner)), saved(op, given), reservation(engine->prepare(given)) {}

  std::shared_ptr<EngineState> engine;
  SavedRequest saved;
  EngineState::Reservation reservation;
};

Plan make_plan(const std::shared_ptr<EngineState>& engine, const DefinitionHandle& op,
               const Request& request) {
  return Access::make<Plan>(std::make_shared<const PlanState>(engine, op, request));
}

namespace {

// Null and `unused` both mean no array.
void check_as_planned(std::string_view call, const Role& role, const View* view,
                      const View* planned) {
  const auto is_there = [](const View* any) { return any != nullptr && !any->is_unused(); };
  if (!is_there(view) && !is_there(planned)) return;
  if (is_there(view) && is_there(planned) && view->dtype() == planned->dtype() &&
      view->shape() == planned->shape() &&
      strides_of(call, role, *view) == strides_of(call, role, *planned)) {
    return;
  }
  fail(ErrorCode::kInvalidArgument, "{}: {} is {}, but the plan is for {}", call, role.text(),
       view_text(view), view_text(planned));
}

void replace(std::string_view call, std::string_view kind, std::span<const View> views,
             std::span<const View>& planned) {
  const std::size_t count = std::max(views.size(), planned.size());
  for (std::size_t i = 0; i < count; ++i) {
    check_as_planned(call, {kind, i, count}, i < views.size() ? &views[i] : nullptr,
                     i < planned.size() ? &planned[i] : nullptr);
  }
  planned = views;
}

// Numbers may take the place of other numbers, or of no seed at all.
void replace_seed(Request& request, const Seed& init) {
  const std::size_t count = std::max(init.size(), request.init.size());
  for (std::size_t i = 0; i < count; ++i) {
    check_as_planned(request.call(), {"init", i, count},
                     i < init.size() ? Access::array(init[i]) : nullptr,
                     i < request.init.size() ? Access::array(request.init[i]) : nullptr);
  }
  if (!init.empty()) request.init = init;
}

Arguments merged(const Arguments& given, std::span<const Argument> planned) {
  Arguments all = given;
  for (const Argument& argument : planned) {
    if (std::ranges::count(given, argument.name, &Argument::name) == 0) all.push_back(argument);
  }
  return all;
}

}  // namespace
}  // namespace detail

Plan::Plan(std::shared_ptr<const detail::PlanState> state) : state_(std::move(state)) {}

void Plan::launch(const Views& inputs, const Views& outputs, const LaunchOptions& options) const {
  using detail::Access;
  using detail::Primitive;
  detail::Request request = state_->saved.request();
  const std::string_view call = request.call();
  const Primitive primitive = request.primitive;
  for (const auto& [given, name, takes] :
       {std::tuple{!options.total.empty(), "total", primitive == Primitive::kScan},
        {!options.count.is_unused(), "count", primitive == Primitive::kSelect},
        {!options.init.empty(), "init", primitive != Primitive::kSelect}}) {
    if (given && !takes)
      runtime::fail(ErrorCode::kInvalidArgument, "{0}: a {0} has no `{1}`", call, name);
  }

  detail::replace(call, "input", inputs, request.inputs);
  detail::replace(call, "output", outputs,
                  primitive == Primitive::kReduce ? request.totals : request.outputs);
  if (primitive == Primitive::kScan) detail::replace(call, "total", options.total, request.totals);
  if (primitive == Primitive::kSelect)
    detail::replace(call, "count", {&options.count, 1}, request.totals);
  detail::replace(call, "indices", {&options.indices, 1}, request.indices);
  detail::replace_seed(request, options.init);
  Partition over = *request.over;
  detail::check_as_planned(call, {"boundaries"}, &options.boundaries, Access::boundaries(over));
  if (!options.boundaries.is_unused()) Access::set_boundaries(over, options.boundaries);
  const Arguments parameters = detail::merged(options.parameters, request.parameters);
  request.over = &over;
  request.parameters = parameters;
  request.stream = options.stream.value_or(request.stream);
  // A plan keeps no pointer, so planned scratch that is left out is none.
  if (options.scratch || request.scratch) request.scratch = options.scratch.value_or(Scratch{});
  state_->engine->run(request);
}

std::size_t Plan::scratch_bytes() const noexcept { return state_->reservation.scratch_bytes; }

}  // namespace warpfold
