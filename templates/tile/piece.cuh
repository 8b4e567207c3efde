// One thread's serial work on its piece: consecutive staged items that start on a pack boundary.
//
// `Spec` is the stub's struct. It names the Input and Output types and the Op, maps an item to a
// state (`load`) and a state to an item (`store`), and gives the result for no items
// (`of_nothing`) and the kernel's constants.
#pragma once

#include "thread/thread.cuh"

namespace warpfold::device {

// Where the `step`th of `count` things lies in memory, going in the direction of the scan.
template <class Spec>
WF_DEVICE u32 in_scan_order(u32 step, u32 count) {
  return Spec::kReverse ? count - 1 - step : step;
}

template <u32 Count>
struct Width {
  static constexpr u32 kItems = Count;
};

// Calls `visit(Width<n>, first)` on each whole pack and then on each item left over, or the other
// way round in reverse.
template <class Spec, class Visitor>
WF_DEVICE void for_each_pack(u32 count, Visitor visit) {
  constexpr u32 kPack = Spec::kPack;
  const u32 packed = count - count % kPack;
  if constexpr (Spec::kReverse) {
    WF_UNROLL(1)
    for (u32 end = count; end > packed; --end) visit(Width<1>{}, end - 1);
    WF_UNROLL(2)
    for (u32 end = packed; end > 0; end -= kPack) visit(Width<kPack>{}, end - kPack);
  } else {
    WF_UNROLL(2)
    for (u32 first = 0; first < packed; first += kPack) visit(Width<kPack>{}, first);
    WF_UNROLL(1)
    for (u32 first = packed; first < count; ++first) visit(Width<1>{}, first);
  }
}

template <class Spec, class Op = typename Spec::Op>
WF_DEVICE typename Op::State fold_piece(const typename Spec::Input* items, u32 count) {
  typename Op::State total = Op::identity();
  for_each_pack<Spec>(count, [&](auto width, u32 first) {
    constexpr u32 kItems = decltype(width)::kItems;
    const auto pack = *reinterpret_cast<const Pack<typename Spec::Input, kItems>*>(items + first);
    // A pack is totalled on its own, which shortens both the chain of dependent operations and
    // the chain of roundings.
    typename Op::State part = Spec::load(pack.item[in_scan_order<Spec>(0, kItems)]);
    WF_UNROLL(kItems)
    for (u32 step = 1; step < kItems; ++step) {
      part = Op::combine(part, Spec::load(pack.item[in_scan_order<Spec>(step, kItems)]));
    }
    total = Op::combine(total, part);
  });
  return total;
}

// Writes the piece's scan, given `prefix`, the state of all that precedes it. `results` may be
// `items`. `from_nothing` says that no item and no seed precede it.
template <class Spec, class Op = typename Spec::Op>
WF_DEVICE void scan_piece(typename Spec::Output* results, const typename Spec::Input* items,
                          u32 count, const typename Op::State& prefix, bool from_nothing) {
  // An operator that rounds keeps the piece apart from the prefix. Otherwise each small item
  // would be rounded to the precision of a large prefix.
  typename Op::State running = Op::kExact ? prefix : Op::identity();
  typename Spec::Output previous = from_nothing ? Spec::of_nothing() : Spec::store(prefix);
  for_each_pack<Spec>(count, [&](auto width, u32 first) {
    constexpr u32 kItems = decltype(width)::kItems;
    const auto pack = *reinterpret_cast<const Pack<typename Spec::Input, kItems>*>(items + first);
    Pack<typename Spec::Output, kItems> scanned;
    WF_UNROLL(kItems)
    for (u32 step = 0; step < kItems; ++step) {
      const u32 index = in_scan_order<Spec>(step, kItems);
      running = Op::combine(running, Spec::load(pack.item[index]));
      const auto current = Spec::store(Op::kExact ? running : Op::combine(prefix, running));
      scanned.item[index] = Spec::kExclusive ? previous : current;
      previous = current;
    }
    *reinterpret_cast<decltype(scanned)*>(results + first) = scanned;
  });
}

}  // namespace warpfold::device
