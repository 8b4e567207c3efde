// What an Engine and its plans share: the backend, and the kernels loaded so far.
#pragma once

#include <warpfold/engine.h>

#include <atomic>
#include <memory>

#include "engine/kernel_table.h"
#include "engine/planner/planner.h"
#include "engine/programs/variant.h"
#include "runtime/backend.h"
#include "runtime/cache/kernel_store.h"

namespace warpfold::detail {

// Safe to use from many threads.
class EngineState {
 public:
  EngineState(const EngineOptions& options, const Tuning& tuning);

  // For tests, whose backend may inject faults.
  EngineState(const EngineOptions& options, const Tuning& tuning,
              std::unique_ptr<runtime::Backend> backend);

  runtime::Backend& backend() { return *backend_; }

  struct Reservation {
    std::size_t scratch_bytes = 0;
    std::shared_ptr<void> hold;  // must not outlive the engine
  };

  // Does all that run() would, bar the launch.
  Reservation prepare(const Request& request);
  void run(const Request& request);

  runtime::Kernel kernel_for(const Variant& variant, const Program& program);
  void launch(const runtime::Queue& queue, runtime::Kernel kernel, const runtime::Launch& launch);

  [[nodiscard]] std::uint8_t feature_level(const runtime::DeviceProperties& device) const {
    return detail::feature_level(device.architecture, portable_);
  }

  [[nodiscard]] EngineStats stats() const;

 private:
  runtime::Kernel kernel_for(const KernelSpec& spec, const OpDefinition& op);

  bool portable_;
  Tuning tuning_;
  std::unique_ptr<runtime::Backend> backend_;
  runtime::KernelStore store_;
  KernelTable<KernelSpec> kernels_;
  KernelTable<Variant> programs_;
  std::atomic<std::uint64_t> launches_ = 0;
};

// For tests and for tuning. Other values than the default's may give other bits.
Engine make_tuned_engine(const EngineOptions& options, const Tuning& tuning);

}  // namespace warpfold::detail
