#include "runtime/fault_board.h"

#include <pthread.h>

#include <algorithm>

#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

void throw_if_set(device::FaultRecord& record, std::string_view where) {
  if (std::atomic_ref(record.fault).load(std::memory_order_relaxed) == 0) return;
  const std::uint64_t fault = std::atomic_ref(record.fault).exchange(0, std::memory_order_acquire);
  if (fault == 0) return;
  const std::string call = fmt::format(
      "an earlier {} {}", std::atomic_ref(record.call).load(std::memory_order_relaxed), where);
  const std::uint64_t index = fault >> device::kFaultKindBits;
  switch (static_cast<device::Fault>(fault - (index << device::kFaultKindBits))) {
    case device::Fault::kBadOffset:
      fail(ErrorCode::kInvalidArgument,
           "{} had offsets that decrease or lie outside its input{}, so its results are wrong",
           call, index == device::kUnknownIndex ? "" : fmt::format(", such as offsets[{}]", index));
    case device::Fault::kBadSegment:
      fail(ErrorCode::kInvalidArgument,
           "{} had offsets that decrease or lie outside its input{}, so its results are wrong",
           call,
           index == device::kUnknownIndex ? ""
                                          : fmt::format(", such as those of segment {}", index));
    case device::Fault::kBadId:
      fail(ErrorCode::kInvalidArgument,
           "{} had ids that are not sorted or lie outside its segments, such as ids[{}], so its "
           "results are wrong",
           call, index);
    case device::Fault::kBadTableIndex:
      fail(ErrorCode::kInvalidArgument, "{} read outside its table {}, so its results are wrong",
           call, index);
    case device::Fault::kNoItems:
      fail(ErrorCode::kInvalidArgument,
           "{} had a row or a segment of no items, for which its operator has no result, so its "
           "results are wrong; a call with an init, or an operator with an `identity` or `empty`, "
           "has one",
           call);
    case device::Fault::kLostScratch:
      fail(ErrorCode::kDevice,
           "{} found its scratch overwritten, so its results are wrong; a graph, and the copies of "
           "it, must run one at a time",
           call);
    default:
      fail(ErrorCode::kInvalidArgument,
           "{} made a call that needs a whole block or warp, in its condition or after some "
           "threads had "
           "returned, so its results are wrong",
           call);
  }
}

}  // namespace

std::size_t FaultBoard::claim(Stream stream) { return place_of(stream, true); }

// Null is the legacy stream, whose other handle is 1. The handle 2 is another stream in each
// thread.
std::size_t FaultBoard::place_of(Stream stream, bool claims) {
  constexpr std::size_t kMostProbes = 8;
  auto key = std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream), 1);
  if (key == 2) key = ::pthread_self();
  const auto place = [&](std::size_t probe) {
    return 1 + ((key * 0x9e3779b97f4a7c15ULL >> 40) + probe) % (kRecords - 1);
  };
  for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
    std::atomic<std::uintptr_t>& owner = owners_[place(probe)];
    std::uintptr_t found = owner.load(std::memory_order_relaxed);
    if (found == 0 && (!claims || owner.compare_exchange_strong(found, key))) return place(probe);
    if (found == key) return place(probe);
  }
  return place(0);
}

void FaultBoard::look(Stream stream) {
  throw_if_set(records_[place_of(stream, false)], "on this stream");
  throw_if_set(records_[kOfGraphs], "in a graph");
}

}  // namespace warpfold::runtime
