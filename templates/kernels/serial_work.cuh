// One thread's serial work on a piece of items.
#pragma once

#include "kernels/call.cuh"
#include "tile/piece.cuh"
#include "tile/prefix.cuh"

#ifndef __CUDACC__
#include "kernels/laws.cuh"
#endif

namespace warpfold::device {

// A scan's way through a piece. An operator that rounds keeps the piece apart from the prefix.
// Otherwise each small item would be rounded to the precision of a large prefix. The scan of a
// chunk or of a large state `IsSerial` all the same, since it would take too long to combine twice.
template <class Op, class Before, bool IsSerial, class State = typename Op::State>
struct Progress {
  template <class... Items>
  WF_DEVICE State take(i64 index, Items... items) {
    running = op.combine(running, op.load(index, items...));
    return prefix.near.lifted(running, *this);
  }

  WF_DEVICE State operator()(const State& level, const State& value) const {
    return op.combine(level, value);
  }

  [[nodiscard]] WF_DEVICE State finished(const State& value) const {
    return IsSerial ? value : op.combine(prefix.outermost, value);
  }

  const Op& op;
  const Before& prefix;
  State running = IsSerial ? prefix.outermost : op.identity();
};

// `Store` derives from it and holds the items. It has `read<Array>(piece, width, item)` and
// `write<Array>(piece, item, pack, window)`.
template <class Spec, class Store, class Inputs = typename Spec::Inputs,
          class Outputs = typename Spec::Outputs>
class SerialWork;

template <class Spec, class Store, class... In, class... Out>
class SerialWork<Spec, Store, List<In...>, List<Out...>> {
 public:
  using Op = typename Spec::Op;
  using State = typename Op::State;

  WF_DEVICE explicit SerialWork(const Call<Spec>& call) : call_(call) {}

  template <class Piece>
  [[nodiscard]] WF_DEVICE State fold(const Piece& piece) const {
    const Op& op = call_.op;
    check_operator(piece);
    State total = op.identity();
    if constexpr (kHasShortcut<Op>) {
      tame_ = 0;
      auto fields = op.opened(total);
      if (Op::Shortcut::fold(fields, RawItems<Piece>{*this, piece})) return op.closed(fields);
    }
    if constexpr (kHasShortcut<Op> || Op::kNests || Spec::kHasChunks) {
      for_each_input<kHasShortcut<Op> ? 1 : Spec::kPack>(piece, [&](i64 index, auto... items) {
        total = op.combine(total, op.load(index, items...));
      });
    } else {
      for_each_pack<Spec>(piece, [&](auto width, u32 item) {
        constexpr u32 kItems = decltype(width)::kItems;
        // A pack is totalled on its own, which shortens both the chain of dependent operations and
        // the chain of roundings.
        total =
            op.combine(total, fold_pack<kItems>(index_of(piece, item),
                                                store().template read<In>(piece, width, item)...));
      });
    }
    return total;
  }

  // Writes the piece's results, and returns the state after it. `from_nothing` says that no item
  // and no seed precede it.
  template <class Piece, class Before>
  WF_DEVICE State scan(const Piece& piece, const Before& prefix, [[maybe_unused]] bool from_nothing,
                       u32 window = 0) const {
    const Op& op = call_.op;
    check_operator(piece);
    State through = Op::kNests ? total_through(op, prefix, op.identity()) : prefix.outermost;
    const auto plain = [&] {
      if constexpr (Spec::kFlagged && Op::kNests) {
        return typename Op::template NestedProgress<Before>{op, prefix};
      } else {
        constexpr bool kIsLarge = sizeof(State) > 64 && !Op::kNests;
        return Progress<Op, Before, (Op::kExact || Spec::kHasChunks || kIsLarge)>{op, prefix};
      }
    }();
    if constexpr (has_scan_shortcut()) {
      // Results may replace the items, so the shortcut is tried before it writes any.
      const typename Op::Shortcut::template Scan<Op, Before> quick(op, prefix);
      if (quick.is_sound(RawItems<Piece>{*this, piece})) {
        State after = quick.start(through);
        scan_with<Spec::kPack, true>(quick, piece, prefix, window, after);
        if (piece.count != 0) through = after;
      } else {
        scan_with<1>(plain, piece, prefix, window, through);
      }
    } else {
      scan_with<Spec::kPack>(plain, piece, prefix, window, through);
    }
    if constexpr (Spec::kExclusive && Op::kHasEmpty) {
      if (from_nothing && piece.count != 0) {
        write_empty(piece, window, Pack<typename Out::Item, 1>{}...);
      }
    }
    return through;
  }

 protected:
  const Call<Spec>& call_;

 private:
  [[nodiscard]] WF_DEVICE const Store& store() const { return static_cast<const Store&>(*this); }

  template <class Piece>
  [[nodiscard]] WF_DEVICE i64 index_of(const Piece& piece, u32 item) const {
    return call_.arguments.first_index + piece.index + item;
  }

  static constexpr bool has_scan_shortcut() {
    if constexpr (kHasShortcut<Op>) return Op::Shortcut::kScans;
    return false;
  }

  // A piece as a shortcut sees it.
  template <class Piece>
  struct RawItems {
    static WF_CONSTANT bool kIsStaged = requires(Piece any) { any.place(0); };

