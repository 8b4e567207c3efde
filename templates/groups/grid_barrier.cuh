// A barrier among resident blocks that also carries votes, and the poll that finds those blocks.
//
// Each block adds one word to a counter: 1 for its arrival, and in a field above that 1 for each
// vote. The counter's growth since its last use then holds the number of each. Two counters take
// turns, so none grows again while a slow block has yet to read it.
#pragma once

#include "groups/grid_layout.cuh"
#include "thread/atomics.cuh"
#include "thread/place.cuh"

namespace warpfold::device {

// For a block's first thread, between two syncs of the block.
class GridBarrier {
 public:
  static constexpr u32 kFieldBits = 16;

  GridBarrier() = default;
  WF_DEVICE GridBarrier(void* scratch, u32 blocks)
      : words_(static_cast<u64*>(scratch)), start_(0), next_start_(0), turn_(0), blocks_(blocks) {}

  [[nodiscard]] WF_DEVICE u32 blocks() const { return blocks_; }

  // 0 or 1. It changes with each wait.
  [[nodiscard]] WF_DEVICE u32 turn() const { return turn_; }
  [[nodiscard]] WF_DEVICE u8* totals() const {
    return reinterpret_cast<u8*>(words_) + kGridHeaderBytes;
  }

  // The add returns the counter, which spares the last block to arrive its poll.
  [[nodiscard]] WF_DEVICE u64 arrive(u64 votes) const {
    return counter_arrive(counter(), 1 + (votes << kFieldBits));
  }

  // Takes the result of arrive, and returns the sum of all blocks' votes.
  WF_DEVICE u64 wait(u64 seen) {
    while (static_cast<u16>(seen - start_) != blocks_) {
      expect_change(counter(), seen);
      seen = counter_poll(counter());
    }
    counter_acquire();
    const u64 votes = (seen - start_) >> kFieldBits;
    start_ = next_start_;
    next_start_ = seen;
    turn_ ^= 1;
    return votes;
  }

  // Arrives and waits.
  WF_DEVICE u64 cross(u64 votes) {
    if (blocks_ < kCrowd) return wait(arrive(votes));
    counter_arrive_and_pause(counter(), 1 + (votes << kFieldBits));
    return wait(counter_poll(counter()));
  }

 private:
  static constexpr u32 kCrowd = 64;  // blocks whose polls get in the way of each other's arrivals

  [[nodiscard]] WF_DEVICE u64* counter() const { return words_ + turn_ * kOddCounter; }

  u64* words_;
  u64 start_;       // what this turn's counter held after its last use
  u64 next_start_;  // and the other
  u32 turn_;
  u32 blocks_;
};

// The word that counts the blocks which have entered the grid and left it.
//
// Two runs of one captured graph share their scratch, and may overlap. So the first blocks to enter
// are the grid, whichever launch they are of, and the others leave at once. The header is zeroed
// when whole launches have come and gone, and so a graph replays with no help from the host.
struct Visits {
  static constexpr u64 kDeparture = 1;
  static constexpr u64 kEntry = u64{1} << 28;
  static constexpr u64 kClosed = u64{1} << 56;
  static constexpr u64 kBeingZeroed = u64{1} << 57;

  [[nodiscard]] WF_DEVICE u32 entries() const { return word / kEntry % kEntry; }
  [[nodiscard]] WF_DEVICE bool are_over() const {
    return word % kEntry == entries() && entries() % volume(launched_grid()) == 0 &&
           (word & kBeingZeroed) == 0;
  }

  u64 word;
};

// A dense rank among the blocks that take part. For one that does not, `blocks` is 0.
struct Enrolment {
  u32 rank;
  u32 blocks;
};

// The first thread of each block that was launched calls this first, and leave_grid last.
//
// The blocks of an ordinary launch `poll`. A block that has enrolled is running, so the others may
// wait for it. The first closes the poll once all have, or else after a short wait: the rest may
// not start before these end.
WF_DEVICE Enrolment enter_grid(void* scratch, bool polls) {
  constexpr u32 kPatience = 64;  // in trips to L2
  auto* words = static_cast<u64*>(scratch);
  const u32 launched = volume(launched_grid());
  const Visits seen{counter_arrive(words + kVisits, Visits::kEntry)};
  counter_acquire();
  const u32 rank = seen.entries() - 1;
  if (rank >= launched || (seen.word & Visits::kClosed) != 0) return {0, 0};
  if (!polls) return {rank, launched};
  if (rank != 0) {
    const u64 blocks = atomic_wait(words + kEnrolled, [](u64 count) { return count != 0; });
    return {rank, static_cast<u32>(blocks)};
  }
  WF_UNROLL(1)
  for (u32 turn = 0; turn < kPatience; ++turn) {
    if (Visits{atomic_load(words + kVisits)}.entries() >= launched) break;
  }
  const u32 blocks =
      smaller(Visits{global_add(words + kVisits, Visits::kClosed)}.entries(), launched);
  atomic_store(words + kEnrolled, blocks);
  return {0, blocks};
}

WF_DEVICE void leave_grid(void* scratch) {
  auto* words = static_cast<u64*>(scratch);
  u64* visits = words + kVisits;
  Visits seen{counter_arrive(visits, Visits::kDeparture)};
  const auto replaces = [&](u64 old, u64 word) {
    return fetch_replace_if(visits, old, word) == old;
  };
  // Only the block that holds kBeingZeroed may reset the word, since the same word can come again.
  while (seen.are_over() && replaces(seen.word, seen.word | Visits::kBeingZeroed)) {
    fence_device();
    for (u32 word = kEvenCounter; word <= kEnrolled; word += kOddCounter) {
      global_store(words + word, 0);
    }
    fence_device();
    if (replaces(seen.word | Visits::kBeingZeroed, 0)) return;
    // Blocks of another launch have come meanwhile. Unless they are gone, their last tries again.
    seen.word = counter_arrive(visits, 0 - Visits::kBeingZeroed);
  }
}

}  // namespace warpfold::device
