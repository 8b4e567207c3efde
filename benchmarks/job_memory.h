// A workload's arrays on the device, with their inputs filled.
#pragma once

#include <memory>
#include <vector>

#include "benchmarks/device_data.h"

namespace warpfold::bench {

class JobMemory {
 public:
  JobMemory(const Workload& work, cudaStream_t stream);

  // A job that is timed in a graph has enough copies of its input and output to outgrow L2.
  [[nodiscard]] std::size_t copies() const { return copies_; }
  [[nodiscard]] Job job(std::size_t copy = 0) const;

  // Moves as many bytes as that copy's job does, in memory of its own.
  void run_floor(std::size_t copy) const;

  // Each input read once, and each result written once.
  [[nodiscard]] std::size_t least_bytes() const;

 private:
  template <class T>
  T* allocate(std::size_t count);

  template <class T>
  T* upload(const std::vector<T>& values);

  std::vector<std::shared_ptr<char>> arrays_;
  Job job_;
  std::size_t copies_ = 1;
  std::size_t input_pitch_ = 0;  // from one copy to the next, in bytes
  std::size_t output_pitch_ = 0;
  char* floor_ = nullptr;
};

}  // namespace warpfold::bench