    // Code that seldom runs asks for packs of 1, and stays short.
    template <u32 Most = Spec::kPack, class Visitor>
    WF_DEVICE void for_each(Visitor visit, u32 limit = ~0U) const {
      Piece part = piece;
      part.count = smaller(piece.count, limit);
      work.template for_each_input<Most>(part, [&](ItemIndex index, auto... items) {
        visit(work.call_.op.raw_load(index, items...));
      });
    }

    // Calls `end_pack()` too, every few items and after the last.
    template <class Visitor, class Ending>
    WF_DEVICE void for_each_by_packs(Visitor visit, Ending end_pack) const {
      work.template for_each_input<Spec::kPack>(
          piece,
          [&](ItemIndex index, auto... items) { visit(work.call_.op.raw_load(index, items...)); },
          end_pack);
      if constexpr (!kIsStaged) end_pack();
    }

    // Only its type is of use.
    [[nodiscard]] WF_DEVICE auto any_item() const {
      return work.call_.op.raw_load(i64{}, typename In::Item{}...);
    }

    [[nodiscard]] WF_DEVICE u32 count() const { return piece.count; }

    // A fold may note that a piece is tame, which spares its scan a check.
    WF_DEVICE void note_tame() const { work.tame_ = name(); }
    [[nodiscard]] WF_DEVICE bool is_tame() const { return name() != 0 && work.tame_ == name(); }

    [[nodiscard]] WF_DEVICE u32 name() const {
      if constexpr (kIsStaged) return piece.place(0) << 16 | piece.count;
      return static_cast<u32>(piece.index) + 1;
    }

    const SerialWork& work;
    const Piece& piece;
  };

  template <class Piece>
  WF_DEVICE void check_operator([[maybe_unused]] const Piece& piece) const {
#ifndef __CUDACC__
    if constexpr (Op::kIsChecked) {
      Laws<Spec> laws(call_.op);
      for_each_input<1>(piece, [&](i64 index, auto... items) { laws.take(index, items...); });
    }
#endif
  }

  // Calls `visit(index, its inputs...)` on each item, in the order of the scan.
  template <u32 Most, class Piece, class Visitor, class... Ending>
  WF_DEVICE void for_each_input(const Piece& piece, Visitor visit, Ending... end_pack) const {
    for_each_pack<Spec, Most>(piece, [&](auto width, u32 item) {
      constexpr u32 kItems = decltype(width)::kItems;
      visit_pack<kItems>(index_of(piece, item), visit,
                         store().template read<In>(piece, width, item)...);
      if constexpr (decltype(width)::kEndsPack) (end_pack(), ...);
    });
  }

  template <u32 Count, class Visitor>
  WF_DEVICE static void visit_pack(i64 index, Visitor& visit,
                                   const Pack<typename In::Item, Count>&... items) {
    WF_UNROLL(Count)
    for (u32 step = 0; step < Count; ++step) {
      const u32 i = in_scan_order<Spec>(step, Count);
      visit(ItemIndex(index + i, step == Count - 1), items.item[i]...);
    }
  }

  template <class Piece>
  WF_DEVICE void write_empty(const Piece& piece, u32 window,
                             Pack<typename Out::Item, 1>... results) const {
    call_.op.store_empty(results.item[0]...);
    (store().template write<Out>(piece, in_scan_order<Spec>(0, piece.count), results, window), ...);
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

  template <u32 Most, bool IsChecked = false, class Way, class Piece, class Before>
  WF_DEVICE void scan_with(Way way, const Piece& piece, const Before& prefix, u32 window,
                           State& through) const {
    constexpr bool kIsRolled =
        kHasShortcut<Op> || (Op::kNests && Spec::kLooksBack && Piece::kStartsPack);
    for_each_pack<Spec, Most, kIsRolled>(piece, [&](auto width, u32 item) {
      constexpr u32 kItems = decltype(width)::kItems;
      scan_pack<kItems, IsChecked>(way, piece, prefix, item, window, through,
                                   store().template read<In>(piece, width, item)...,
                                   Pack<typename Out::Item, kItems>{}...);
    });
  }

  template <u32 Count, bool IsChecked, class Way, class Piece, class Before>
  WF_DEVICE void scan_pack(Way& way, const Piece& piece, [[maybe_unused]] const Before& prefix,
                           u32 item, u32 window, State& through,
                           const Pack<typename In::Item, Count>&... items,
                           Pack<typename Out::Item, Count>... results) const {
    const Op& op = call_.op;
    decltype(way.take(0, items.item[0]...)) values[Count];
    WF_UNROLL(Count)
    for (u32 step = 0; step < Count; ++step) {
      const u32 i = in_scan_order<Spec>(step, Count);
      values[i] = way.take(index_of(piece, item) + i, items.item[i]...);
    }
    prefix.far.lift(values, way);
    WF_UNROLL(Count)
    for (u32 step = 0; step < Count; ++step) {
      const u32 i = in_scan_order<Spec>(step, Count);
      const ItemIndex index(index_of(piece, item) + i, step == Count - 1, IsChecked);
      const State before = through;
      through = way.finished(values[i]);
      if constexpr (Spec::kFlagged) {
        op.store(before, through, index, items.item[i]..., results.item[i]...);
      } else {
        op.store(Spec::kExclusive ? before : through, index, items.item[i]..., results.item[i]...);
      }
    }
    (store().template write<Out>(piece, item, results, window), ...);
  }

  mutable u32 tame_ = 0;
};

}  // namespace warpfold::device
