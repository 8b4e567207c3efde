#include "engine/engine_state.h"

#include <algorithm>
#include <array>

#include "engine/access.h"
#include "engine/planner/operand_words.h"
#include "engine/problem/memory.h"
#include "engine/stub/diagnostics.h"
#include "engine/stub/program_stub.h"
#include "engine/stub/stub.h"
#include "runtime/cache/loaded_kernels.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/emulator/emulator_backend.h"
#include "runtime/fail.h"
#include "runtime/trace.h"

namespace warpfold::detail {

EngineState::EngineState(const EngineOptions& options, const Tuning& tuning)
    : EngineState(options, tuning,
                  options.device.is_emulator()
                      ? runtime::make_emulator_backend(options.emulator)
                      : runtime::make_cuda_backend(options.device.ordinal())) {}

EngineState::EngineState(const EngineOptions& options, const Tuning& tuning,
                         std::unique_ptr<runtime::Backend> backend)
    : device_(options.device),
      allocator_(std::make_shared<Allocator>(options.allocator)),
      checks_pointers_(options.check_pointers),
      portable_(options.portable_kernels),
      tuning_(tuning),
      backend_(std::move(backend)),
      store_(runtime::resolve_settings(options.cache), options.logger) {
  if (has_allocator() != (allocator_->deallocate != nullptr)) {
    runtime::fail(ErrorCode::kInvalidArgument, "allocator: give both `allocate` and `deallocate`");
  }
  if (has_allocator() && !lends_for_each_call()) {
    backend_->scratch_account().source = [this](std::size_t bytes, Stream stream) {
      return allocate(backend_->queue(stream), bytes);
    };
  }
  if (const auto& manifest = store_.settings().manifest) recorder_.emplace(*manifest);
}

template <class Spec, class Given, class AnyRequest>
runtime::Kernel EngineState::build(const Spec& spec, const Given& given, const AnyRequest& request,
                                   std::string_view call, const runtime::Queue& queue) {
  const runtime::TraceRange range("compile or load");
  const runtime::KernelSource source = generate_source(spec, given);
  const auto record = [&] {
    if (!recorder_) return;
    if (const auto warning = recorder_->add(record_of(request, spec, portable_), source)) {
      store_.log(LogLevel::kWarning, *warning);
    }
  };
  runtime::Kernel kernel = nullptr;
  try {
    store_.fetch(backend_->compiler(), source, spec.architecture, [&](const runtime::Entry& entry) {
      kernel = runtime::load_kernel(*backend_, queue, entry);
    });
  } catch (const Error& error) {
    // What a machine could not compile is what its next bundle needs.
    if (error.code() == ErrorCode::kNotCached || error.code() == ErrorCode::kNoCompiler) record();
    rethrow_explained(error, call, given);
  }
  record();
  return kernel;
}

runtime::Kernel EngineState::kernel_for(const KernelSpec& spec, const Request& request,
                                        const runtime::Queue& queue) {
  return kernels_.obtain(
      spec, [&] { return build(spec, *request.op, request, spec.operation.call(), queue); });
}

runtime::Kernel EngineState::kernel_for(const Variant& variant, const ProgramRequest& request,
                                        const runtime::Queue& queue) {
  const Program& program = *request.program;
  return programs_.obtain(variant,
                          [&] { return build(variant, program, request, program.call(), queue); });
}

std::shared_ptr<void> EngineState::borrow(const runtime::Queue& queue, std::size_t bytes) {
  if (!has_allocator()) return backend_->borrow(queue, bytes);
  std::shared_ptr<void> held = allocate(queue, bytes);
  if (allocator_->lifetime == ScratchLifetime::kStreamOrGraph && backend_->is_capturing(queue)) {
    backend_->give_to_graph(queue, held, bytes);
  }
  return held;
}

std::shared_ptr<void> EngineState::allocate(const runtime::Queue& queue, std::size_t bytes) {
  void* data = allocator_->allocate(bytes, queue.stream);
  if (data == nullptr) {
    runtime::fail(ErrorCode::kOutOfMemory, "the allocator has no {} bytes for scratch", bytes);
  }
  std::shared_ptr<void> held(data,
                             [owner = allocator_, bytes, stream = queue.stream](void* memory) {
                               try {
                                 owner->deallocate(memory, bytes, stream);
                               } catch (...) {
                                 runtime::rethrow_if_thread_is_ending();
                               }
                             });
  Uses uses("allocator");
  uses.write(Scratch{data, bytes}, bytes);
  check_reach(uses, queue);
  return held;
}

std::shared_ptr<void> EngineState::prepare(const runtime::Queue& queue, runtime::Kernel kernel,
                                           runtime::ScratchKind kind, std::size_t scratch_bytes,
                                           const std::optional<Scratch>& given) {
  return backend_->prepare(queue, kernel, kind, given || lends_for_each_call() ? 0 : scratch_bytes);
}

void EngineState::launch(const runtime::Queue& queue, runtime::Kernel kernel,
                         runtime::Launch launch, const std::optional<Scratch>& given) {
  std::shared_ptr<void> held;
  if (launch.scratch_bytes != 0 && (given || has_allocator())) {
    const bool capturing = backend_->is_capturing(queue);
    // A graph zeroes lent scratch in each replay, and a barrier could not survive that of a second
    // run. So a captured grid takes the backend's.
    if (!capturing || launch.scratch_kind != runtime::ScratchKind::kGrid) {
      if (!given && (capturing || lends_for_each_call()))
        held = borrow(queue, launch.scratch_bytes);
      launch.lent_scratch = given ? given->data : held.get();
    }
  }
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
          prepare(queue, kernel_for(schedule.spec, request, queue), runtime::ScratchKind::kLookBack,
                  schedule.scratch_bytes, request.scratch)};
}

