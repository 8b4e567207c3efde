// All the threads of a launch. They can wait for each other only in a cooperative one.
#pragma once

#include "groups/block.cuh"
#include "groups/grid_barrier.cuh"

namespace warpfold::device {

// A cooperative kernel sets it up before any of the user's code.
WF_DEVICE GridBarrier& grid_barrier() { return shared_object<GridBarrier>(0); }

namespace exposed {

// A template, so that a call which the launch does not allow fails to compile.
template <GridKind Kind>
class GridGroup : public Group<GridGroup<Kind>> {
 public:
  [[nodiscard]] WF_DEVICE i64 rank() const { return global_index(); }
  [[nodiscard]] WF_DEVICE i64 size() const { return global_count(); }
  [[nodiscard]] WF_DEVICE u32 block_rank() const { return block_index(); }
  [[nodiscard]] WF_DEVICE u32 block_count() const { return device::block_count(); }

  WF_DEVICE void sync() const { wait(arrive()); }

  [[nodiscard]] WF_DEVICE Arrival arrive() const {
    sync_block();
    return {thread_index() == 0 ? barrier().arrive(0) : 0};
  }

  WF_DEVICE void wait(Arrival arrival) const {
    if (thread_index() == 0) barrier().wait(arrival.mark);
    sync_block();
  }

  [[nodiscard]] WF_DEVICE bool any(bool vote) const {
    vote = sync_block_any(vote);
    return sync_block_any(thread_index() == 0 && barrier().wait(barrier().arrive(vote)) != 0);
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE Scanned<T> scan_all(const Op& op, const T& value) const {
    return exchange(op, this_block().scan_all(op, value), true);
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE T reduce_all(const Op& op, const T& value) const {
    return exchange(op, Scanned<T>{value, reduce_into_first_thread(op, value)}, false).total;
  }

 private:
  WF_DEVICE static GridBarrier& barrier() {
    static_assert(Kind != GridKind::kOrdinary,
                  "the threads of a grid can wait for each other only with .cooperative = true");
    static_assert(Kind != GridKind::kLoop,
                  "a step cannot wait for the grid; end the step there, or declare a vote or a "
                  "reduction");
    return grid_barrier();
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE Scanned<T> exchange(const Op& op, const Scanned<T>& own,
                                              bool wants_before) const {
    static_assert(sizeof(T) <= kMaxValueBytes, "a grid combines values of up to 128 bytes");
    const u32 half = block_count() * kMaxValueBytes;
    T* totals = reinterpret_cast<T*>(barrier().totals() + barrier().turn() * half);
    if (thread_index() == 0) totals[block_rank()] = own.total;
    sync();
    return scan_blocks(op, own, wants_before, block_rank(), block_count(),
                       [&](u32 block) { return totals[block]; });
  }
};

}  // namespace exposed

using Grid = GridGroup<kGridKind>;

WF_DEVICE Grid this_grid() { return Grid(); }

}  // namespace warpfold::device
