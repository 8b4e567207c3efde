// From a Call to its plan and its loaded kernels. launcher.cpp goes on from there.
#include "engine/run/engine_state.h"

#include "engine/codegen/stub.h"
#include "runtime/cache/loaded_kernels.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/digest.h"
#include "runtime/emulator/emulator_backend.h"
#include "runtime/trace.h"

namespace warpfold::detail {

EngineState::EngineState(const EngineOptions& options, const Tuning& tuning,
                         std::unique_ptr<runtime::Backend> backend)
    : device_(options.device),
      checks_pointers_(options.check_pointers),
      portable_(options.portable_kernels),
      tuning_(tuning),
      backend_(backend                 ? std::move(backend)
               : device_.is_emulator() ? runtime::make_emulator_backend(options.emulator)
                                       : runtime::make_cuda_backend(device_.ordinal())),
      scratch_(options, *backend_),
      store_(runtime::resolve_settings(options.cache), options.logger) {
  if (const auto& manifest = store_.settings().manifest) recorder_.emplace(*manifest);
}

PlanHandle EngineState::plan_for(const Call& call, Stream stream, runtime::Queue& queue,
                                 const PlanHandle& likely) {
  PlanHandle plan = likely && likely->call == call ? likely : plans_.find(call);
  if (plan && plan->stages.empty()) return plan;
  if (plan) queue = backend_->queue(stream);
  if (plan && plan->device == queue.device) return plan;
  Sequence sequence(call);
  if (!sequence.stages.empty()) queue = backend_->queue(stream);
  plan = std::make_shared<const CallPlan>(call, std::move(sequence), queue.device, tuning_);
  plans_.add(plan);
  return plan;
}

runtime::LoadedKernel EngineState::load(const CallPlan& plan, std::size_t stage,
                                        const runtime::Queue& queue) {
  if (const runtime::LoadedKernel kept = plan.kernels[stage].load(std::memory_order_acquire)) {
    kernels_.count_hit();
    return kept;
  }
  const Blueprint& kernel = plan.stages[stage].kernel;
  return plan.kernels[stage] =
             kernels_.obtain(kernel.key() + std::to_string(plan.device.architecture),
                             [&] { return build(plan, kernel, queue); });
}

runtime::LoadedKernel EngineState::build(const CallPlan& plan, const Blueprint& kernel,
                                         const runtime::Queue& queue) {
  const runtime::TraceRange range("compile or load");
  const int architecture = plan.device.architecture;
  const runtime::Stub stub = write_stub(kernel, level_for(architecture));
  runtime::LoadedKernel loaded = nullptr;
  try {
    store_.fetch(backend_->compiler(), stub, architecture, [&](const runtime::Entry& entry) {
      loaded = runtime::load_kernel(*backend_, queue, entry);
    });
  } catch (const Error& error) {
    // What a machine could not compile is what its next bundle needs.
    if (error.code() == ErrorCode::kNotCached || error.code() == ErrorCode::kNoCompiler)
      record(plan);
    if (error.code() != ErrorCode::kCompileFailed) throw;
    throw explained(error, plan.call.name(), kernel);
  }
  record(plan);
  return loaded;
}

void EngineState::compile_ahead(const Blueprint& kernel, int architecture) {
  if (!store_.settings().directory) return;
  if (device_.is_emulator()) architecture = backend_->queue({}).device.architecture;
  store_.fetch(backend_->compiler(), write_stub(kernel, level_for(architecture)), architecture,
               [](const runtime::Entry& /*entry*/) {});
}

void EngineState::record(const CallPlan& plan) {
  if (!recorder_) return;
  std::string texts;
  for (const Stage& stage : plan.stages) {
    texts += write_stub(stage.kernel, level_for(plan.device.architecture)).text;
  }
  if (const auto warning = recorder_->add({plan.call, portable_, runtime::digest_of(texts)})) {
    store_.log(LogLevel::kWarning, *warning);
  }
}

Grid EngineState::grid_of(const Stage& stage, const GridOptions& options,
                          runtime::LoadedKernel kernel, const runtime::Queue& queue) {
  const Program& program = *stage.kernel.program;
  const auto& spec = std::get<ProgramSpec>(stage.kernel.spec);
  const runtime::BlockNeeds needs{spec.threads, static_cast<std::uint32_t>(options.shared_bytes),
                                  spec.cluster_blocks};
  return plan_grid(program, spec, options,
                   needs_residency(program, options) ? backend_->residency(queue, kernel, needs)
                                                     : runtime::Residency{});
}

EngineState::Prepared EngineState::prepare(const Call& call, const Bindings& bindings) {
  runtime::Queue queue;
  Prepared prepared{plan_for(call, bindings.stream, queue)};
  const CallPlan& plan = *prepared.plan;
  plan.checks.check_numbers(call, bindings);
  prepared.grid.scratch_bytes = plan.array_bytes + plan.stage_bytes;
  for (std::size_t i = 0; i < plan.stages.size(); ++i) {
    const runtime::LoadedKernel kernel = load(plan, i, queue);
    runtime::Launch launch = plan.stages[i].launch;
    if (call.program) {
      const Grid grid = grid_of(plan.stages[i], call.grid, kernel, queue);
      launch = grid.launch;
      prepared.grid = {grid.blocks, device::volume(launch.blocks), launch.cooperative,
                       launch.scratch_bytes};
    }
    const bool reserves = !bindings.scratch && scratch_.keeps();
    prepared.hold =
        backend_->prepare(queue, kernel, launch.scratch_kind, reserves ? launch.scratch_bytes : 0);
  }
  return prepared;
}

EngineStats EngineState::stats() const {
  return {.launches = launches_,
          .memory_hits = kernels_.hits(),
          .disk_hits = store_.disk_hits(),
          .misses = store_.misses(),
          .compiles = store_.compiles(),
          .compile_seconds = store_.compile_seconds(),
          .bad_entries = store_.bad_entries(),
          .failed_stores = store_.failed_stores(),
          .scratch_allocations = backend_->scratch_account().allocations,
          .scratch_bytes =
              backend_->scratch_account().bytes + *backend_->scratch_account().graph_bytes};
}

}  // namespace warpfold::detail
