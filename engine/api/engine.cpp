// Engine: each call builds a Call and its Bindings, for the EngineState.
#include "engine/call/invocation.h"
#include "engine/run/engine_state.h"

namespace warpfold {
namespace {

template <class... Given>
void run(detail::EngineState& engine, const Given&... given) {
  detail::Invocation made(given...);
  engine.run(made.call, made.bindings);
}

template <class... Given>
GridPlan prepare_call(detail::EngineState& engine, const Given&... given) {
  const detail::Invocation made(given...);
  return engine.prepare(made.call, made.bindings).grid;
}

}  // namespace

Engine::Engine() : Engine(EngineOptions{}) {}

Engine::Engine(const EngineOptions& options)
    : state_(std::make_shared<detail::EngineState>(options)) {}

Engine::Engine(std::shared_ptr<detail::EngineState> state) : state_(std::move(state)) {}

void Engine::scan(const Views& inputs, const Views& outputs, const Op& op,
                  const ScanOptions& options) const {
  run(*state_, inputs, outputs, op, options);
}

void Engine::reduce(const Views& inputs, const Views& outputs, const Op& op,
                    const ReduceOptions& options) const {
  run(*state_, inputs, outputs, op, options);
}

void Engine::select(const Views& inputs, const Views& outputs, const View& count,
                    const Predicate& keep, const SelectOptions& options) const {
  run(*state_, inputs, outputs, count, keep, options);
}

void Engine::partition(const Views& inputs, const Views& kept, const Views& rejected,
                       const View& count, const Predicate& keep, SelectOptions options) const {
  if (!options.rejected.empty()) {
    runtime::fail(ErrorCode::kInvalidArgument, "partition: `rejected` is given as an option too");
  }
  options.rejected = rejected;
  select(inputs, kept, count, keep, options);
}

void Engine::reduce_by_key(const View& keys, const Views& inputs, const View& unique_keys,
                           const Views& outputs, const View& count, const Op& op,
                           ReduceOptions options) const {
  const detail::PartitionParts& given = options.over.parts();
  if (given.boundaries || given.block_size) {
    runtime::fail(ErrorCode::kInvalidArgument, "reduce_by_key: `over` may only name an axis");
  }
  if (!options.unique_keys.is_unused() || !options.count.is_unused()) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "reduce_by_key: `unique_keys` and `count` are its arguments, and not options");
  }
  const std::optional<Dims> axes = given.axes;
  options.over = by_key(keys);
  options.over.parts().axes = axes;
  options.unique_keys = unique_keys;
  options.count = count;
  reduce(inputs, outputs, op, options);
}

void Engine::unique_consecutive(const View& keys, const View& unique_keys, const View& lengths,
                                const View& count, const ReduceOptions& options) const {
  reduce_by_key(keys, {}, unique_keys, lengths, count, ops::count, options);
}

void Engine::offsets_from_ids(const View& ids, const View& offsets, Stream stream,
                              const SegmentOptions& options) const {
  run(*state_, ids, offsets, stream, options);
}

void Engine::scan_vjp(const GradientArrays& arrays, const Op& op,
                      const ScanOptions& options) const {
  run(*state_, arrays, op, options);
}

void Engine::reduce_vjp(const GradientArrays& arrays, const Op& op,
                        const ReduceOptions& options) const {
  run(*state_, arrays, op, options);
}

void Engine::launch(const Kernel& kernel, const KernelArguments& arguments,
                    const KernelOptions& options) const {
  run(*state_, kernel, arguments, options);
}

void Engine::iterate_until(const Loop& loop, const KernelArguments& arguments, const View& status,
                           const LoopOptions& options) const {
  run(*state_, loop, arguments, status, options);
}

std::size_t Engine::prepare_scan_vjp(const GradientArrays& arrays, const Op& op,
                                     const ScanOptions& options) const {
  return prepare_call(*state_, arrays, op, options).scratch_bytes;
}

std::size_t Engine::prepare_reduce_vjp(const GradientArrays& arrays, const Op& op,
                                       const ReduceOptions& options) const {
  return prepare_call(*state_, arrays, op, options).scratch_bytes;
}

GridPlan Engine::prepare(const Kernel& kernel, const KernelArguments& arguments,
                         const KernelOptions& options) const {
  return prepare_call(*state_, kernel, arguments, options);
}

GridPlan Engine::prepare(const Loop& loop, const KernelArguments& arguments,
                         const LoopOptions& options) const {
  return prepare_call(*state_, loop, arguments, unused, options);
}

LoopStatus Engine::fetch_status(const View& status, Stream stream) const {
  if (status.is_unused()) runtime::fail(ErrorCode::kInvalidArgument, "fetch_status: no array");
  detail::check_status("fetch_status", status.dtype(), status.shape(), status.strides());
  detail::check_address("fetch_status", "status", status.data(), i64, {i64, {2}, {1}});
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

void Engine::synchronize(Stream stream) const {
  state_->backend().synchronize(state_->backend().queue(stream));
}

Device Engine::device() const noexcept { return state_->device(); }

std::string Engine::device_name() const {
  return state_->backend().device_name(state_->backend().queue(nullptr));
}

EngineStats Engine::stats() const { return state_->stats(); }

}  // namespace warpfold