void EngineState::launch(const Request& request, const runtime::Queue& queue,
                         runtime::Kernel kernel, runtime::Launch shape,
                         device::Arguments& arguments, const std::uint64_t* operands) {
  std::array<void*, 2> pointers{&arguments, const_cast<std::uint64_t*>(operands)};
  shape.scratch = &arguments.scratch;
  arguments.port.call = request.call().data();
  shape.port = &arguments.port;
  shape.arguments = pointers.data();
  launch(queue, kernel, shape, request.scratch);
}

bool EngineState::repeat(const Request& request, ReadyCall& call) {
  const runtime::Queue queue = backend_->queue(request.stream);
  const auto is_out_of_reach = [&](const void* address) {
    return checks_pointers_ && backend_->out_of_reach(queue, address);
  };
  if (queue.context != call.context || std::ranges::any_of(call.addresses, is_out_of_reach))
    return false;
  const runtime::TraceRange range(request.call());
  kernels_.count_hit();
  launch(request, queue, call.kernel, call.launch, call.arguments, call.operands.begin());
  return true;
}

void EngineState::run(const Request& request) {
  const CallKey key(request);
  if (recent_.use(key, [&](ReadyCall& call) { return repeat(request, call); })) return;
  const Problem problem = describe(request);
  Uses uses(request.call());
  check_memory(request, problem, uses);
  if (Access::checks(*request.over)) {
    const runtime::Queue queue = backend_->queue(request.stream);
    check_reach(uses, queue);
    check_offsets(problem, request.call(), *backend_, queue);
  }
  if (problem.writes_nothing()) return;
  const runtime::Queue queue = backend_->queue(request.stream);
  const runtime::TraceRange range(request.call());
  Schedule schedule = plan_schedule(problem, queue.device, portable_, tuning_);
  uses.write(request.scratch, schedule.scratch_bytes);
  check_reach(uses, queue);
  const OperandWords words = operand_words(problem, schedule);
  const runtime::Kernel kernel = kernel_for(schedule.spec, request, queue);
  const runtime::Launch shape{
      .blocks = {schedule.blocks},
      .threads = {device::kThreads},
      .shared_bytes = schedule.shared_bytes,
      .may_start_early = schedule.spec.feature_level >= 90,
      .scratch_bytes = schedule.scratch_bytes,
      .checks_input = problem.operation.arrangement == Arrangement::kSegments};
  launch(request, queue, kernel, shape, schedule.arguments, words.begin());
  if (words.size() > CallKey::kMaxWords) return;
  recent_.add(key, [&](ReadyCall& call) {
    call.context = queue.context;
    call.kernel = kernel;
    call.launch = shape;
    call.arguments = schedule.arguments;
    for (const std::uint64_t word : words) call.operands.push_back(word);
    uses.for_each_address([&](const void* address) { call.addresses.push_back(address); });
  });
}

EngineStats EngineState::stats() const {
  return {.launches = launches_,
          .memory_hits = kernels_.hits() + programs_.hits(),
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
