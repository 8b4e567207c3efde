// The arrays' areas in shared memory.
#pragma once

#include "kernels/serial_work.cuh"

namespace warpfold::device {

// If it `Skews`, the copy engine moves runs of the dense arrays. `Tile` derives from it, and for an
// array that is not staged has `offset_of<Array>(piece, item)`, in bytes.
template <class Spec, class Tile, bool Skews, class Inputs = typename Spec::Inputs,
          class Outputs = typename Spec::Outputs>
class Staged;

template <class Spec, class Tile, bool Skews, class... In, class... Out>
class Staged<Spec, Tile, Skews, List<In...>, List<Out...>>
    : public SerialWork<Spec, Staged<Spec, Tile, Skews>> {
 public:
  static WF_CONSTANT u32 kOwnAreas =
      Spec::kScan ? (0 + ... + (Out::kInput == kOwnArea ? 1 : 0)) : Spec::kListsPlaces;
  static WF_CONSTANT bool kHasOwnAreas = kOwnAreas != 0;
  static WF_CONSTANT u32 kSkewRoom = skew_room((kOwnAreas + ... + (In::kIsStaged ? 1 : 0)));

  // `bytes` starts a cache line, and those runs start at item `first`.
  WF_DEVICE Staged(const Call<Spec>& call, u8* bytes, u64 first = 0)
      : SerialWork<Spec, Staged>(call), bytes_(bytes), first_(first) {}

  // An output that does not replace an input holds only the items from `window` on.
  template <class Array>
  [[nodiscard]] WF_DEVICE typename Array::Item* area(u32 window = 0) const {
    u32 offset = call_.template staging<Array>().offset;
    if constexpr (Array::kInput != kOwnArea) {
      offset += (0 + ... + (In::kInput == Array::kInput ? skew<In>(0) : 0));
    } else {
      offset += skew<Array>(window);
    }
    auto* first = reinterpret_cast<typename Array::Item*>(bytes_ + offset);
    return Array::kInput == kOwnArea ? first - window : first;
  }

  template <class Array, class Piece, u32 Count>
  [[nodiscard]] WF_DEVICE auto read(const Piece& piece, Width<Count> /*width*/, u32 item) const {
    if constexpr (Array::kFetch == Fetch::kNothing) {
      return Pack<typename Array::Item, Count>{};
    } else if constexpr (Array::kIsStaged) {
      return piece.template read<Count>(area<Array>(), item);
    } else {
      Pack<typename Array::Item, Count> pack;
      WF_UNROLL(Count)
      for (u32 i = 0; i < Count; ++i) {
        pack.item[i] = Array::Access::read(call_.operands.word, in_memory<Array>(piece, item + i));
      }
      return pack;
    }
  }

  template <class Array, class Piece, u32 Count>
  WF_DEVICE void write(const Piece& piece, u32 item,
                       const Pack<typename Array::Item, Count>& results, u32 window) const {
    if constexpr (Array::kIsStaged) {
      piece.write(area<Array>(window), item, results);
    } else if constexpr (!Spec::kDiscards) {
      WF_UNROLL(Count)
      for (u32 i = 0; i < Count; ++i) {
        Array::Access::write(call_.operands.word, in_memory<Array>(piece, item + i),
                             results.item[i]);
      }
    }
  }

  // Gives results of 0 to every `step`th item of the piece, from the `first` on.
  template <class Piece>
  WF_DEVICE void clear(const Piece& piece, u32 first = 0, u32 step = 1) const {
    WF_UNROLL(1)
    for (u32 item = first; item < piece.count; item += step) {
      (write<Out>(piece, item, Pack<typename Out::Item, 1>{}, 0), ...);
    }
  }

 protected:
  using SerialWork<Spec, Staged>::call_;
  u8* bytes_;
  u64 first_;

 private:
  template <class Array, class Piece>
  [[nodiscard]] WF_DEVICE auto* in_memory(const Piece& piece, u32 item) const {
    return call_.template data<Array>(
        static_cast<const Tile*>(this)->template offset_of<Array>(piece, item));
  }

  // The whole vectors that put an array's run in the same place of a line as in global memory.
  template <class Array>
  [[nodiscard]] WF_DEVICE u32 skew([[maybe_unused]] u32 window) const {
    if constexpr (Skews && Array::kStreams) {
      const u32 global = low_bits(call_.template data<Array>() + first_ + window);
      return (global - call_.template staging<Array>().offset) & kSkewRoom;
    } else {
      return 0;
    }
  }
};

}  // namespace warpfold::device
