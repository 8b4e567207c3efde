// What an Engine and its plans share: the backend, and the plans and kernels so far.
#pragma once

#include <warpfold/engine.h>

#include "engine/codegen/stub.h"
#include "engine/manifest/manifest.h"
#include "engine/plan/grid.h"
#include "engine/run/kernel_table.h"
#include "engine/run/plan_table.h"
#include "engine/run/scratch_source.h"
#include "runtime/cache/kernel_store.h"

namespace warpfold::detail {

// Safe to use from many threads.
class EngineState {
 public:
  // Other tunings may give other bits. A test may bring a backend that injects faults.
  explicit EngineState(const EngineOptions& options, const Tuning& tuning = {},
                       std::unique_ptr<runtime::Backend> backend = nullptr);

  // `likely` saves the search if it is the call's plan.
  void run(const Call& call, Bindings& bindings, const PlanHandle& likely = nullptr);

  struct Prepared {
    PlanHandle plan;
    GridPlan grid = {};               // of any other call than a program's, only its scratch
    std::shared_ptr<void> hold = {};  // of its last kernel's scratch; must not outlive the engine
  };

  // Does all that run() would, bar the launches. It follows no address.
  Prepared prepare(const Call& call, const Bindings& bindings);

  // Sets `queue` to the stream's, unless the call has no kernel.
  PlanHandle plan_for(const Call& call, Stream stream, runtime::Queue& queue,
                      const PlanHandle& likely = nullptr);

  // Compiles or finds the stage's kernel. It does not use the queue's stream, whose meaning may
  // depend on the thread.
  runtime::LoadedKernel load(const CallPlan& plan, std::size_t stage, const runtime::Queue& queue);

  // Puts the kernel in the disk cache, if there is one, and touches no device. The emulator needs
  // no `architecture`.
  void compile_ahead(const Blueprint& kernel, int architecture);

  void check_reach(const Call& call, const Bindings& bindings, const MemoryRules& rules,
                   const runtime::Queue& queue) {
    if (checks_pointers_) rules.check_reach(call, bindings, *backend_, queue);
  }

  runtime::Backend& backend() { return *backend_; }
  ScratchSource& scratch() { return scratch_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] EngineStats stats() const;

 private:
  class Launcher;

  [[nodiscard]] int level_for(int architecture) const {
    return std::min(feature_level(architecture, portable_),
                    static_cast<int>(tuning_.feature_level));
  }
  runtime::LoadedKernel build(const CallPlan& plan, const Blueprint& kernel,
                              const runtime::Queue& queue);
  void record(const CallPlan& plan);
  Grid grid_of(const Stage& stage, const GridOptions& options, runtime::LoadedKernel kernel,
               const runtime::Queue& queue);

  Device device_;
  bool checks_pointers_;
  bool portable_;
  Tuning tuning_;
  std::unique_ptr<runtime::Backend> backend_;
  ScratchSource scratch_;
  runtime::KernelStore store_;
  KernelTable kernels_;
  PlanTable plans_;
  std::atomic<std::uint64_t> launches_ = 0;
  std::optional<ManifestRecorder> recorder_;
};

// For tests and for tuning.
inline Engine make_tuned_engine(const EngineOptions& options, const Tuning& tuning) {
  return Engine(std::make_shared<EngineState>(options, tuning));
}

}  // namespace warpfold::detail
