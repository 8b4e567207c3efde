// The blocks that run together on one part of the GPU, and can reach each other's shared memory.
//
// The stub defines WF_CLUSTER_BLOCKS. A cluster of one block needs no sm_90.
#pragma once

#include "groups/block.cuh"

namespace warpfold::device {

inline constexpr u32 kClusterBlocks = WF_CLUSTER_BLOCKS;

// A cluster of one block has a barrier apart from the block's, so that a split of each may be open.
WF_DEVICE SharedBarrier& lone_barrier() { return shared_object<SharedBarrier>(List<>{}); }

// The block's first thread calls it, and a sync follows, before any of the user's code.
WF_DEVICE void clear_split_barriers() {
  block_barrier().clear();
  if constexpr (kClusterBlocks == 1) lone_barrier().clear();
}

namespace exposed {

class Cluster : public Group<Cluster> {
 public:
  [[nodiscard]] WF_DEVICE u32 block_rank() const { return block_position().x % kBlocks; }
  [[nodiscard]] WF_DEVICE u32 block_count() const { return kBlocks; }
  [[nodiscard]] WF_DEVICE u32 rank() const { return block_rank() * kBlockThreads + thread_index(); }
  [[nodiscard]] WF_DEVICE u32 size() const { return kBlocks * kBlockThreads; }

  WF_DEVICE void sync() const { wait(arrive()); }

  [[nodiscard]] WF_DEVICE Arrival arrive() const {
    if constexpr (kBlocks == 1) {
      return lone_barrier().arrive(kBlockThreads);
    } else {
      return cluster_arrive(), Arrival{};
    }
  }

  WF_DEVICE void wait(Arrival arrival) const {
    if constexpr (kBlocks == 1) {
      lone_barrier().wait(arrival);
    } else {
      cluster_wait();
    }
  }

  // The same place in the shared memory of another block.
  template <class T>
  [[nodiscard]] WF_DEVICE T* map_shared(T* shared, u32 block) const {
    require(block < kBlocks, "mapped the shared memory of a block outside its cluster");
    if constexpr (kBlocks == 1) {
      return shared;
    } else {
      return map_to_block(shared, block);
    }
  }

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE Scanned<T> scan_all(const Op& op, const T& value) const {
    const Scanned<T> own = this_block().scan_all(op, value);
    T& total = shared_object<T>(Cluster());
    if (thread_index() == 0) total = own.total;
    sync();
    const Scanned<T> whole = scan_blocks(op, own, true, block_rank(), kBlocks,
                                         [&](u32 block) { return *map_shared(&total, block); });
    sync();  // no block may write its total again while another reads it
    return whole;
  }

 private:
  static constexpr u32 kBlocks = kClusterBlocks;
};

}  // namespace exposed

WF_DEVICE Cluster this_cluster() { return Cluster(); }

}  // namespace warpfold::device
