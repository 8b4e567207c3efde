// Tickets, and the slots in which tiles leave their totals for each other.
//
// Each 64-bit word of a slot holds 32 bits of the state and the launch's tag. A word thus proves
// its own freshness: relaxed accesses are enough, and nothing is cleared between launches.
//
// Two runs of one captured graph share their scratch, and may overlap. They then draw the tickets
// of two launches between them. A slot's tag only rises, and a reader takes any tag from its own
// on, so both launches end, though each may read the other's totals.
#pragma once

#include "kernels/arguments.cuh"
#include "thread/thread.cuh"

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
  Ticket ticket{static_cast<u32>(counter), static_cast<u32>(counter >> 32) + 1};
  if (ticket.tile >= block_count()) {
    ticket = {ticket.tile % block_count(), ticket.tag + ticket.tile / block_count()};
  }
  if (ticket.tile == block_count() - 1) global_add(scratch, (u64{1} << 32) - block_count());
  return ticket;
}

// A caller's scratch is zeroed by its graph, and may hold other arrays later in it. So a second run
// can undo what a tile waits for, and after a few seconds the tile gives up. The rest soon follow.
WF_DEVICE bool gives_up(const Arguments& arguments, u32 polls) {
  constexpr u32 kPatience = 1 << 22;
  if (polls % 256 != 0 || arguments.port.distrusts_scratch == 0) return false;
  auto* has_given_up = static_cast<Pack<u64, 1>*>(arguments.scratch) + 1;
  if (polls < kPatience && global_load(has_given_up).item[0] == 0) return false;
  global_store(has_given_up->item, 1);
  report(arguments.port, Fault::kLostScratch);
  return true;
}

// A state that ends in padding says how much comes before that.
template <class State>
constexpr u32 field_bytes() {
  if constexpr (requires { State::kFieldBytes; }) return State::kFieldBytes;
  return sizeof(State);
}

WF_DEVICE void post_word(u64* word, u32 bits, u32 tag) {
  // A graph's tag wraps, and every replay posts to every slot. Tags near 0 are in order if signed.
  global_raise(word, join_words(bits, tag), tag + (1U << 30) < 1U << 31);
}

// Whether `seen`, which was read from `word`, has the tag or a later one.
WF_DEVICE bool take_word(const u64* word, u64 seen, u32 tag, u32& bits) {
  bits = static_cast<u32>(seen);
  const bool is_fresh = static_cast<i32>(static_cast<u32>(seen >> 32) - tag) >= 0;
  if (!is_fresh) expect_change(word, seen);
  return is_fresh;
}

template <class State>
class Slot {
 public:
  WF_DEVICE void post(const State& value, u32 tag) {
    post_words(NumbersBelow<kWords>{}, bit_cast<Bits>(value), tag);
  }

  // A copy, which may be stale. All its words are asked for before any is looked at: polling them
  // in turn cost a 64-bit scan a tenth of its speed.
  [[nodiscard]] WF_DEVICE Slot peek() const { return peek_words(NumbersBelow<kWords / kWidth>{}); }

  // Whether every word of `seen`, a peek of this slot, has the tag or a later one. If so `value` is
  // its state.
  WF_DEVICE bool take(const Slot& seen, u32 tag, State& value) const {
    Bits bits;
    const bool is_fresh = take_words(NumbersBelow<kWords>{}, seen, tag, bits);
    value = bit_cast<State>(bits);
    return is_fresh;
  }

  [[nodiscard]] WF_DEVICE State await(u32 tag, const Arguments& arguments) const {
    State value;
    WF_UNROLL(1)
    for (u32 polls = 1; !take(peek(), tag, value) && !gives_up(arguments, polls); ++polls) {
    }
    return value;
  }

  // As await, for a tile that does not need the state, and so may stop waiting.
  WF_DEVICE void linger(u32 tag) const {
    State value;
    WF_UNROLL(1)
    for (u32 polls = 0; polls < 4096 && !take(peek(), tag, value); ++polls) {
    }
  }

 private:
  static WF_CONSTANT u32 kWords = slot_words(field_bytes<State>());
  static WF_CONSTANT u32 kWidth = 2 - kWords % 2;

