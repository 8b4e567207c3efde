// The items of one column, which its thread reads and writes straight in global memory.
#pragma once

#include "adaptors/parts.cuh"
#include "kernels/chunk_windows.cuh"
#include "kernels/lane_sums.cuh"
#include "kernels/serial_work.cuh"

namespace warpfold::device {

template <class Array>
struct ItemIn {
  typename Array::Item value{};
};

template <class Array>
struct PlaceIn {
  u8* bytes;
};

// Some steps that follow each other.
template <class Items, class Step>
struct ChunkPiece {
  static WF_CONSTANT bool kStartsPack = true;

  const Items& items;
  Step start;
  u32 count;
  i64 index;    // of its first item, in the segment
  u32 edge;     // the item that has no next one in its line, if it is among them
  bool is_new;  // or else it is one group, which has been read before and is held
};

// As for a staged piece.
template <class Spec, u32 Most = Spec::kPack, bool IsLong = false, class Items, class Step,
          class Visitor>
WF_DEVICE void for_each_pack(const ChunkPiece<Items, Step>& piece, Visitor visit) {
  constexpr u32 kSteps = Items::kGroupSteps;
  const u32 groups = (piece.count + kSteps - 1) / kSteps;
  WF_UNROLL(1)
  for (u32 taken = 0; taken < groups; ++taken) {
    const u32 first = in_scan_order<Spec>(taken, groups) * kSteps;
    if (piece.is_new) {
      piece.items.prefetch(piece, Spec::kReverse ? first - kSteps : first + kSteps);
      piece.items.hold(piece, first);
    }
    for_each_pack<Spec, Most, true>(Stretch<true>{0, smaller(piece.count - first, kSteps), 0},
                                    [&](auto width, u32 item) { visit(width, first + item); });
  }
}

template <class Spec, class Inputs = typename Spec::Inputs, class Outputs = typename Spec::Outputs>
class ChunkItems;

template <class Spec, class... In, class... Out>
class ChunkItems<Spec, List<In...>, List<Out...>> : public SerialWork<Spec, ChunkItems<Spec>> {
 public:
  // Where one step lies in each array.
  struct Step : PlaceIn<In>..., PlaceIn<Out>... {};

  using Piece = ChunkPiece<ChunkItems, Step>;

  // A piece is taken in groups of this many steps.
  static WF_CONSTANT u32 kGroupSteps = (kHasWindow<In> || ...) ? kWindowSteps : 8;

  // An output that takes a warp's sums has the place of the column `of_warp`. A thread that is not
  // active writes nothing.
  WF_DEVICE ChunkItems(const Call<Spec>& call, u64 column, u64 of_warp, bool is_active)
      : SerialWork<Spec, ChunkItems>(call),
        origin_(call.operands.word + 1, column),
        is_active_(is_active) {
    (find<In>(column), ...);
    (find<Out>(of_warp), ...);
  }

  // Reads the inputs that are the same at every step.
  WF_DEVICE void read_fixed() { (read_once<In>(), ...); }

  [[nodiscard]] WF_DEVICE bool is_active() const { return is_active_; }
  [[nodiscard]] WF_DEVICE const auto& origin() const { return origin_; }

  // `index` is that of the step `first` in its segment.
  [[nodiscard]] WF_DEVICE Piece piece(u64 first, u32 count, i64 index, bool is_new) const {
    const u64 edge = kNextIsLower ? 0 : call_.arguments.row_length - 1;
    Piece made{*this, start_, count, index, static_cast<u32>(smaller<u64>(edge - first, ~0U)),
               is_new};
    ((made.start.PlaceIn<In>::bytes = address<In>(start_, first)), ...);
    ((made.start.PlaceIn<Out>::bytes = address<Out>(start_, first)), ...);
    return made;
  }

  // Asks L2 for the group from `first` on, which may have wrapped below 0. The lanes that share a
  // step ask for each sector of the warp's line. The pass for spans seldom reads all its inputs.
  WF_DEVICE void prefetch(const Piece& piece, u32 first) const {
    const u32 item = first + lane_index() % kGroupSteps;
    const bool is_edge = ((In::kFetch == Fetch::kNext) || ...) && item == piece.edge;
    if (Spec::kPass == Pass::kSpans || item >= piece.count || is_edge) return;
    ((In::kFetch == Fetch::kOnce || In::kFetch == Fetch::kNothing
          ? void()
          : prefetch_line(address<In>(piece.start, item))),
     ...);
  }

  // Fills the windows with the group from `first` on. Every lane calls it.
  WF_DEVICE void hold(const Piece& piece, u32 first) const {
    if constexpr ((kHasWindow<In> || ...)) {
      Step next = piece.start;
      ((next.PlaceIn<In>::bytes = address<In>(piece.start, first)), ...);
      Windows::fill(
          smaller(piece.count - first, kGroupSteps),
          [&]<class Array>(List<Array>, u32 skipped) { return take<Array>(next, skipped); });
    }
  }

  // Calls `visit(item, index, its inputs...)` on each, `Most` at a time, in the order of the scan
  // or `Backwards`.
  template <u32 Most, bool Backwards = false, class Visitor>
  WF_DEVICE void for_each_item(const Piece& piece, Visitor visit) const {
    for_each_pack<Way<Backwards>, Most>(piece, [&](auto width, u32 item) {
      visit_pack<decltype(width)::kItems, Backwards>(visit, piece, item,
                                                     read<In>(piece, width, item)...);
    });
  }

