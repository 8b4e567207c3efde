// A warp's room in shared memory for some steps of its chunk's inputs. A thread with a large state
// has no registers to keep loads in flight, and few other warps to hide their wait. So it waits
// once for a whole window.
#pragma once

#include "convert.cuh"
#include "kernels/call.cuh"

namespace warpfold::device {

// An input that is the same for every lane is converted once, to what the operator will take.
template <class Array, class Wider>
struct SharedArray : Array {
  using Item = Wider;
};

template <class Array>
inline WF_CONSTANT bool kHasWindow =
    Array::kFetch == Fetch::kShared || Array::kFetch == Fetch::kHeld;

template <class... In>
class ChunkWindows {
 public:
  // `take(List<Array>, skipped)` gives an input's next item after that many, and moves past it. If
  // any input is shared, every lane calls this.
  template <class Taker>
  WF_DEVICE static void fill([[maybe_unused]] u32 count, [[maybe_unused]] Taker take) {
    constexpr bool kShares = ((In::kFetch == Fetch::kShared) || ...);
    if constexpr (kShares) sync_warp();
    // A lane takes one step of each shared input, which it stores once the others are on their way.
    const u32 step = smaller(lane_index(), count - 1);
    const auto fill_own = [&] {
      u32 done = 0;
      WF_UNROLL(1)
      for (; done + kBatch <= count; done += kBatch)
        put_all<Fetch::kHeld, kBatch>(done, taken<In, Fetch::kHeld, kBatch>(take, 0)...);
      WF_UNROLL(1)
      for (; done < count; ++done)
        put_all<Fetch::kHeld, 1>(done, taken<In, Fetch::kHeld, 1>(take, 0)...);
    };
    put_after(fill_own, taken<In, Fetch::kShared, 1>(take, step)...);
    if constexpr (kShares) sync_warp();
  }

  template <class Array>
  WF_DEVICE static auto read(u32 step) {
    return Access<Array>::read(nullptr, place<Array>(step));
  }

 private:
  // The loads of this many steps are in flight together.
  static WF_CONSTANT u32 kBatch = 8;

  template <class Array>
  static WF_CONSTANT u32 kItemsInStep = Array::kFetch == Fetch::kHeld ? kWarpSize
                                        : kHasWindow<Array>           ? 1
                                                                      : 0;

  template <class Array, u32 Count>
  using Batch = Small<typename Array::Stored, Count>;

  // In the widest units that divide an item.
  template <class Array, u32 Bytes = sizeof(typename Array::Item)>
  using Access =
      InMemory<(Bytes % kVectorBytes == 0 ? kVectorBytes : Bytes - (Bytes & (Bytes - 1))), 0>;

  // Of the windows of the inputs before that one.
  static constexpr u32 bytes_before(u32 input) {
    return (0 + ... +
            (In::kInput < input
                 ? kWindowSteps * kItemsInStep<In> * static_cast<u32>(sizeof(typename In::Item))
                 : 0));
  }

  template <class Array>
  WF_DEVICE static auto* place(u32 step) {
    u8* window = shared_memory() + warp_index() * bytes_before(~0U) + bytes_before(Array::kInput);
    return reinterpret_cast<typename Array::Item*>(window) + step * kItemsInStep<Array> +
           (Array::kFetch == Fetch::kHeld ? lane_index() : 0);
  }

  // This and `put` do nothing for an input that is fetched in another way than `Which`.
  template <class Array, Fetch Which, u32 Count, class Taker>
  WF_DEVICE static auto taken([[maybe_unused]] Taker& take, [[maybe_unused]] u32 skipped) {
    Batch<Array, Count> items{};
    if constexpr (Array::kFetch == Which) {
      for_each_element<Batch<Array, Count>>(
          [&](u32 i) { items[i] = take(List<Array>{}, skipped); });
    }
    return items;
  }

  template <class Array, Fetch Which, u32 Count>
  WF_DEVICE static void put([[maybe_unused]] u32 step,
                            [[maybe_unused]] const Batch<Array, Count>& items) {
    if constexpr (Array::kFetch == Which) {
      for_each_element<Batch<Array, Count>>([&](u32 i) {
        if constexpr (Which == Fetch::kShared) {
          Access<Array>::write(nullptr, place<Array>(step),
                               convert<typename Array::Item>(items[i]));
        } else {
          Access<Array>::write(nullptr, place<Array>(step + i), items[i]);
        }
      });
    }
  }

  template <Fetch Which, u32 Count>
  WF_DEVICE static void put_all(u32 step, const Batch<In, Count>&... items) {
    (put<In, Which, Count>(step, items), ...);
  }

  template <class Work>
  WF_DEVICE static void put_after(Work work, const Batch<In, 1>&... shared) {
    work();
    if (lane_index() < kWindowSteps) put_all<Fetch::kShared, 1>(lane_index(), shared...);
  }
};

}  // namespace warpfold::device
