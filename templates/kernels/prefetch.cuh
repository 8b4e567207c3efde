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

  // A warp's share of the first two distances of input. Asked for before tickets are drawn, it
  // arrives before the rest of the first wave, so early tiles finish while later ones still load.
  WF_DEVICE void start(u32 span_items) const {
    const u32 bytes = span_items * kItemBytes;
    const u64 at = (static_cast<u64>(block_index()) * kWarps + warp_index()) * bytes;
    if (at / 2 < distance_) request(Spec::kReverse ? size_ - at - bytes : at, bytes);
  }

  // As many items as these, a fixed distance ahead of them.
  WF_DEVICE void ahead_of(u64 first, u32 count) const {
    if (distance_ == 0) return;
    const u64 at = first * kItemBytes;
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
