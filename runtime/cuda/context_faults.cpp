#include "runtime/cuda/context_faults.h"

#include <bit>
#include <new>
#include <unordered_map>

#include "runtime/cuda/memory.h"

namespace warpfold::runtime {
namespace {

// The driver pins whole pages, so the board has its own. Arm's may be this large.
constexpr std::size_t kLargestPage = 64 << 10;
static_assert(sizeof(FaultBoard) <= kLargestPage);

}  // namespace

ContextFaults::ContextFaults()
    : board_(new (::operator new (kLargestPage, std::align_val_t{kLargestPage})) FaultBoard) {}

ContextFaults& ContextFaults::of(unsigned long long context_id) {
  struct All {
    std::mutex mutex;
    std::unordered_map<unsigned long long, ContextFaults*> by_context;
  };
  static auto* const all = new All;
  const std::lock_guard lock(all->mutex);
  ContextFaults*& found = all->by_context[context_id];
  if (found == nullptr) found = new ContextFaults;
  return *found;
}

// The memory is ours and only registered: the driver's own would go when the context does.
device::FaultRecord* ContextFaults::record_for(Stream stream, bool capturing) {
  if (on_device_ == nullptr) {
    const std::lock_guard lock(mutex_);
    if (on_device_ == nullptr) {
      constexpr std::string_view kAction = "map the memory that kernels report faults in";
      const Driver& cuda = driver();
      const RelaxedCaptureScope relaxed;
      const std::span records = board_->records();
      CUdeviceptr address = 0;
      cuda.check(
          cuda.host_register(records.data(), records.size_bytes(), CU_MEMHOSTREGISTER_DEVICEMAP),
          kAction);
      cuda.check(cuda.host_address(&address, records.data(), 0), kAction);
      board_->open();
      on_device_ = std::bit_cast<device::FaultRecord*>(address);
    }
  }
  return on_device_ + (capturing ? FaultBoard::kOfGraphs : board_->claim(stream));
}

}  // namespace warpfold::runtime
