#include "engine/engine_state.h"

#include <array>

#include "engine/access.h"
#include "engine/planner/operand_words.h"
#include "engine/problem/memory.h"
#include "engine/stub/diagnostics.h"
#include "engine/stub/program_stub.h"
#include "engine/stub/stub.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/emulator/emulator_backend.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

// `given` is the user's source: an operator or a program.
template <class Spec, class Given>
runtime::Kernel build(runtime::KernelStore& store, std::string_view call, const Spec& spec,
                      const Given& given) {
  try {
    return store.obtain(generate_source(spec, given), spec.architecture);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCompileFailed) throw;
    const std::optional<std::string> explained = explain_failure(given, error.what());
    if (!explained) throw;
    runtime::fail(ErrorCode::kCompileFailed, "{}: {}", call, *explained);
  }
}

}  // namespace

EngineState::EngineState(const EngineOptions& options, const Tuning& tuning)
    : EngineState(options, tuning,
                  options.device.is_emulator()
                      ? runtime::make_emulator_backend(options.emulator)
                      : runtime::make_cuda_backend(options.device.ordinal())) {}

EngineState::EngineState(const EngineOptions& options, const Tuning& tuning,
                         std::unique_ptr<runtime::Backend> backend)
    : portable_(options.portable_kernels),
      tuning_(tuning),
      backend_(std::move(backend)),
      store_(*backend_,
             options.cache.on_disk ? std::optional(options.cache.directory) : std::nullopt,
             options.logger) {}

runtime::Kernel EngineState::kernel_for(const KernelSpec& spec, const OpDefinition& op) {
  return kernels_.obtain(spec, [&] { return build(store_, spec.operation.call(), spec, op); });
}

runtime::Kernel EngineState::kernel_for(const Variant& variant, const Program& program) {
  return programs_.obtain(variant, [&] { return build(store_, program.call(), variant, program); });
}

void EngineState::launch(const runtime::Queue& queue, runtime::Kernel kernel,
                         const runtime::Launch& launch) {
  backend_->launch(queue, kernel, launch);
  launches_.fetch_add(1, std::memory_order_relaxed);
}

EngineState::Reservation EngineState::prepare(const Request& request) {
  const Problem problem = describe(request);
  check_outputs(request);
  if (problem.writes_nothing()) return {};
  const runtime::Queue queue = backend_->queue(request.stream);
  const Schedule schedule = plan_schedule(problem, queue.device, portable_, tuning_);
  operand_words(problem, schedule);  // only to refuse now what a launch would
  return {schedule.scratch_bytes,
          backend_->prepare(queue, kernel_for(schedule.spec, *problem.op),
                            runtime::ScratchKind::kLookBack, schedule.scratch_bytes)};
}

void EngineState::run(const Request& request) {
  const Problem problem = describe(request);
  check_memory(request, problem);
  if (Access::checks(*request.over)) {
    check_offsets(problem, request.call(), *backend_, backend_->queue(request.stream));
  }
  if (problem.writes_nothing()) return;
  const runtime::Queue queue = backend_->queue(request.stream);
  Schedule schedule = plan_schedule(problem, queue.device, portable_, tuning_);
  const OperandWords words = operand_words(problem, schedule);
  std::array<void*, 2> arguments{&schedule.arguments, const_cast<std::uint64_t*>(words.begin())};
  launch(queue, kernel_for(schedule.spec, *problem.op),
         {.blocks = {schedule.blocks},
          .threads = {device::kThreads},
          .shared_bytes = schedule.shared_bytes,
          .may_start_early = schedule.spec.feature_level >= 90,
          .scratch_bytes = schedule.scratch_bytes,
          .scratch = &schedule.arguments.scratch,
          .arguments = arguments.data()});
}

EngineStats EngineState::stats() const {
  return {.launches = launches_,
          .compiles = store_.compiles(),
          .disk_hits = store_.disk_hits(),
          .compile_seconds = store_.compile_seconds(),
          .scratch_allocations = backend_->scratch_counters().allocations,
          .scratch_bytes = backend_->scratch_counters().bytes};
}

}  // namespace warpfold::detail
