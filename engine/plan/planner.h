// Chooses the kernel and the launch for a problem. It is pure, so it is tested without a device.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/plan/blueprint.h"
#include "engine/plan/tuning.h"
#include "kernels/arguments.cuh"
#include "runtime/backend.h"

namespace warpfold::detail {

struct Schedule {
  KernelSpec spec;
  device::Arguments arguments{};  // all but its addresses
  // For each of the problem's inputs and outputs.
  std::array<device::Staging, kMaxArrays> inputs{};
  std::array<device::Staging, kMaxArrays> outputs{};
  std::uint32_t blocks = 0;
  std::uint32_t threads = device::kThreads;
  std::uint32_t shared_bytes = 0;
  std::size_t scratch_bytes = 0;
};

// How a row's items are grouped follows from the problem's types, shape and layout alone, and along
// a contiguous axis from the types and the row's length. That is what makes results reproducible.
// Addresses only choose how a tile is copied. The problem must have something to write.
Schedule plan_schedule(const Problem& problem, const runtime::DeviceProperties& device,
                       const Tuning& tuning);

// Every kernel that it may choose for the problem's operation, whatever the extents.
std::vector<KernelSpec> possible_kernels(const Problem& problem);

}  // namespace warpfold::detail
