#include "engine/steps.h"

#include <algorithm>

#include "engine/access.h"
#include "runtime/trace.h"

namespace warpfold::detail {

std::size_t Steps::rehearse(const Body& body) {
  is_rehearsal_ = true;
  array_bytes_ = step_bytes_ = 0;
  for_steps_ = given_;
  body(*this);
  return array_bytes_ + step_bytes_;
}

void Steps::perform(const Body& body, Uses& uses) {
  const runtime::TraceRange range(call_);
  const runtime::Queue queue = engine_.backend().queue(stream_);
  uses.write(given_, rehearse(body));
  engine_.check_reach(uses, queue);
  std::shared_ptr<void> held;
  if (given_) {
    arrays_ = static_cast<std::byte*>(given_->data);
    for_steps_ = Scratch{arrays_ + array_bytes_, step_bytes_};
  } else if (array_bytes_ != 0) {
    held = engine_.borrow(queue, array_bytes_);
    arrays_ = static_cast<std::byte*>(held.get());
  }
  is_rehearsal_ = false;
  array_bytes_ = 0;
  body(*this);
}

View Steps::take(DType type, const Dims& shape) {
  void* data = is_rehearsal_ ? nullptr : arrays_ + array_bytes_;
  const std::size_t bytes = count_items(call_, "scratch", shape) * size_of(type);
  array_bytes_ += (bytes + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
  return {data, type, shape};
}

void Steps::scan(const Views& inputs, const Views& outputs, const Op& op,
                 const ScanOptions& options) {
  step(scan_request(inputs, outputs, op, options));
}

void Steps::reduce(const Views& inputs, const Views& outputs, const Op& op,
                   const ReduceOptions& options) {
  step(reduce_request(inputs, outputs, op, options));
}

void Steps::launch(const Kernel& kernel, const KernelArguments& arguments, KernelOptions options) {
  options.stream = stream_;
  options.scratch = for_steps_;
  if (!is_rehearsal_) return launch_kernel(engine_, kernel, arguments, options);
  const GridPlan plan = prepare_program(engine_, {&Access::program(kernel), &arguments, &options});
  step_bytes_ = std::max(step_bytes_, plan.scratch_bytes);
}

void Steps::step(Request request) {
  request.caller = call_;
  request.stream = stream_;
  request.scratch = for_steps_;
  if (!is_rehearsal_) return engine_.run(request);
  step_bytes_ = std::max(step_bytes_, engine_.prepare(request).scratch_bytes);
}

}  // namespace warpfold::detail
