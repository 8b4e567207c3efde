// CallList, and Engine::prepare for one.
#include <set>

#include "engine/call/invocation.h"
#include "engine/run/engine_state.h"
#include "runtime/parallel.h"

namespace warpfold {

struct detail::ListedCall {
  explicit ListedCall(const Invocation& made) : call(made.call), bindings(made.bindings) {
    Sequence(call).checks.check_numbers(call, bindings);
  }

  Call call;
  Bindings bindings;
};

namespace {

template <class... Given>
std::shared_ptr<const detail::ListedCall> listed_call(const Given&... given) {
  return std::make_shared<detail::ListedCall>(detail::Invocation(given...));
}

}  // namespace

void CallList::add_scan(const Views& inputs, const Views& outputs, const Op& op,
                        const ScanOptions& options) {
  calls_.push_back(listed_call(inputs, outputs, op, options));
}

void CallList::add_reduce(const Views& inputs, const Views& outputs, const Op& op,
                          const ReduceOptions& options) {
  calls_.push_back(listed_call(inputs, outputs, op, options));
}

void CallList::add_select(const Views& inputs, const Views& outputs, const View& count,
                          const Predicate& keep, const SelectOptions& options) {
  calls_.push_back(listed_call(inputs, outputs, count, keep, options));
}

void CallList::add_loop(const Loop& loop, const KernelArguments& arguments,
                        const LoopOptions& options) {
  calls_.push_back(listed_call(loop, arguments, unused, options));
}

void CallList::add_kernel(const Kernel& kernel, const KernelArguments& arguments,
                          const KernelOptions& options) {
  calls_.push_back(listed_call(kernel, arguments, options));
}

void Engine::prepare(const CallList& calls, const PrepareOptions& options) const {
  if (options.threads < 0 || std::cmp_greater(options.threads, runtime::kMaxThreads)) {
    runtime::fail(ErrorCode::kInvalidArgument, "prepare: threads is {}, but must be from 0 to {}",
                  options.threads, runtime::kMaxThreads);
  }
  // Queues are found on this thread, whose current context is the one that is meant. One stage
  // stands for all that share its kernel, or else threads would sit waiting for each other.
  std::vector<std::tuple<detail::PlanHandle, std::size_t, runtime::Queue>> distinct;
  std::set<std::pair<int, std::string>> seen;
  for (const auto& listed : calls.calls_) {
    runtime::Queue queue;
    const detail::PlanHandle plan = state_->plan_for(listed->call, listed->bindings.stream, queue);
    for (std::size_t i = 0; i < plan->stages.size(); ++i) {
      if (seen.emplace(queue.device.architecture, plan->stages[i].kernel.key()).second)
        distinct.emplace_back(plan, i, queue);
    }
  }
  runtime::run_in_parallel(distinct.size(),
                           options.threads != 0 ? options.threads : runtime::default_thread_count(),
                           [&](std::size_t index) {
                             const auto& [plan, stage, queue] = distinct[index];
                             state_->load(*plan, stage, queue);
                           });
  for (const auto& listed : calls.calls_) state_->prepare(listed->call, listed->bindings);
}

}  // namespace warpfold
