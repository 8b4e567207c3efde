// Has L2 load a scan's input ahead of its tiles, which keeps DRAM busy while they wait for each
// other. Without the bulk copy engine it gained nothing, so there it does nothing.
#pragma once

#include "kernels/arguments.cuh"
#include "tile/staging.cuh"

namespace warpfold::device {

template <class Spec>
class Prefetcher {
 public:
  WF_DEVICE explicit Prefetcher(const Arguments& arguments)
      : input_(static_cast<const u8*>(arguments.input)),
        size_(arguments.size * kItemBytes),
        distance_(arguments.prefetch_distance) {}

  // The first stretch, which lies ahead of no tile. It needs no ticket, so DRAM starts at once.
  WF_DEVICE void start(u32 tile_items) const {
    const u32 bytes = tile_items * kItemBytes;
    const u64 at = static_cast<u64>(block_index()) * bytes;
    if (at < distance_) request(Spec::kReverse ? size_ - at - bytes : at, bytes);
  }

  // As many items as these, a fixed distance ahead of them.
  WF_DEVICE void ahead_of(u64 first, u32 count) const {
    const u64 at = first * kItemBytes;
    if (distance_ != 0)
      request(Spec::kReverse ? at - distance_ : at + distance_, count * kItemBytes);
  }

 private:
  static constexpr u32 kItemBytes = sizeof(typename Spec::Input);

  // Asks for whole vectors inside the input. An `at` that has wrapped below 0 lies past its end.
  WF_DEVICE void request(u64 at, u32 bytes) const {
    if constexpr (kHasBulkCopy && Spec::kScan && Spec::kLooksBack) {
      if (at >= size_) return;
      const Run run(input_ + at, items_before(size_, at, bytes));
      if (run.body != 0) bulk_prefetch(input_ + at + run.head, run.body);
    }
  }

  const u8* input_;
  u64 size_;
  u32 distance_;
};

}  // namespace warpfold::device