  struct Bits {
    u32 word[kWords];
  };

  template <u32... Word>
  WF_DEVICE void post_words(Numbers<Word...> /*words*/, const Bits& bits, u32 tag) {
    (post_word(words_[Word / kWidth].item + Word % kWidth, bits.word[Word], tag), ...);
  }

  template <u32... Access>
  [[nodiscard]] WF_DEVICE Slot peek_words(Numbers<Access...> /*accesses*/) const {
    Slot seen;
    ((seen.words_[Access] = global_load(words_ + Access)), ...);
    return seen;
  }

  template <u32... Word>
  WF_DEVICE bool take_words(Numbers<Word...> /*words*/, const Slot& seen, u32 tag,
                            Bits& bits) const {
    bool is_fresh = true;
    ((is_fresh &= take_word(words_[Word / kWidth].item + Word % kWidth,
                            seen.words_[Word / kWidth].item[Word % kWidth], tag, bits.word[Word])),
     ...);
    return is_fresh;
  }

  Pack<u64, kWidth> words_[kWords / kWidth];
};

// The same for a state that is in local memory, whose words are taken in loops.
template <class State>
requires(kIsInMemory<State>) class Slot<State> {
 public:
  WF_OUTLINED void post(const State& value, u32 tag) {
    WF_UNROLL(4)
    for (u32 i = 0; i < kWords; ++i) {
      post_word(words_[i].item, reinterpret_cast<const AnyWord*>(&value)[i], tag);
    }
  }

  [[nodiscard]] WF_DEVICE State await(u32 tag, const Arguments& arguments) const {
    State value;
    WF_UNROLL(1)
    for (u32 polls = 1; !take(tag, value) && !gives_up(arguments, polls); ++polls) {
    }
    return value;
  }

  WF_DEVICE void linger(u32 /*tag*/) const {}

 private:
  static WF_CONSTANT u32 kWords = slot_words(field_bytes<State>());

  WF_OUTLINED bool take(u32 tag, State& value) const {
    bool is_fresh = true;
    WF_UNROLL(8)
    for (u32 i = 0; i < kWords; ++i) {
      const u64 word = global_load(words_ + i).item[0];
      reinterpret_cast<AnyWord*>(&value)[i] = static_cast<u32>(word);
      if (static_cast<i32>(static_cast<u32>(word >> 32) - tag) >= 0) continue;
      if (is_fresh) expect_change(words_[i].item, word);
      is_fresh = false;
    }
    return is_fresh;
  }

  Pack<u64, 1> words_[kWords];
};

template <class State>
WF_DEVICE Slot<State>* first_slot_of(const Arguments& arguments) {
  return reinterpret_cast<Slot<State>*>(static_cast<u64*>(arguments.scratch) + kCounterWords);
}

// Calls `visit(state)` on the slots [first, end), which are `pitch` apart, in order. It asks for as
// many at once as there are registers for.
template <class State, class Visitor>
WF_DEVICE void await_each(const Slot<State>* slots, u64 pitch, u32 first, u32 end, u32 tag,
                          const Arguments& arguments, Visitor visit) {
  constexpr u32 kBatch = sizeof(State) <= 8 ? 7 : sizeof(State) <= 16 ? 4 : 1;
  WF_UNROLL(1)
  for (; first < end; first += kBatch) {
    if constexpr (kIsInMemory<State>) {
      visit(slots[first * pitch].await(tag, arguments));
    } else {
      Slot<State> seen[kBatch] = {};
      WF_UNROLL(kBatch)
      for (u32 i = 0; i < kBatch; ++i) {
        if (first + i < end) seen[i] = slots[(first + i) * pitch].peek();
      }
      WF_UNROLL(kBatch)
      for (u32 i = 0; i < kBatch; ++i) {
        if (first + i >= end) continue;
        const Slot<State>& slot = slots[(first + i) * pitch];
        State state;
        if (!slot.take(seen[i], tag, state)) state = slot.await(tag, arguments);
        visit(state);
      }
    }
  }
}

}  // namespace warpfold::device
