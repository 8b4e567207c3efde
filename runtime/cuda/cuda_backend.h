// The backend for real GPUs.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "runtime/backend.h"

namespace warpfold::runtime {

inline constexpr int kOldestArchitecture = 75;

// Device::cuda documents `ordinal`. The driver is not touched until the first call.
std::unique_ptr<Backend> make_cuda_backend(std::optional<int> ordinal);

// These throw the error that a first call on that GPU would, without making a context. The first
// is for a kernel that is cached, and the second for one that must be compiled.
int architecture_of_gpu(int ordinal);
void check_cuda_usable(int ordinal);

// Of the GPUs that are not too old. If all are, it throws as architecture_of_gpu does.
std::set<int> architectures_of_gpus();

}  // namespace warpfold::runtime
