// The fault board of one context, which all engines share.
#pragma once

#include <mutex>

#include "runtime/fault_board.h"

namespace warpfold::runtime {

// It lasts as long as the process, since a graph may write to it after every engine is gone.
class ContextFaults {
 public:
  static ContextFaults& of(unsigned long long context_id);

  void throw_if_reported(Stream stream) { board_->throw_if_reported(stream); }

  // The address that a kernel on `stream` reports to. The context must be current.
  device::FaultRecord* record_for(Stream stream, bool capturing);

 private:
  ContextFaults();

  FaultBoard* board_;
  std::mutex mutex_;
  std::atomic<device::FaultRecord*> on_device_ = nullptr;
};

}  // namespace warpfold::runtime
