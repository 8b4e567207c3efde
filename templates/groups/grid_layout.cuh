// The scratch memory of a grid whose blocks wait for each other. The host includes this file too.
#pragma once

#include "thread/fault.cuh"

namespace warpfold::device {

// It starts with these, each in a cache line of its own. All are zero between launches.
enum GridWord : u32 {
  kEvenCounter = 0,
  kOddCounter = 16,
  kEnrolled = 32,
  kVisits = 48,
};

inline constexpr u32 kGridHeaderBytes = 1024;

// The largest value that threads of different blocks may combine.
inline constexpr u32 kMaxValueBytes = 128;

// A barrier's counter has 16 bits for arrivals, and as many for each vote.
inline constexpr u32 kVotesPerBarrier = 3;
inline constexpr u32 kMaxGridBlocks = 0xffff;

// After the header come the blocks' totals, twice over: a fast block posts its next while a slow
// one still reads the last.
constexpr u64 totals_bytes(u32 blocks, u32 value_bytes) { return u64{2} * blocks * value_bytes; }

// A value's room in scratch.
constexpr u32 padded_bytes(u32 bytes) {
  return (bytes + kVectorBytes - 1) / kVectorBytes * kVectorBytes;
}

// What a launch tells a user's kernel or loop, beside its operands. The last four are a loop's.
struct ProgramArguments {
  void* scratch;
  FaultPort port;
  i64* status;  // or null
  i64 max_rounds;
  u32 blocks;  // of the grid that the steps see
  u32 enrols;
};

}  // namespace warpfold::device
