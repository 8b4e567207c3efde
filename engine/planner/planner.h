// Chooses the kernel and the launch for a problem. It is pure, so it is tested without a device.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/planner/kernel_spec.h"
#include "engine/planner/tuning.h"
#include "kernels/arguments.cuh"
#include "runtime/backend.h"

namespace warpfold::detail {

// The newest architecture whose instructions the templates may use.
std::uint8_t feature_level(int architecture, bool portable);

struct Schedule {
  KernelSpec spec;
  device::Arguments arguments{};  // all but the scratch
  // For each of the problem's inputs and outputs.
  std::array<device::Staging, kMaxArrays> inputs{};
  std::array<device::Staging, kMaxArrays> outputs{};
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
  std::size_t scratch_bytes = 0;
};

// How a row's items are grouped follows from the problem's types, shape and layout alone, and along
// a contiguous axis from the types and the row's length. That is what makes results reproducible.
// Pointers only choose how a tile is copied. The problem must have something to write.
Schedule plan_schedule(const Problem& problem, const runtime::DeviceProperties& device,
                       bool portable, const Tuning& tuning);

}  // namespace warpfold::detail
