// A piece of a column that one thread loads straight into its registers, and whose results it
// stores straight to global memory. It has up to Spec::kPack items.
#pragma once

#include "kernels/serial_work.cuh"

namespace warpfold::device {

// Its items are `jump` steps apart along the axis, which is 1 unless their order is free.
struct ColumnPiece {
  static WF_CONSTANT bool kStartsPack = true;

  u32 count;
  i64 index;
  u32 jump = 1;
};

// The register that holds an item. They are numbered in the order of the scan.
template <u32 Number>
struct Held {
  static WF_CONSTANT u32 kItems = 1;
  static WF_CONSTANT bool kEndsPack = Number % 8 == 7;
};

// A branch for each four items, and predicates within them. With a loop, the compiler would keep
// the kernel's arguments in local memory.
template <class Spec, u32... Each, class Visitor>
WF_DEVICE void for_each_held(Numbers<Each...> /*numbers*/, u32 count, Visitor& visit) {
  static_cast<void>(
      ((!(Each % 4 == 0 && Each >= count) &&
        (Each < count ? visit(Held<Each>{}, in_scan_order<Spec>(Each, count)) : void(), true)) &&
       ...));
}

// As for a staged piece. Code that seldom runs is a loop, which cannot index registers, so it reads
// each item again.
template <class Spec, u32 Most = Spec::kPack, bool IsLong = false, class Visitor>
WF_DEVICE void for_each_pack(const ColumnPiece& piece, Visitor visit) {
  if constexpr (Most < Spec::kPack) {
    for_each_item<Spec, ColumnPiece>(0, piece.count, visit);
  } else {
    for_each_held<Spec>(NumbersBelow<Spec::kPack>{}, piece.count, visit);
  }
}

// One array's part of a column. The planner sees to it that a piece's steps fit in 32 bits.
template <class Array, u32 Count>
struct HeldArray {
  typename Array::Item* column;
  typename Array::Item* piece = nullptr;  // its first item in the order of the scan
  i32 step = 0;
  typename Array::Item values[Count] = {};
};

template <class Spec, class Inputs = typename Spec::Inputs, class Outputs = typename Spec::Outputs>
class HeldColumn;

template <class Spec, class... In, class... Out>
class HeldColumn<Spec, List<In...>, List<Out...>> : public SerialWork<Spec, HeldColumn<Spec>>,
                                                    HeldArray<In, Spec::kPack>...,
                                                    HeldArray<Out, Spec::kPack>... {
 public:
  WF_DEVICE HeldColumn(const Call<Spec>& call, const Origin<Spec::kColumnDims>& origin, u32 column)
      : SerialWork<Spec, HeldColumn>(call),
        HeldArray<In, Spec::kPack>{
            call.template data<In>(origin.cursor(call.template strides<In>() + 1)(column))}...,
        HeldArray<Out, Spec::kPack>{
            call.template data<Out>(origin.cursor(call.template strides<Out>() + 1)(column))}... {}

  // As Call::await_memory. The test always holds, but makes the assembler find the column first,
  // while an earlier kernel still runs.
  WF_DEVICE void await_memory() const {
    if (((reinterpret_cast<u64>(Part<In>::column) != u64{1} << 63) || ...))
      this->call_.await_memory();
  }

  WF_DEVICE void load(const ColumnPiece& piece) {
    (find<In>(piece), ...);
    (find<Out>(piece), ...);
    for_each_pack<Spec>(piece, [&]<u32 Number>(Held<Number>, u32 item) {
      ((Part<In>::values[Number] = fetch<In>(piece, item)), ...);
    });
  }

  template <class Array, u32 Number>
  [[nodiscard]] WF_DEVICE auto read(const ColumnPiece& /*piece*/, Held<Number> /*held*/,
                                    u32 /*item*/) const {
    return Pack<typename Array::Item, 1>{{Part<Array>::values[Number]}};
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE auto read(const ColumnPiece& piece, Width<1> /*width*/, u32 item) const {
    return Pack<typename Array::Item, 1>{{fetch<Array>(piece, item)}};
  }

  template <class Array, class Results>
  WF_DEVICE void write(const ColumnPiece& piece, u32 item, const Results& results,
                       u32 /*window*/) const {
    if constexpr (!Spec::kDiscards) write_pack(address<Array>(piece, item), results);
  }

 private:
  template <class Array>
  using Part = HeldArray<Array, Spec::kPack>;

  template <class Array>
  WF_DEVICE void find(const ColumnPiece& piece) {
    const auto stride = static_cast<i32>(*this->call_.template strides<Array>());
    const auto first = static_cast<i32>(piece.index + in_scan_order<Spec>(0, piece.count));
    Part<Array>::piece = stepped(Part<Array>::column, first, stride);
    Part<Array>::step = Spec::kReverse ? -stride : stride * static_cast<i32>(piece.jump);
  }

  // Of the item, or of one that many later in the order of the scan.
  template <class Array>
  [[nodiscard]] WF_DEVICE auto* address(const ColumnPiece& piece, u32 item, u32 later = 0) const {
    const auto steps = static_cast<i32>(in_scan_order<Spec>(item, piece.count) + later);
    return stepped(Part<Array>::piece, steps, Part<Array>::step);
  }

  template <class Array, class Item = typename Array::Item>
  [[nodiscard]] WF_DEVICE Item fetch(const ColumnPiece& piece, u32 item) const {
    if constexpr (Array::kFetch == Fetch::kNothing) return Item{};
    constexpr bool kIsNext = Array::kFetch == Fetch::kNext;
    const u32 last = Spec::kReverse ? 0 : static_cast<u32>(this->call_.arguments.row_length) - 1;
    if (kIsNext && static_cast<u32>(piece.index) + item == last) return Item{};
    return read_pack<1>(address<Array>(piece, item, kIsNext ? 1 : 0)).item[0];
  }
};

}  // namespace warpfold::device
