// Chooses the kernel and the launch for a problem. It is pure, so it is tested without a device.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/kernel_spec.h"
#include "engine/problem.h"
#include "engine/tuning.h"
#include "kernels/arguments.cuh"
#include "runtime/backend.h"

namespace warpfold::detail {

struct Schedule {
  KernelSpec spec;
  device::Arguments arguments{};  // all but the pointers
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
  std::size_t scratch_bytes = 0;
};

// The grouping of a row's items (pack, piece, lanes, rounds) follows from the types and the row's
// length alone. That is what makes results reproducible. The problem must have results.
Schedule plan_schedule(const Problem& problem, const runtime::DeviceProperties& device,
                       bool portable, const Tuning& tuning);

}  // namespace warpfold::detail
