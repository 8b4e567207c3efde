// The arrays' areas in shared memory, and one thread's serial work on a piece of them.
#pragma once

#include "kernels/call.cuh"
#include "tile/piece.cuh"

namespace warpfold::device {

// If it `Skews`, the areas hold runs of the dense arrays.
template <class Spec, bool Skews, class Inputs = typename Spec::Inputs,
          class Outputs = typename Spec::Outputs>
class Staged;

template <class Spec, bool Skews, class... In, class... Out>
class Staged<Spec, Skews, List<In...>, List<Out...>> {
 public:
  using Op = typename Spec::Op;
  using State = typename Op::State;

  static WF_CONSTANT u32 kOwnAreas = (0 + ... + (Out::kInput == kOwnArea ? 1 : 0));
  static WF_CONSTANT bool kHasOwnAreas = kOwnAreas != 0;
  static WF_CONSTANT u32 kSkewRoom = skew_room(sizeof...(In) + kOwnAreas);

  // `bytes` starts a cache line, and those runs start at item `first`.
  WF_DEVICE Staged(const Call<Spec>& call, u8* bytes, u64 first = 0)
      : call_(call), bytes_(bytes), first_(first) {}

  // An output that does not replace an input holds only the items from `window` on.
  template <class Array>
  [[nodiscard]] WF_DEVICE typename Array::Item* area(u32 window = 0) const {
    u32 offset = call_.template staging<Array>().offset;
    if constexpr (Array::kInput != kOwnArea) {
      offset += (0 + ... + (In::kInput == Array::kInput ? skew<In>(0) : 0));
    } else if constexpr (Spec::kScan) {
      offset += skew<Array>(window);
    }
    auto* first = reinterpret_cast<typename Array::Item*>(bytes_ + offset);
    return Array::kInput == kOwnArea ? first - window : first;
  }

  template <class Piece>
  [[nodiscard]] WF_DEVICE State fold(const Piece& piece) const {
    State total = call_.op.identity();
    for_each_pack<Spec>(piece, [&](auto width, u32 item) {
      constexpr u32 kItems = decltype(width)::kItems;
      // A pack is totalled on its own, which shortens both the chain of dependent operations and
      // the chain of roundings.
      total = call_.op.combine(
          total,
          fold_pack<kItems>(piece.index + item, piece.template read<kItems>(area<In>(), item)...));
    });
    return total;
  }

  // Writes the piece's results, given `prefix`, the state of all that precedes it, and returns the
  // state after it. `from_nothing` says that no item and no seed precede it.
  template <class Piece>
  WF_DEVICE State scan(const Piece& piece, const State& prefix, [[maybe_unused]] bool from_nothing,
                       u32 window = 0) const {
    // An operator that rounds keeps the piece apart from the prefix. Otherwise each small item
    // would be rounded to the precision of a large prefix.
    Progress progress{prefix, Op::kExact ? prefix : call_.op.identity(), prefix};
    for_each_pack<Spec>(piece, [&](auto width, u32 item) {
      constexpr u32 kItems = decltype(width)::kItems;
      scan_pack<kItems>(piece, item, window, progress,
                        piece.template read<kItems>(area<In>(), item)...,
                        Pack<typename Out::Item, kItems>{}...);
    });
    if constexpr (Spec::kExclusive && Op::kHasEmpty) {
      if (from_nothing && piece.count != 0) {
        write_empty(piece.place(in_scan_order<Spec>(0, piece.count)), window,
                    Pack<typename Out::Item, 1>{}...);
      }
    }
    return progress.through;
  }

 protected:
  const Call<Spec>& call_;
  u8* bytes_;
  u64 first_;

 private:
  // The whole vectors that put an array's run in the same place of a line as in global memory.
  template <class Array>
  [[nodiscard]] WF_DEVICE u32 skew([[maybe_unused]] u32 window) const {
    if constexpr (Skews && kHasBulkCopy && Array::kStreams) {
      const u32 global = low_bits(call_.template data<Array>() + first_ + window);
      return (global - call_.template staging<Array>().offset) & kSkewRoom;
    } else {
      return 0;
    }
  }

  struct Progress {
    State prefix;
    State running;
    State through;  // of the prefix and the piece so far
  };

  WF_DEVICE void write_empty(u32 place, u32 window, Pack<typename Out::Item, 1>... results) const {
    call_.op.store_empty(results.item[0]...);
    (write_pack(area<Out>(window) + place, results), ...);
  }

  template <u32 Count>
  [[nodiscard]] WF_DEVICE State fold_pack(i64 index,
                                          const Pack<typename In::Item, Count>&... items) const {
    const u32 first = in_scan_order<Spec>(0, Count);
    State total = call_.op.load(index + first, items.item[first]...);
    WF_UNROLL(Count)
    for (u32 step = 1; step < Count; ++step) {
      const u32 i = in_scan_order<Spec>(step, Count);
      total = call_.op.combine(total, call_.op.load(index + i, items.item[i]...));
    }
    return total;
  }

  template <u32 Count, class Piece>
  WF_DEVICE void scan_pack(const Piece& piece, u32 item, u32 window, Progress& progress,
                           const Pack<typename In::Item, Count>&... items,
                           Pack<typename Out::Item, Count>... results) const {
    const Op& op = call_.op;
    WF_UNROLL(Count)
    for (u32 step = 0; step < Count; ++step) {
      const u32 i = in_scan_order<Spec>(step, Count);
      const i64 index = piece.index + item + i;
      const State before = progress.through;
      progress.running = op.combine(progress.running, op.load(index, items.item[i]...));
      progress.through =
          Op::kExact ? progress.running : op.combine(progress.prefix, progress.running);
      if constexpr (Spec::kFlagged) {
        op.store(before, progress.through, index, items.item[i]..., results.item[i]...);
      } else {
        op.store(Spec::kExclusive ? before : progress.through, index, items.item[i]...,
                 results.item[i]...);
      }
    }
    (piece.write(area<Out>(window), item, results), ...);
  }
};

}  // namespace warpfold::device
