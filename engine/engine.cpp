// Engine and Plan: thin handles over EngineState.
#include "engine/access.h"
#include "engine/engine_state.h"
#include "runtime/fail.h"

namespace warpfold {
namespace detail {

struct PlanState {
  std::shared_ptr<EngineState> engine;
  Problem problem;
  Dims input_shape;
  Dims output_shape;
  Stream stream;
  EngineState::Reservation reservation;
};

Engine make_tuned_engine(const EngineOptions& options, const Tuning& tuning) {
  return Access::make<Engine>(std::make_shared<EngineState>(options, tuning));
}

namespace {

Plan make_plan(const std::shared_ptr<EngineState>& engine, const Problem& problem,
               const View& input, const View& output, Stream stream) {
  return Access::make<Plan>(std::make_shared<const PlanState>(PlanState{
      engine, problem, input.shape(), output.shape(), stream, engine->prepare(problem, stream)}));
}

void check_as_planned(std::string_view call, std::string_view role, const View& view, DType type,
                      const Dims& shape) {
  if (view.dtype() != type || view.shape() != shape) {
    runtime::fail(ErrorCode::kInvalidArgument, "{}: {} is {} {}, but the plan is for {} {}", call,
                  role, name_of(view.dtype()), shape_text(view.shape()), name_of(type),
                  shape_text(shape));
  }
  check_contiguous(call, role, view);
}

}  // namespace
}  // namespace detail

Engine::Engine() : Engine(EngineOptions{}) {}

Engine::Engine(const EngineOptions& options) : Engine(detail::make_tuned_engine(options, {})) {}

Engine::Engine(std::shared_ptr<detail::EngineState> state) : state_(std::move(state)) {}

void Engine::scan(const View& input, const View& output, const Op& op,
                  const ScanOptions& options) const {
  state_->run(detail::describe_scan(input, output, op, options), input, output, options.stream);
}

void Engine::reduce(const View& input, const View& output, const Op& op,
                    const ReduceOptions& options) const {
  state_->run(detail::describe_reduce(input, output, op, options), input, output, options.stream);
}

Plan Engine::plan_scan(const View& input, const View& output, const Op& op,
                       const ScanOptions& options) const {
  return detail::make_plan(state_, detail::describe_scan(input, output, op, options), input, output,
                           options.stream);
}

Plan Engine::plan_reduce(const View& input, const View& output, const Op& op,
                         const ReduceOptions& options) const {
  return detail::make_plan(state_, detail::describe_reduce(input, output, op, options), input,
                           output, options.stream);
}

void Engine::synchronize(Stream stream) const {
  state_->backend().synchronize(state_->backend().queue(stream));
}

std::string Engine::device_name() const {
  return state_->backend().device_name(state_->backend().queue(nullptr));
}

EngineStats Engine::stats() const { return state_->stats(); }

Plan::Plan(std::shared_ptr<const detail::PlanState> state) : state_(std::move(state)) {}

void Plan::launch(const View& input, const View& output, Stream stream) const {
  const detail::Operation& operation = state_->problem.operation;
  detail::check_as_planned(operation.call(), "input", input, operation.input, state_->input_shape);
  detail::check_as_planned(operation.call(), "output", output, operation.output,
                           state_->output_shape);
  state_->engine->run(state_->problem, input, output, stream);
}

void Plan::launch(const View& input, const View& output) const {
  launch(input, output, state_->stream);
}

std::size_t Plan::scratch_bytes() const noexcept { return state_->reservation.scratch_bytes; }

}  // namespace warpfold
