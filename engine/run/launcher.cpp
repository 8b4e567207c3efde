// From a plan and its Bindings to the launches.
#include "engine/call/offset_checks.h"
#include "engine/run/engine_state.h"
#include "groups/grid_layout.cuh"
#include "runtime/trace.h"

namespace warpfold::detail {

// Whatever is wrong with a call is thrown before its first launch.
class EngineState::Launcher {
 public:
  Launcher(EngineState& engine, const CallPlan& plan, Bindings& bindings,
           const runtime::Queue& queue)
      : engine_(engine),
        plan_(plan),
        call_(plan.call),
        bindings_(bindings),
        queue_(queue),
        for_stages_(bindings.scratch) {}

  void launch_all() {
    check_scratch(plan_.array_bytes + plan_.stage_bytes);
    for (std::size_t i = 0; i < plan_.stages.size(); ++i) engine_.load(plan_, i, queue_);
    std::shared_ptr<void> held;
    std::byte* arrays = nullptr;
    if (plan_.array_bytes != 0) {
      if (!for_stages_) held = engine_.scratch_.borrow(queue_, plan_.array_bytes);
      arrays = static_cast<std::byte*>(for_stages_ ? for_stages_->data : held.get());
      if (for_stages_) for_stages_ = Scratch{arrays + plan_.array_bytes, plan_.stage_bytes};
    }
    bindings_.addresses.push_back(arrays);
    for (std::size_t i = 0; i < plan_.stages.size(); ++i) {
      const Stage& stage = plan_.stages[i];
      kernel_ = plan_.kernels[i].load(std::memory_order_acquire);
      stage.words.bind(call_, bindings_, words_);
      stage.kernel.op ? launch_operator(stage, arrays) : launch_program(stage);
      if (const std::optional<Gather>& gather = plan_.gather;
          gather && arrays != nullptr && i == 0) {
        bindings_.all_gather(arrays + gather->mine, arrays + gather->all, gather->bytes);
      }
    }
  }

 private:
  void check_scratch(std::size_t needed) const {
    const std::optional<Scratch>& given = bindings_.scratch;
    if (!given || needed == 0) return;
    plan_.checks.memory.check_scratch(call_, bindings_, needed);
    if (engine_.checks_pointers_)
      detail::check_reach(call_.name(), "scratch", given->data, *engine_.backend_, queue_);
  }

  [[nodiscard]] void* address_for(const Stage& stage) const {
    return stage.slot != kNoSlot ? const_cast<void*>(bindings_.addresses[stage.slot]) : nullptr;
  }

  void launch_operator(const Stage& stage, std::byte* arrays) {
    device::Arguments first = stage.arguments;
    if (stage.signal) first.port.signal = reinterpret_cast<device::u64*>(arrays + *stage.signal);
    if (stage.slot != kNoSlot) first.segments.offsets = address_for(stage);
    runtime::Launch launch = stage.launch;
    launch.may_start_early &= engine_.level_for(plan_.device.architecture) >= 90;
    launch.port = &first.port;
    queue_launch(launch, &first, &first.scratch);
  }

  void launch_program(const Stage& stage) {
    try {
      launch_grid(stage, stage.grid);
    } catch (const Error& error) {
      // The context may own less of the GPU than the driver lets on.
      const bool may_enrol =
          stage.kernel.program->is_loop && stage.grid.sync == GridSync::kAutomatic;
      if (error.code() != ErrorCode::kUnsupported || !may_enrol) throw;
      GridOptions enrolling = stage.grid;
      enrolling.sync = GridSync::kEnrolment;
      launch_grid(stage, enrolling);
    }
  }

  void launch_grid(const Stage& stage, const GridOptions& options) {
    auto [launch, blocks] = engine_.grid_of(stage, options, kernel_, queue_);
    check_scratch(launch.scratch_bytes);
    const Program& program = *stage.kernel.program;
    device::ProgramArguments first{.scratch = nullptr,
                                   .port = {nullptr, call_.name(), 0, nullptr},
                                   .status = static_cast<device::i64*>(address_for(stage)),
                                   .max_rounds = options.max_rounds,
                                   .blocks = blocks,
                                   .enrols = launch.cooperative ? 0U : 1U};
    launch.checks_input = program.is_loop || program.reports;
    if (launch.checks_input) launch.port = &first.port;
    queue_launch(launch, &first, &first.scratch);
  }

  // `first` is the kernel's first argument, which holds `scratch`.
  void queue_launch(runtime::Launch& launch, void* first, void** scratch) {
    std::array<void*, 2> arguments{first, words_.data()};
    launch.scratch = scratch;
    launch.arguments = arguments.data();
    const std::shared_ptr<void> held = engine_.scratch_.lend(queue_, launch, for_stages_);
    engine_.backend_->launch(queue_, kernel_, launch);
    engine_.launches_.fetch_add(1, std::memory_order_relaxed);
  }

  EngineState& engine_;
  const CallPlan& plan_;
  const Call& call_;
  Bindings& bindings_;
  const runtime::Queue& queue_;
  std::optional<Scratch> for_stages_;  // what is left of the caller's beside the arrays
  runtime::LoadedKernel kernel_ = nullptr;
  OperandWords::Bound words_;
};

void EngineState::run(const Call& call, Bindings& bindings, const PlanHandle& likely) {
  const runtime::TraceRange range(call.name());
  runtime::Queue queue;
  const PlanHandle plan = plan_for(call, bindings.stream, queue, likely);
  plan->checks.check_numbers(call, bindings);
  plan->checks.memory.check(call, bindings);
  if (plan->stages.empty()) {
    if (!bindings.checks_offsets) return;
    queue = backend_->queue(bindings.stream);
  }
  check_reach(call, bindings, plan->checks.memory, queue);
  if (bindings.checks_offsets) check_offsets(call, bindings, *backend_, queue);
  if (plan->stages.empty() || std::ranges::count(call.grid.blocks, 0) != 0) return;
  Launcher(*this, *plan, bindings, queue).launch_all();
}

}  // namespace warpfold::detail
