// A workload's arrays on the device, with their inputs filled.
#pragma once

#include <memory>
#include <vector>

#include "benchmarks/device_data.h"

namespace warpfold::bench {

class JobMemory {
 public:
  JobMemory(const Workload& work, cudaStream_t stream);

  [[nodiscard]] const Job& job() const { return job_; }

  // Each input read once, and each result written once.
  [[nodiscard]] std::size_t least_bytes() const;

 private:
  template <class T>
  T* allocate(std::size_t count);

  template <class T>
  T* upload(const std::vector<T>& values);

  std::vector<std::shared_ptr<char>> arrays_;
  Job job_;
};

}  // namespace warpfold::bench
