// The calls of Kernel, Loop and Engine that run a user's own source.
#include <array>

#include "engine/access.h"
#include "engine/engine_state.h"
#include "engine/planner/grid.h"
#include "engine/problem/memory.h"
#include "engine/programs/binding.h"
#include "groups/grid_layout.cuh"
#include "runtime/fail.h"
#include "runtime/trace.h"

namespace warpfold {
namespace {

using detail::Access;
using detail::Grid;

// A call whose arguments and options are checked.
template <class Options>
class ProgramCall {
 public:
  ProgramCall(detail::EngineState& engine, const detail::Program& program,
              const KernelArguments& arguments, const Options& options)
      : engine_(engine),
        program_(program),
        options_(options),
        request_{&program, &arguments, &options},
        bound_(detail::bind(program, arguments)),
        queue_(engine.backend().queue(options.stream)),
        range_(program.call()) {
    detail::complete_variant(bound_.variant, request_, queue_.device.architecture,
                             engine.is_portable());
    if (bound_.words.empty()) bound_.words.push_back(0);
  }

  void check_pointers(const View* status, std::size_t scratch_bytes) const {
    detail::Uses uses(program_.call());
    detail::check_pointers(program_, bound_, status, uses);
    uses.write(options_.scratch, scratch_bytes);
    engine_.check_reach(uses, queue_);
  }

  // Compiles the kernel if it must. `options` differ from the call's in nothing that is compiled.
  Grid plan(const Options& options) {
    const detail::Variant& variant = bound_.variant;
    kernel_ = engine_.kernel_for(variant, request_, queue_);
    const auto residency = [&] {
      return engine_.backend().residency(
          queue_, kernel_,
          {variant.block_shape(), static_cast<std::uint32_t>(options.shared_bytes),
           variant.cluster_blocks});
    };
    if constexpr (std::is_same_v<Options, LoopOptions>) {
      return plan_grid(detail::LoopBytes(program_, variant), options, residency());
    } else {
      return plan_grid(variant, options,
                       detail::needs_residency(options) ? residency() : runtime::Residency{});
    }
  }

  GridPlan prepare() {
    const auto [launch, blocks] = plan(options_);
    engine_.prepare(queue_, kernel_, launch.scratch_kind, launch.scratch_bytes, options_.scratch);
    return {blocks, device::volume(launch.blocks), launch.cooperative, launch.scratch_bytes};
  }

  // `first` is the kernel's first argument, which holds `scratch`.
  void launch(runtime::Launch launch, const View* status, void* first, void** scratch) {
    // Only now is it known how much of it is used.
    if (options_.scratch) check_pointers(status, launch.scratch_bytes);
    std::array<void*, 2> arguments{first, const_cast<std::uint64_t*>(bound_.words.begin())};
    launch.scratch = scratch;
    launch.arguments = arguments.data();
    engine_.launch(queue_, kernel_, launch, options_.scratch);
  }

 private:
  detail::EngineState& engine_;
  const detail::Program& program_;
  const Options& options_;
  detail::ProgramRequest request_;
  detail::BoundCall bound_;
  runtime::Queue queue_;
  runtime::TraceRange range_;
  runtime::Kernel kernel_ = nullptr;
};

}  // namespace

void detail::complete_variant(Variant& variant, const ProgramRequest& request, int architecture,
                              bool portable) {
  variant.architecture = static_cast<std::uint16_t>(architecture);
  variant.feature_level = feature_level(architecture, portable);
  std::visit([&](const auto* options) { apply_options(variant, *options); }, request.options);
}

GridPlan detail::prepare_program(EngineState& engine, const ProgramRequest& request) {
  return std::visit(
      [&](const auto* options) {
        return ProgramCall(engine, *request.program, *request.arguments, *options).prepare();
      },
      request.options);
}

Kernel::Kernel(const KernelSource& source)
    : program_(std::make_shared<const detail::Program>(detail::define(source))) {}

std::string_view Kernel::name() const { return program_->name; }

Loop::Loop(const LoopSource& source)
    : program_(std::make_shared<const detail::Program>(detail::define(source))) {}

std::string_view Loop::name() const { return program_->name; }

void detail::launch_kernel(EngineState& engine, const Kernel& kernel,
                           const KernelArguments& arguments, const KernelOptions& options) {
  ProgramCall call(engine, Access::program(kernel), arguments, options);
  call.check_pointers(nullptr, 0);
  if (std::ranges::count(options.blocks, 0) != 0) return;
  void* scratch = nullptr;
  call.launch(call.plan(options).launch, nullptr, static_cast<void*>(&scratch), &scratch);
}

void Engine::launch(const Kernel& kernel, const KernelArguments& arguments,
                    const KernelOptions& options) const {
  detail::launch_kernel(*state_, kernel, arguments, options);
}

void Engine::iterate_until(const Loop& loop, const KernelArguments& arguments, const View& status,
                           const LoopOptions& options) const {
  if (!status.is_unused()) detail::check_status("iterate_until", status);
  ProgramCall call(*state_, Access::program(loop), arguments, options);
  const View* written = status.is_unused() ? nullptr : &status;
  call.check_pointers(written, 0);
  const auto run = [&](const Grid& grid) {
    device::LoopArguments first{
        .scratch = nullptr,
        .port = {nullptr, "iterate_until", 0},
        .status = static_cast<device::i64*>(const_cast<void*>(status.data())),
        .max_rounds = options.max_rounds,
        .blocks = grid.blocks,
        .enrols = grid.launch.cooperative ? 0U : 1U};
    runtime::Launch launch = grid.launch;
    launch.port = &first.port;
    launch.checks_input = true;
    call.launch(launch, written, &first, &first.scratch);
  };
  const Grid grid = call.plan(options);
  try {
    run(grid);
  } catch (const Error& error) {
    // The context may own less of the GPU than the driver lets on.
    if (error.code() != ErrorCode::kUnsupported || options.sync != GridSync::kAutomatic) throw;
    LoopOptions enrolling = options;
    enrolling.sync = GridSync::kEnrolment;
    run(call.plan(enrolling));
  }
}

LoopStatus Engine::fetch_status(const View& status, Stream stream) const {
  detail::check_status("fetch_status", status);
  detail::checked_footprint("fetch_status", status, {"status"});
  runtime::Backend& backend = state_->backend();
  const runtime::Queue queue = backend.queue(stream);
  if (backend.is_capturing(queue)) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "fetch_status: the stream is being captured; fetch it after the graph has run");
  }
  std::array<std::int64_t, 2> words{};
  backend.download(queue, words.data(), status.data(), sizeof(words));
  return {words[0], words[1] != 0};
}

GridPlan Engine::prepare(const Kernel& kernel, const KernelArguments& arguments,
                         const KernelOptions& options) const {
  return detail::prepare_program(*state_, {&Access::program(kernel), &arguments, &options});
}

GridPlan Engine::prepare(const Loop& loop, const KernelArguments& arguments,
                         const LoopOptions& options) const {
  return detail::prepare_program(*state_, {&Access::program(loop), &arguments, &options});
}

}  // namespace warpfold
