// What a call comes to, with no device.
#pragma once

#include "engine/call/invocation.h"
#include "engine/codegen/stub.h"
#include "engine/plan/call_plan.h"

namespace warpfold::test {

using detail::Invocation;

inline constexpr runtime::DeviceProperties kH100{90, 50 << 20, 132};

inline detail::Schedule schedule_of(const Invocation& made,
                                    const runtime::DeviceProperties& on = kH100,
                                    const detail::Tuning& tuning = {}) {
  return detail::plan_schedule(detail::Problem(made.call), on, tuning);
}

inline runtime::Stub stub_of(const detail::Blueprint& kernel, int architecture = 90) {
  return detail::write_stub(kernel, detail::feature_level(architecture, false));
}

// Of a call that has one kernel.
inline runtime::Stub stub_of(const Invocation& made, int architecture = 90) {
  return stub_of(detail::kernels_of(made.call).at(0), architecture);
}

}  // namespace warpfold::test
