// A stage on standby has work only if the one before it says so, which is seldom. So it is launched
// with few blocks, which mostly leave at once. If it has been woken, they stand in for all.
//
// Its signal is a word of scratch, in which the blocks count down the turns that are left. So the
// stage runs whole or not at all, even if two runs of a graph share the word.
#pragma once

#include "kernels/arguments.cuh"
#include "thread/thread.cuh"

namespace warpfold::device {

// Nobody clears a signal, and other arrays may have had its place, or a part of it. So a count is
// scrambled: of all other words, one in 2^33 reads as turns that are left.
inline WF_CONSTANT u64 kNoTurns = 0xfff57fa5c3d2e1f7;
inline WF_CONSTANT u64 kTurn = 0x9e3779b97f4a7c15;
inline WF_CONSTANT u64 kTurnInverse = 0xf1de83e19937733d;
inline WF_CONSTANT u64 kWoken = kNoTurns - (kTurn << 40);
static_assert(kTurn * kTurnInverse == 1);

WF_DEVICE u64 turns_left(u64 signal) { return (signal - kNoTurns) * kTurnInverse; }
WF_DEVICE bool is_awake(u64 signal) {
  return signal == kWoken || turns_left(signal) - 1 < 1U << 31;
}

WF_DEVICE u64 read_signal(const u64* signal) {
  return global_load(reinterpret_cast<const Pack<u64, 1>*>(signal)).item[0];
}

WF_DEVICE void wake(u64* signal) {
  const u64 seen = read_signal(signal);
  if (!is_awake(seen)) global_replace(signal, seen, kWoken);
}

// The block to stand in for next. There is none if that is past the last.
WF_DEVICE u64 take_turn(const Arguments& arguments) {
  u64* signal = arguments.port.signal;
  const u64 blocks = arguments.standby.blocks;
  const u64 seen = read_signal(signal);
  if (!is_awake(seen)) return blocks;
  if (seen == kWoken && global_replace(signal, kWoken, kNoTurns + blocks * kTurn) == kWoken &&
      arguments.standby.wakes_next != 0) {
    wake(signal + 1);
  }
  return blocks - turns_left(global_add(signal, 0 - kTurn));
}

// Calls `work()` for each turn that this block gets. Every thread calls it.
template <class Work>
WF_DEVICE void stand_by(const Arguments& arguments, Work work) {
  await_earlier_kernels();
  const u32 blocks = arguments.standby.blocks;
  WF_UNROLL(1)
  for (;;) {
    if (thread_index() == 0) {
      turn() = {static_cast<u32>(smaller<u64>(take_turn(arguments), blocks)), blocks};
    }
    sync_block();
    if (turn().block == blocks) return;
    work();
    sync_block();
  }
}

}  // namespace warpfold::device
