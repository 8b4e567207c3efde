// Tickets, and the slots in which tiles leave their totals for each other.
//
// Each 64-bit word of a slot holds 32 bits of the state and the launch's tag. A word thus proves
// its own freshness: relaxed accesses are enough, and nothing is cleared between launches.
#pragma once

#include "thread/thread.cuh"
#include "tile/board_layout.cuh"

namespace warpfold::device {

struct Ticket {
  u32 tile;
  u32 tag;
};

// Tiles are numbered by ticket because CUDA may start blocks in any order: a tile must never wait
// for one that has not started.
//
// The counter is (launches so far) << 32 | (tickets drawn). Whoever draws the last ticket opens the
// next launch, so a graph replays with no help from the host. Scratch starts as zeros, and the
// first tag is 1. runtime/cuda/scratch.h says why a tag that wraps never meets a stale slot.
WF_DEVICE Ticket draw_ticket(u64* scratch) {
  const u64 counter = atomic_add(scratch, 1);
  const Ticket ticket{static_cast<u32>(counter), static_cast<u32>(counter >> 32) + 1};
  if (ticket.tile == block_count() - 1) atomic_store(scratch, static_cast<u64>(ticket.tag) << 32);
  return ticket;
}

template <class State>
class Slot {
 public:
  WF_DEVICE void post(const State& value, u32 tag) {
    const auto bits = bit_cast<Bits>(value);
    WF_UNROLL(kAccesses)
    for (u32 access = 0; access < kAccesses; ++access) {
      Pack<u64, kWidth> words;
      WF_UNROLL(kWidth)
      for (u32 i = 0; i < kWidth; ++i) {
        words.item[i] = static_cast<u64>(tag) << 32 | bits.word[access * kWidth + i];
      }
      atomic_store(words_ + access, words);
    }
  }

  // A copy, which may be stale. All its words are asked for before any is looked at: polling them
  // in turn cost a 64-bit scan a tenth of its speed.
  [[nodiscard]] WF_DEVICE Slot peek() const {
    Slot seen;
    WF_UNROLL(kAccesses)
    for (u32 access = 0; access < kAccesses; ++access) {
      seen.words_[access] = atomic_load(words_ + access);
    }
    return seen;
  }

  // `seen` is an earlier peek.
  [[nodiscard]] WF_DEVICE State await(Slot seen, u32 tag) const {
    Bits bits;
    for (;; seen = peek()) {
      bool is_fresh = true;
      WF_UNROLL(kWords)
      for (u32 i = 0; i < kWords; ++i) {
        const u64 word = seen.words_[i / kWidth].item[i % kWidth];
        bits.word[i] = static_cast<u32>(word);
        if (static_cast<u32>(word >> 32) == tag) continue;
        is_fresh = false;
        expect_change(words_[i / kWidth].item + i % kWidth, word);
      }
      if (is_fresh) return bit_cast<State>(bits);
    }
  }

 private:
  static constexpr u32 kWords = slot_words(sizeof(State));
  static constexpr u32 kWidth = kWords == 1 ? 1 : 2;
  static constexpr u32 kAccesses = kWords / kWidth;

  struct Bits {
    u32 word[kWords];
  };

  Pack<u64, kWidth> words_[kAccesses];
};

}  // namespace warpfold::device
