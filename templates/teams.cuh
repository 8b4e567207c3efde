// Fork-join inside a block: one thread runs serial code, and opens regions that others join.
//
// A region's body reaches the other threads as a copy of its bytes. So it captures by value: an
// address of one thread's variable means that thread's own variable to each of the others.
#pragma once

#include "groups/block.cuh"

namespace warpfold::device {

// What the serial thread tells the others.
struct TeamBoard {
  WF_DEVICE static TeamBoard& get() { return shared_object<TeamBoard>(0); }

  template <class Team>
  WF_DEVICE static Team serial_region() {
    return Team(1, 0);
  }

  void (*work)();  // null when the serial code has ended
  u32 threads;     // in the open region, or 0
  u32 limit;
  SharedBarrier barrier;
};

namespace exposed {

// The threads that run a body together. The serial code is a region of one thread, at level 0.
class Region : public Group<Region> {
 public:
  [[nodiscard]] WF_DEVICE u32 rank() const { return size_ == 1 ? 0 : thread_index(); }
  [[nodiscard]] WF_DEVICE u32 size() const { return size_; }
  [[nodiscard]] WF_DEVICE u32 level() const { return level_; }

  WF_DEVICE void sync() const { wait(arrive()); }

  [[nodiscard]] WF_DEVICE Arrival arrive() const {
    return size_ == 1 ? Arrival{} : TeamBoard::get().barrier.arrive(size_);
  }

  WF_DEVICE void wait(Arrival arrival) const {
    if (size_ != 1) TeamBoard::get().barrier.wait(arrival);
  }

  // Shares the indices among the threads, and returns once all have been visited.
  template <class Visit>
  WF_DEVICE void for_each(i64 begin, i64 end, Visit visit) const {
    for (const i64 index : strided(begin, end)) visit(index);
    sync();
  }

  template <class Visit>
  WF_DEVICE void for_each(i64 count, Visit visit) const {
    for_each(0, count, visit);
  }

  // Runs `body(region)` on `threads` threads, or as many as the limit allows, with the caller as
  // the first. Returns that thread's result once all have ended. Inside another region it runs on
  // the caller alone.
  template <class Body>
  WF_DEVICE auto parallel(i64 threads, const Body& body) const {
    static_assert(__is_trivially_copyable(Body), "a region's body must be trivially copyable");
    TeamBoard& board = TeamBoard::get();
    // Some thread of an open region may hold a copy of the serial one.
    if (level_ != 0 || board.threads != 0) return body(Region(1, larger(level_, 1U) + 1));
    const auto size = static_cast<u32>(clamped<i64>(threads, 1, board.limit));
    require_no_local_address(&body, sizeof(Body));
    if (size == 1) return body(Region(1, 1));

    copy_bytes(&shared_object<Body>(0), &body, sizeof(Body));
    board.work = [] { shared_object<Body>(0)(Region(TeamBoard::get().threads, 1)); };
    board.threads = size;
    const Fork fork;
    return body(Region(size, 1));
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE Scanned<T> scan_all(const Op& op, const T& value) const {
    return size_ == 1 ? Scanned<T>{value, value} : scan_warps<true>(*this, op, value);
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE T reduce_all(const Op& op, const T& value) const {
    return size_ == 1 ? value : scan_warps<false>(*this, op, value).total;
  }

 private:
  friend TeamBoard;

  // Releases the other threads, and at the end of its scope waits for them.
  struct Fork {
    WF_DEVICE Fork() { sync_block_diverged(true); }
    Fork(const Fork&) = delete;
    Fork& operator=(const Fork&) = delete;
    WF_DEVICE ~Fork() {
      sync_block_diverged();
      TeamBoard::get().threads = 0;
    }
  };

  WF_DEVICE Region(u32 size, u32 level) : size_(size), level_(level) {}

  u32 size_;
  u32 level_;
};

}  // namespace exposed

// Every thread of the block calls it. The first runs `serial(region)`, whose regions get up to
// `limit` threads, and all return when that has.
template <class Serial>
WF_DEVICE void fork_join(i64 limit, Serial serial) {
  TeamBoard& board = TeamBoard::get();
  if (!is_block_whole()) return;
  if constexpr (!kIsInLoop) sync_block();
  if (thread_index() == 0) {
    board.threads = 0;
    board.limit = static_cast<u32>(clamped<i64>(limit, 1, kBlockThreads));
    board.barrier.clear();
    serial(TeamBoard::serial_region<Region>());
    board.work = nullptr;
    sync_block_diverged();
  } else {
    for (sync_block_diverged(); board.work != nullptr; sync_block_diverged()) {
      if (thread_index() < board.threads) board.work();
      sync_block_diverged();
    }
  }
  this_warp().sync();
}

template <class Serial>
WF_DEVICE void fork_join(Serial serial) {
  fork_join(kBlockThreads, serial);
}

// The lanes that make this call together work for each of them in turn: up to `limit` of them run
// that lane's `body(lanes)`, as a group. Each lane gets the first worker's result for its own body.
template <class Body>
WF_ALWAYS_INLINE auto simd(i64 limit, const Body& body) {
  static_assert(__is_trivially_copyable(Body), "a region's body must be trivially copyable");
  require_no_local_address(&body, sizeof(Body));
  const CoalescedGroup callers = coalesced_lanes();
  const bool works = callers.rank() < larger<i64>(limit, 1);
  const CoalescedGroup workers = split(callers, works);
  callers.sync();

  const auto for_each_caller = [&](auto serve) {
    for (u32 caller = 0; caller < callers.size(); ++caller) {
      const auto words = callers.shuffle(bit_cast<Words<Body>>(body), caller);
      Body theirs = body;
      copy_bytes(&theirs, &words, sizeof(Body));
      serve(theirs, caller);
      callers.sync();
    }
  };
  using Result = decltype(body(workers));
  if constexpr (kIsSame<Result, void>) {
    for_each_caller([&](const Body& theirs, u32 /*caller*/) {
      if (works) theirs(workers);
    });
  } else {
    Result own{};
    for_each_caller([&](const Body& theirs, u32 caller) {
      const Result result = callers.shuffle(works ? theirs(workers) : Result{}, 0);
      if (callers.rank() == caller) own = result;
    });
    return own;
  }
}

}  // namespace warpfold::device
