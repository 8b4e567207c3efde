// The ways to do a job with CUB.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "benchmarks/device_data.h"

namespace warpfold::bench {

struct Peer {
  std::string usage;
  std::function<void()> run;  // its temporary storage is already allocated
};

// The benchmark times them all and counts the fastest. CUB has none for columns or strides.
std::vector<Peer> cub_peers(const Job& job);

std::string cub_version();

// A kernel that does nothing and takes no arguments.
cudaFunction_t empty_kernel();

}  // namespace warpfold::bench
