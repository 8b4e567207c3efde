// The planner's answer for a call, with no device.
#pragma once

#include "engine/planner/planner.h"
#include "engine/stub/stub.h"

namespace warpfold::test {

inline constexpr runtime::DeviceProperties kH100{90, 50 << 20, 132};

inline detail::Schedule schedule_of(const detail::Request& request,
                                    const runtime::DeviceProperties& on = kH100,
                                    const detail::Tuning& tuning = {}) {
  return detail::plan_schedule(detail::describe(request), on, false, tuning);
}

inline runtime::KernelSource source_of(const detail::Request& request, int architecture) {
  return detail::generate_source(schedule_of(request, {architecture, 0}).spec, *request.op);
}

}  // namespace warpfold::test
