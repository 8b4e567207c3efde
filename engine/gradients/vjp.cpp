// The calls of Engine that take gradients.
#include "engine/gradients/backward_call.h"

namespace warpfold {
namespace {

using detail::Request;
using detail::Steps;

enum class Wanted { kScratchBytes, kLaunch };

std::size_t backward(detail::EngineState& engine, Request forward, const GradientArrays& arrays,
                     Wanted wanted) {
  const bool scans = forward.primitive == detail::Primitive::kScan;
  forward.caller = scans ? "scan_vjp" : "reduce_vjp";
  const detail::BackwardCall call(
      forward, arrays, scans ? detail::kScansWithGradients : detail::kReducesWithGradients);
  const auto body = [&](Steps& steps) {
    (scans ? detail::scan_backward : detail::reduce_backward)(call, steps);
  };
  Steps steps(engine, forward.caller, forward.stream, forward.scratch);
  if (wanted == Wanted::kScratchBytes) return steps.rehearse(body);
  detail::Uses uses(forward.caller);
  call.check_memory(uses);
  steps.perform(body, uses);
  return 0;
}

}  // namespace

void Engine::scan_vjp(const GradientArrays& arrays, const Op& op,
                      const ScanOptions& options) const {
  backward(*state_, detail::scan_request({}, {}, op, options), arrays, Wanted::kLaunch);
}

void Engine::reduce_vjp(const GradientArrays& arrays, const Op& op,
                        const ReduceOptions& options) const {
  backward(*state_, detail::reduce_request({}, {}, op, options), arrays, Wanted::kLaunch);
}

std::size_t Engine::prepare_scan_vjp(const GradientArrays& arrays, const Op& op,
                                     const ScanOptions& options) const {
  return backward(*state_, detail::scan_request({}, {}, op, options), arrays,
                  Wanted::kScratchBytes);
}

std::size_t Engine::prepare_reduce_vjp(const GradientArrays& arrays, const Op& op,
                                       const ReduceOptions& options) const {
  return backward(*state_, detail::reduce_request({}, {}, op, options), arrays,
                  Wanted::kScratchBytes);
}

}  // namespace warpfold
