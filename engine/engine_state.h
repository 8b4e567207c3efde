// What an Engine and its plans share: the backend, and the kernels loaded so far.
#pragma once

#include <warpfold/engine.h>

#include <atomic>
#include <memory>

#include "engine/ahead/manifest.h"
#include "engine/kernel_table.h"
#include "engine/planner/planner.h"
#include "engine/problem/memory.h"
#include "engine/programs/program_request.h"
#include "engine/recent_calls.h"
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

  // The first is what `request` comes to on the queue's device.
  runtime::Kernel kernel_for(const KernelSpec& spec, const Request& request,
                             const runtime::Queue& queue);
  runtime::Kernel kernel_for(const Variant& variant, const ProgramRequest& request,
                             const runtime::Queue& queue);

  // The scratch of these is `given`, else the allocator's, else the backend's.
  std::shared_ptr<void> prepare(const runtime::Queue& queue, runtime::Kernel kernel,
                                runtime::ScratchKind kind, std::size_t scratch_bytes,
                                const std::optional<Scratch>& given);
  void launch(const runtime::Queue& queue, runtime::Kernel kernel, runtime::Launch launch,
              const std::optional<Scratch>& given);

  // As Backend::borrow, but from the allocator if there is one.
  std::shared_ptr<void> borrow(const runtime::Queue& queue, std::size_t bytes);

  void check_reach(const Uses& uses, const runtime::Queue& queue) {
    if (checks_pointers_) uses.check_reach(*backend_, queue);
  }

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool has_allocator() const { return allocator_->allocate != nullptr; }
  [[nodiscard]] bool is_portable() const { return portable_; }
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] EngineStats stats() const;

 private:
  // `given` is the user's source: an operator or a program.
  template <class Spec, class Given, class AnyRequest>
  runtime::Kernel build(const Spec& spec, const Given& given, const AnyRequest& request,
                        std::string_view call, const runtime::Queue& queue);

  std::shared_ptr<void> allocate(const runtime::Queue& queue, std::size_t bytes);
  [[nodiscard]] bool lends_for_each_call() const {
    return has_allocator() && allocator_->lifetime == ScratchLifetime::kCall;
  }

  // Returns false, with nothing done, if `call` does not suit the request's stream.
  bool repeat(const Request& request, ReadyCall& call);
  void launch(const Request& request, const runtime::Queue& queue, runtime::Kernel kernel,
              runtime::Launch shape, device::Arguments& arguments, const std::uint64_t* operands);

  Device device_;
  std::shared_ptr<const Allocator> allocator_;  // what it gave a graph may outlive the engine
  bool checks_pointers_;
  bool portable_;
  Tuning tuning_;
  std::unique_ptr<runtime::Backend> backend_;
  runtime::KernelStore store_;
  KernelTable<KernelSpec> kernels_;
  KernelTable<Variant> programs_;
  RecentCalls recent_;
  std::atomic<std::uint64_t> launches_ = 0;
  std::optional<ManifestRecorder> recorder_;
};

// For tests and for tuning. Other values than the default's may give other bits.
Engine make_tuned_engine(const EngineOptions& options, const Tuning& tuning);

}  // namespace warpfold::detail
