// CallList, and Engine::prepare for one.
#include <set>

#include "engine/access.h"
#include "engine/ahead/saved_call.h"
#include "engine/engine_state.h"
#include "runtime/digest.h"
#include "runtime/fail.h"
#include "runtime/parallel.h"

namespace warpfold {

using detail::Access;
using detail::save_call;

void CallList::add_scan(const Views& inputs, const Views& outputs, const Op& op,
                        const ScanOptions& options) {
  calls_.push_back(
      save_call(Access::handle(op), detail::scan_request(inputs, outputs, op, options)));
}

void CallList::add_reduce(const Views& inputs, const Views& outputs, const Op& op,
                          const ReduceOptions& options) {
  calls_.push_back(
      save_call(Access::handle(op), detail::reduce_request(inputs, outputs, op, options)));
}

void CallList::add_select(const Views& inputs, const Views& outputs, const View& count,
                          const Predicate& keep, const SelectOptions& options) {
  calls_.push_back(save_call(Access::handle(keep),
                             detail::select_request(inputs, outputs, count, keep, options)));
}

void CallList::add_loop(const Loop& loop, const KernelArguments& arguments,
                        const LoopOptions& options) {
  calls_.push_back(
      save_call(Access::shared_program(loop), {&Access::program(loop), &arguments, &options}));
}

void CallList::add_kernel(const Kernel& kernel, const KernelArguments& arguments,
                          const KernelOptions& options) {
  calls_.push_back(
      save_call(Access::shared_program(kernel), {&Access::program(kernel), &arguments, &options}));
}

void Engine::prepare(const CallList& calls, const PrepareOptions& options) const {
  if (options.threads < 0 || std::cmp_greater(options.threads, runtime::kMaxThreads)) {
    runtime::fail(ErrorCode::kInvalidArgument, "prepare: threads is {}, but must be from 0 to {}",
                  options.threads, runtime::kMaxThreads);
  }
  // Queues are found on this thread, whose current context is the one that is meant. One call
  // stands for all that share its kernel, or else threads would sit waiting for each other.
  std::vector<std::pair<const detail::SavedCall*, runtime::Queue>> distinct;
  std::set<std::pair<int, std::string>> seen;
  for (const auto& call : Access::calls(calls)) {
    const runtime::Queue queue = state_->backend().queue(call->stream());
    const int architecture = queue.device.architecture;
    const auto source = call->source(architecture, state_->is_portable(), state_->tuning());
    if (source && seen.emplace(architecture, runtime::digest_of(source->text)).second) {
      distinct.emplace_back(call.get(), queue);
    }
  }
  runtime::run_in_parallel(
      distinct.size(), options.threads != 0 ? options.threads : runtime::default_thread_count(),
      [&](std::size_t index) { distinct[index].first->load(*state_, distinct[index].second); });
  for (const auto& call : Access::calls(calls)) call->prepare(*state_);
}

}  // namespace warpfold
