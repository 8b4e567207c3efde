// How a kernel that nobody waits for tells the host of a fault, and goes on. A trap would end the
// host's whole context. The host includes this file too.
#pragma once

#include "types.cuh"

namespace warpfold::device {

enum class Fault : u32 {
  kNone,
  kBadOffset,      // with its index, or kUnknownIndex
  kLostScratch,    // another launch overwrote it
  kMissedBarrier,  // not all of a group's threads came to a call that needs them
  kBadSegment,     // its begin or its end; with its number, or kUnknownIndex
  kBadId,          // with its index
  kBadTableIndex,  // with the table's number
  kNoItems,        // for an operator that has no result then
};

inline WF_CONSTANT u32 kFaultKindBits = 8;
inline WF_CONSTANT u64 kUnknownIndex = ~0ULL >> kFaultKindBits;

// In host memory that the GPU can write.
struct FaultRecord {
  const char* call;
  u64 fault;  // its kind, and above that its index
};

struct FaultPort {
  FaultRecord* record;  // null if the launch has nothing to report
  const char* call;     // an address on the host
  // The scratch is the caller's and the launch is in a graph, which may be running twice.
  u64 distrusts_scratch;
  // Of a stage on standby its own, and otherwise that of the next: see kernels/standby.cuh.
  u64* signal;
};

}  // namespace warpfold::device
