// A Plan holds its call's plan, with the kernel loaded and the scratch reserved.
#include <algorithm>

#include "engine/call/invocation.h"
#include "engine/run/engine_state.h"

namespace warpfold {
namespace detail {

struct PlanState {
  PlanState(std::shared_ptr<EngineState> owner, const Invocation& made)
      : engine(std::move(owner)),
        bindings(made.bindings),
        prepared(engine->prepare(made.call, bindings)) {}

  std::shared_ptr<EngineState> engine;
  Bindings bindings;  // its addresses are not used
  EngineState::Prepared prepared;
};

namespace {

// A number may take the place of another, or of no seed at all, and strides may be spelled out.
void check_as_planned(const Call& call, const Call& planned) {
  for (const Role role : {Role::kInput, Role::kOutput, Role::kTotal, Role::kCount, Role::kIndices,
                          Role::kInit, Role::kOffsets, Role::kEnds, Role::kFlags, Role::kKeys,
                          Role::kUniqueKeys, Role::kRejected, Role::kTable, Role::kLength}) {
    const auto array = [&](const Call& any, std::size_t number) {
      return number < any.of(role).size() && any.of(role)[number].is_array() ? &any.of(role)[number]
                                                                             : nullptr;
    };
    for (std::size_t i = 0; i < std::max(call.of(role).size(), planned.of(role).size()); ++i) {
      const Operand* given = array(call, i);
      const Operand* wanted = array(planned, i);
      if (given == wanted || (given != nullptr && wanted != nullptr &&
                              given->type == wanted->type && given->shape == wanted->shape &&
                              strides_of(call, *given) == strides_of(planned, *wanted))) {
        continue;
      }
      const bool are_boundaries = std::ranges::count(kBoundaryRoles, role) != 0;
      call.refuse("{} is {}, but the plan is for {}",
                  are_boundaries     ? "boundaries"
                  : given != nullptr ? call.label(*given)
                                     : planned.label(*wanted),
                  array_text(given), array_text(wanted));
    }
  }
}

}  // namespace
}  // namespace detail

Plan Engine::plan_scan(const Views& inputs, const Views& outputs, const Op& op,
                       const ScanOptions& options) const {
  return Plan(std::make_shared<detail::PlanState>(
      state_, detail::Invocation(inputs, outputs, op, options)));
}

Plan Engine::plan_reduce(const Views& inputs, const Views& outputs, const Op& op,
                         const ReduceOptions& options) const {
  return Plan(std::make_shared<detail::PlanState>(
      state_, detail::Invocation(inputs, outputs, op, options)));
}

Plan Engine::plan_select(const Views& inputs, const Views& outputs, const View& count,
                         const Predicate& keep, const SelectOptions& options) const {
  return Plan(std::make_shared<detail::PlanState>(
      state_, detail::Invocation(inputs, outputs, count, keep, options)));
}

Plan::Plan(std::shared_ptr<const detail::PlanState> state) : state_(std::move(state)) {}

void Plan::launch(const Views& inputs, const Views& outputs, const LaunchOptions& options) const {
  using detail::Function;
  using detail::Role;
  const detail::Call& planned = state_->prepared.plan->call;
  const detail::Bindings& kept = state_->bindings;
  for (const auto& [given, name, takes] :
       {std::tuple{!options.total.empty(), "total", planned.function == Function::kScan},
        {!options.count.is_unused(), "count",
         planned.function == Function::kSelect || finds_runs(planned)},
        {!options.init.empty(), "init", planned.function != Function::kSelect}}) {
    if (given && !takes) planned.refuse("a {} has no `{}`", planned.name(), name);
  }

  // In the order of the Engine's own calls, so that this one equals the planned one.
  detail::Invocation made(planned);
  made.add(Role::kInput, inputs);
  made.add(Role::kOutput, outputs);
  made.add(Role::kTotal, options.total);
  made.add_if_used(Role::kCount, options.count);
  made.add_if_used(Role::kIndices, options.indices);
  made.add(Role::kRejected, options.rejected);
  made.add_if_used(Role::kUniqueKeys, options.unique_keys);
  made.add_if_used(planned.has(Role::kFlags)  ? Role::kFlags
                   : planned.has(Role::kKeys) ? Role::kKeys
                                              : Role::kOffsets,
                   options.boundaries);
  made.add_if_used(Role::kEnds, options.ends);
  made.add(options.init);
  for (const detail::Operand& seed : planned.of(Role::kInit)) {
    if (options.init.empty()) made.add(Role::kInit, seed.is_array() ? 0 : kept.numbers[seed.slot]);
  }
  made.add(Role::kTable, options.tables);
  made.add_if_used(Role::kLength, options.length);
  made.add(options.parameters, std::span(kept.numbers).last(planned.of(Role::kParameter).size()));
  if (made.call != planned) detail::check_as_planned(made.call, planned);

  made.bindings.stream = options.stream.value_or(kept.stream);
  made.bindings.checks_offsets = kept.checks_offsets;
  // A plan keeps no pointer, so planned scratch that is left out is none.
  if (options.scratch || kept.scratch) made.bindings.scratch = options.scratch.value_or(Scratch{});
  state_->engine->run(made.call, made.bindings, state_->prepared.plan);
}

std::size_t Plan::scratch_bytes() const noexcept { return state_->prepared.grid.scratch_bytes; }

}  // namespace warpfold
