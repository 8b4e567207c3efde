// Engine: a thin handle over EngineState.
#include "engine/access.h"
#include "engine/engine_state.h"
#include "engine/plan_state.h"

namespace warpfold {

Engine detail::make_tuned_engine(const EngineOptions& options, const Tuning& tuning) {
  return Access::make<Engine>(std::make_shared<EngineState>(options, tuning));
}

Engine::Engine() : Engine(EngineOptions{}) {}

Engine::Engine(const EngineOptions& options) : Engine(detail::make_tuned_engine(options, {})) {}

Engine::Engine(std::shared_ptr<detail::EngineState> state) : state_(std::move(state)) {}

void Engine::scan(const Views& inputs, const Views& outputs, const Op& op,
                  const ScanOptions& options) const {
  state_->run(detail::scan_request(inputs, outputs, op, options));
}

void Engine::reduce(const Views& inputs, const Views& outputs, const Op& op,
                    const ReduceOptions& options) const {
  state_->run(detail::reduce_request(inputs, outputs, op, options));
}

void Engine::select(const Views& inputs, const Views& outputs, const View& count,
                    const Predicate& keep, const SelectOptions& options) const {
  state_->run(detail::select_request(inputs, outputs, count, keep, options));
}

Plan Engine::plan_scan(const Views& inputs, const Views& outputs, const Op& op,
                       const ScanOptions& options) const {
  return detail::make_plan(state_, detail::Access::handle(op),
                           detail::scan_request(inputs, outputs, op, options));
}

Plan Engine::plan_reduce(const Views& inputs, const Views& outputs, const Op& op,
                         const ReduceOptions& options) const {
  return detail::make_plan(state_, detail::Access::handle(op),
                           detail::reduce_request(inputs, outputs, op, options));
}

Plan Engine::plan_select(const Views& inputs, const Views& outputs, const View& count,
                         const Predicate& keep, const SelectOptions& options) const {
  return detail::make_plan(state_, detail::Access::handle(keep),
                           detail::select_request(inputs, outputs, count, keep, options));
}

void Engine::synchronize(Stream stream) const {
  state_->backend().synchronize(state_->backend().queue(stream));
}

Device Engine::device() const noexcept { return state_->device(); }

std::string Engine::device_name() const {
  return state_->backend().device_name(state_->backend().queue(nullptr));
}

EngineStats Engine::stats() const { return state_->stats(); }

}  // namespace warpfold
