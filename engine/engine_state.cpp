#include "engine/engine_state.h"

#include <array>

#include "runtime/cuda/cuda_backend.h"
#include "runtime/emulator/emulator_backend.h"

namespace warpfold::detail {

EngineState::EngineState(const EngineOptions& options, const Tuning& tuning)
    : portable_(options.portable_kernels),
      tuning_(tuning),
      backend_(options.device.is_emulator() ? runtime::make_emulator_backend(options.emulator)
                                            : runtime::make_cuda_backend(options.device.ordinal())),
      store_(*backend_,
             options.cache.on_disk ? std::optional(options.cache.directory) : std::nullopt,
             options.logger) {}

// Only the threads that want this very kernel wait for its compile.
runtime::Kernel EngineState::kernel_for(const KernelSpec& spec) {
  std::unique_lock table_lock(kernels_mutex_);
  KernelSlot& slot = kernels_[spec];
  table_lock.unlock();
  if (slot.kernel == nullptr) {
    const std::lock_guard lock(slot.building);
    if (slot.kernel == nullptr)
      slot.kernel = store_.obtain(generate_source(spec), spec.architecture);
  }
  return slot.kernel;
}

EngineState::Reservation EngineState::prepare(const Problem& problem, Stream stream) {
  if (problem.results() == 0) return {};
  const runtime::Queue queue = backend_->queue(stream);
  const Schedule schedule = plan_schedule(problem, queue.device, portable_, tuning_);
  return {schedule.scratch_bytes,
          backend_->prepare(queue, kernel_for(schedule.spec), schedule.scratch_bytes)};
}

void EngineState::run(const Problem& problem, const View& input, const View& output,
                      Stream stream) {
  check_memory(problem, input, output);
  if (problem.results() == 0) return;
  const runtime::Queue queue = backend_->queue(stream);
  Schedule schedule = plan_schedule(problem, queue.device, portable_, tuning_);
  schedule.arguments.input = input.data();
  schedule.arguments.output = const_cast<void*>(output.data());  // it was not made from const data
  std::uint64_t seed = problem.seed.value_or(0);
  std::array<void*, 2> arguments{&schedule.arguments, &seed};
  backend_->launch(queue, kernel_for(schedule.spec),
                   {.blocks = schedule.blocks,
                    .threads = device::kThreads,
                    .shared_bytes = schedule.shared_bytes,
                    .may_start_early = schedule.spec.feature_level >= 90,
                    .scratch_bytes = schedule.scratch_bytes,
                    .scratch = &schedule.arguments.scratch,
                    .arguments = arguments.data()});
  launches_.fetch_add(1, std::memory_order_relaxed);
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
