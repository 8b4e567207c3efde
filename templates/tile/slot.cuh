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
  const u64 counter = global_add(scratch, 1);
  const Ticket ticket{static_cast<u32>(counter), static_cast<u32>(counter >> 32) + 1};
  if (ticket.tile == block_count() - 1) global_store(scratch, static_cast<u64>(ticket.tag) << 32);
  return ticket;
}

template <class State>
class Slot {
 public:
  WF_DEVICE void post(const State& value, u32 tag) { post_from<0>(bit_cast<Bits>(value), tag); }

  // A copy, which may be stale. All its words are asked for before any is looked at: polling them
  // in turn cost a 64-bit scan a tenth of its speed.
  [[nodiscard]] WF_DEVICE Slot peek() const {
    Slot seen;
    peek_from<0>(seen);
    return seen;
  }

  // Whether every word of `seen`, a peek of this slot, has the tag. If so `value` is its state.
  WF_DEVICE bool take(const Slot& seen, u32 tag, State& value) const {
    Bits bits;
    const bool is_fresh = take_from<0>(seen, tag, bits);
    value = bit_cast<State>(bits);
    return is_fresh;
  }

  [[nodiscard]] WF_DEVICE State await(u32 tag) const {
    State value;
    while (!take(peek(), tag, value)) {
    }
    return value;
  }

 private:
  static WF_CONSTANT u32 kWords = slot_words(sizeof(State));
  static WF_CONSTANT u32 kWidth = kWords == 1 ? 1 : 2;

  struct Bits {
    u32 word[kWords];
  };

  // These recurse because unrolling loops takes the compiler much longer.

  template <u32 Word>
  WF_DEVICE void post_from(const Bits& bits, u32 tag) {
    Pack<u64, kWidth> words{{join_words(bits.word[Word], tag)}};
    if constexpr (kWidth == 2) words.item[1] = join_words(bits.word[Word + 1], tag);
    global_store(words_ + Word / kWidth, words);
    if constexpr (Word + kWidth < kWords) post_from<Word + kWidth>(bits, tag);
  }

  template <u32 Access>
  WF_DEVICE void peek_from(Slot& seen) const {
    seen.words_[Access] = global_load(words_ + Access);
    if constexpr (Access + 1 < kWords / kWidth) peek_from<Access + 1>(seen);
  }

  template <u32 Word>
  WF_DEVICE bool take_from(const Slot& seen, u32 tag, Bits& bits) const {
    const u64 word = seen.words_[Word / kWidth].item[Word % kWidth];
    bits.word[Word] = static_cast<u32>(word);
    bool is_fresh = static_cast<u32>(word >> 32) == tag;
    if (!is_fresh) expect_change(words_[Word / kWidth].item + Word % kWidth, word);
    if constexpr (Word + 1 < kWords) is_fresh &= take_from<Word + 1>(seen, tag, bits);
    return is_fresh;
  }

  Pack<u64, kWidth> words_[kWords / kWidth];
};

}  // namespace warpfold::device
