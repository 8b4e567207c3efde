// Where kernels that nobody waits for leave word of a fault, for the next call on their stream.
#pragma once

#include <warpfold/device.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <span>

#include "thread/fault.cuh"

namespace warpfold::runtime {

// Safe to use from many threads, and from kernels meanwhile.
class FaultBoard {
 public:
  // A graph may replay on any stream, so any stream's call reports what is in this record.
  static constexpr std::size_t kOfGraphs = 0;

  [[nodiscard]] std::span<device::FaultRecord> records() { return records_; }

  // The stream's record. Among hundreds of streams some share one.
  std::size_t claim(Stream stream);

  // Throws what a kernel has reported since the last such call.
  void throw_if_reported(Stream stream) {
    if (is_in_use_.load(std::memory_order_relaxed)) look(stream);
  }

  // To be called before a launch is given a record.
  void open() { is_in_use_.store(true, std::memory_order_relaxed); }

 private:
  static constexpr std::size_t kRecords = 256;

  std::size_t place_of(Stream stream, bool claims);
  void look(Stream stream);

  std::array<device::FaultRecord, kRecords> records_{};
  std::array<std::atomic<std::uintptr_t>, kRecords> owners_{};
  std::atomic<bool> is_in_use_ = false;
};

}  // namespace warpfold::runtime