  template <class Array, u32 Count>
  [[nodiscard]] WF_DEVICE auto read(const Piece& piece, Width<Count> /*width*/, u32 item) const {
    Pack<typename Array::Item, Count> pack{};
    WF_UNROLL(Count)
    for (u32 i = 0; i < Count; ++i) {
      if constexpr (Array::kFetch == Fetch::kOnce) {
        pack.item[i] = fixed_.ItemIn<Array>::value;
      } else if constexpr (kHasWindow<Array>) {
        pack.item[i] = Windows::template read<Array>(item % kWindowSteps + i);
      } else if (Array::kFetch == Fetch::kOwn ||
                 (Array::kFetch == Fetch::kNext && item + i != piece.edge)) {
        pack.item[i] = item_at<Array>(piece.start, item + i);
      }
    }
    return pack;
  }

  template <class Array, u32 Count>
  WF_DEVICE void write(const Piece& piece, u32 item,
                       const Pack<typename Array::Item, Count>& results, u32 /*window*/ = 0) const {
    WF_UNROLL(Count)
    for (u32 i = 0; i < Count; ++i) {
      auto* place = reinterpret_cast<typename Array::Item*>(address<Array>(piece.start, item + i));
      if constexpr (Array::kFetch == Fetch::kOnce) {
        sums_.ItemIn<Array>::value = sum_of(sums_.ItemIn<Array>::value, results.item[i]);
      } else if constexpr (Array::kFetch == Fetch::kShared) {
        write_lane_sums(place, results.item[i], is_active_);
      } else if (is_active_) {
        Array::Access::write(call_.operands.word, place, results.item[i]);
      }
    }
  }

  // Gives that step results of 0.
  WF_DEVICE void clear(u64 step) const {
    [[maybe_unused]] const Piece alone = piece(step, 1, 0, false);
    (write<Out>(alone, 0, Pack<typename Out::Item, 1>{}), ...);
  }

  // For the outputs that take one sum for each chunk.
  WF_DEVICE void write_sums([[maybe_unused]] u64 chunk) const {
    if (!is_active_) return;
    ((Out::kFetch == Fetch::kOnce
          ? Out::Access::write(call_.operands.word,
                               reinterpret_cast<typename Out::Item*>(address<Out>(start_, chunk)),
                               sums_.ItemIn<Out>::value)
          : void()),
     ...);
  }

 protected:
  using SerialWork<Spec, ChunkItems>::call_;

 private:
  // A gradient's scan goes against the direction of its Spec.
  static WF_CONSTANT bool kNextIsLower = Spec::kReverse != (Spec::kPass >= Pass::kSpans);

  template <bool Backwards>
  struct Way : Spec {
    static WF_CONSTANT bool kReverse = Spec::kReverse != Backwards;
  };

  using Windows = ChunkWindows<In...>;
  struct Fixed : ItemIn<In>... {};
  struct Sums : ItemIn<Out>... {};

  template <u32 Count, bool Backwards, class Visitor>
  WF_DEVICE static void visit_pack(Visitor& visit, const Piece& piece, u32 item,
                                   const Pack<typename In::Item, Count>&... packs) {
    WF_UNROLL(Count)
    for (u32 step = 0; step < Count; ++step) {
      const u32 i = in_scan_order<Way<Backwards>>(step, Count);
      visit(item + i, piece.index + item + i, packs.item[i]...);
    }
  }

  template <class Array>
  WF_DEVICE void read_once() {
    if constexpr (Array::kFetch == Fetch::kOnce)
      fixed_.ItemIn<Array>::value = item_at<Array>(start_, 0);
  }

  template <class Array>
  WF_DEVICE void find(u64 of_warp) {
    const u64* strides = call_.template strides<Array>();
    u64 offset = origin_.cursor(strides + 1)(0);
    if constexpr (Array::kFetch == Fetch::kShared) {
      const Origin<Spec::kColumnDims> origin(call_.operands.word + 1, of_warp);
      offset = origin.cursor(strides + 1)(0);
    }
    if constexpr (Array::kFetch == Fetch::kNext) offset += kNextIsLower ? 0 - *strides : *strides;
    start_.PlaceIn<Array>::bytes = call_.template data<Array, u8>(offset);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE u8* address(const Step& from, u64 steps) const {
    return from.PlaceIn<Array>::bytes + static_cast<i64>(steps * *call_.template strides<Array>());
  }

  // The same within a piece, where it is mostly one instruction.
  template <class Array>
  [[nodiscard]] WF_DEVICE u8* address(const Step& from, u32 steps) const {
    if constexpr (Spec::kHasLongSteps) return address<Array>(from, u64{steps});
    const auto stride = static_cast<i32>(*call_.template strides<Array>());
    return stepped(from.PlaceIn<Array>::bytes, static_cast<i32>(steps), stride);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE auto item_at(const Step& from, u32 steps) const {
    return Array::Access::read(call_.operands.word, reinterpret_cast<const typename Array::Stored*>(
                                                        address<Array>(from, steps)));
  }

  template <class Array>
  WF_DEVICE auto take(Step& next, u32 skipped) const {
    if (skipped != 0) next.PlaceIn<Array>::bytes = address<Array>(next, skipped);
    const auto* place = reinterpret_cast<const typename Array::Stored*>(next.PlaceIn<Array>::bytes);
    next.PlaceIn<Array>::bytes = address<Array>(next, 1U);
    return Array::Access::read(call_.operands.word, place);
  }

  Origin<Spec::kColumnDims> origin_;
  bool is_active_;
  Step start_;
  Fixed fixed_;
  mutable Sums sums_;
};

}  // namespace warpfold::device
