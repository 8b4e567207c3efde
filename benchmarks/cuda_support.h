// The CUDA runtime's errors and memory, as exceptions and owners.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

namespace warpfold::bench {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

inline std::shared_ptr<char> device_bytes(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {static_cast<char*>(memory), cudaFree};
}

}  // namespace warpfold::bench
