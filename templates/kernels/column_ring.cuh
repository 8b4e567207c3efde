// A block's columns, whose inputs pass through a ring of stages in shared memory. Results go
// straight to global memory. A stage holds the threads' pieces side by side. The planner sees to it
// that steps and strides fit in 32 bits.
#pragma once

#include "kernels/serial_work.cuh"
#include "tile/staging.cuh"

namespace warpfold::device {

// The column that a thread copies from or writes to.
template <class Array>
struct RingArray {
  typename Array::Item* column;
};

template <class Spec, class Inputs = typename Spec::Inputs, class Outputs = typename Spec::Outputs>
class ColumnRing;

template <class Spec, class... In, class... Out>
class ColumnRing<Spec, List<In...>, List<Out...>>
    : public SerialWork<Spec, ColumnRing<Spec>>, RingArray<In>..., RingArray<Out>... {
 public:
  WF_DEVICE ColumnRing(const Call<Spec>& call, const Origin<Spec::kColumnDims>& origin, u32 columns)
      : SerialWork<Spec, ColumnRing>(call),
        RingArray<In>{find<In>(call, origin, first_served<In>(call), columns)}...,
        RingArray<Out>{find<Out>(call, origin, thread_index(), columns)}...,
        columns_(columns) {}

  // Calls `visit(this thread's piece, round)` in the order of the scan, while the next round loads.
  // Every thread takes part.
  template <class Visitor>
  WF_DEVICE void for_each_piece(Visitor visit) const {
    const u32 rounds = call_.arguments.walk.rounds;
    WF_UNROLL(1)
    for (u32 next = 0; next <= rounds; ++next) {
      gather_wait();
      // Now all of this round's copies have landed, and the last round's stage is free.
      sync_block();
      if (next != rounds) (load<In>(piece_of(first_served<In>(call_), next)), ...);
      if (next != 0) visit(piece_of(thread_index(), next - 1), next - 1);
    }
  }

  template <class Array, u32 Count>
  [[nodiscard]] WF_DEVICE auto read(const Column& piece, Width<Count> /*width*/, u32 item) const {
    if constexpr (Array::kFetch == Fetch::kNothing) return Pack<typename Array::Item, Count>{};
    return piece.read<Count>(area<Array>(), item);
  }

  template <class Array, class Item, u32 Count>
  WF_DEVICE void write(const Column& piece, u32 item, const Pack<Item, Count>& results,
                       u32 /*window*/) const {
    if constexpr (Spec::kDiscards) return;
    Item* first = at<Array>(static_cast<u32>(piece.index) + item);
    WF_UNROLL(Count)
    for (u32 i = 0; i < Count; ++i) {
      write_pack(stepped(first, static_cast<i32>(i), stride<Array>()),
                 Pack<Item, 1>{{results.item[i]}});
    }
  }

 private:
  using SerialWork<Spec, ColumnRing>::call_;

  template <class Array>
  static WF_CONSTANT u32 kVectorItems = kVectorBytes / sizeof(typename Array::Item);

  template <class Array>
  WF_DEVICE static bool by_vectors(const Call<Spec>& call) {
    return call.template staging<Array>().pattern.by_vectors != 0;
  }

  // The first of the threads whose items this one copies. Those that copy the same vectors take
  // turns line by line.
  template <class Array>
  WF_DEVICE static u32 first_served(const Call<Spec>& call) {
    return by_vectors<Array>(call) ? thread_index() * kVectorItems<Array> % kThreads
                                   : thread_index();
  }

  WF_DEVICE static u32 column_of(const Call<Spec>& call, u32 thread) {
    return thread & ((1U << call.arguments.walk.width_bits) - 1);
  }

  template <class Array>
  WF_DEVICE static auto* find(const Call<Spec>& call, const Origin<Spec::kColumnDims>& origin,
                              u32 thread, u32 columns) {
    const u32 column = smaller(column_of(call, thread), columns - 1);
    return call.template data<Array>(origin.cursor(call.template strides<Array>() + 1)(column));
  }

  // It is empty for a thread past the last column or the last step.
  [[nodiscard]] WF_DEVICE Column piece_of(u32 thread, u32 round) const {
    const Arguments& arguments = call_.arguments;
    const u32 bits = arguments.walk.width_bits;
    const u32 length =
        column_of(call_, thread) < columns_ ? static_cast<u32>(arguments.row_length) : 0;
    const u32 first = in_scan_order<Spec>((round * kThreads + thread) >> bits,
                                          arguments.walk.rounds * kThreads >> bits) *
                      arguments.piece;
    return {round % kWalkStages * arguments.piece * kThreads + thread,
            smaller(length - smaller(first, length), arguments.piece), first, kThreads};
  }

  template <class Array, class Item = typename Array::Item>
  WF_DEVICE void load(const Column& piece) const {
    if (Array::kFetch == Fetch::kNothing) return;
    const Fetched lines =
        Array::kFetch == Fetch::kNext
            ? next_items<Spec>(piece.index, piece.count, call_.arguments.row_length)
            : Fetched{static_cast<u64>(piece.index), piece.count, 0};
    Item* to = area<Array>() + piece.place(lines.skipped);
    const Item* from = at<Array>(static_cast<u32>(lines.first));
    const auto copy = [&]<class Unit>(List<Unit>, u32 items) {
      gather<Unit>(
          thread_index() * items / kThreads, lines.count, items,
          [=](u32 line) { return reinterpret_cast<Unit*>(to + line * kThreads); },
          [&](u32 line) {
            return reinterpret_cast<const Unit*>(
                stepped(from, static_cast<i32>(line), stride<Array>()));
          });
    };
    if (by_vectors<Array>(call_)) {
      copy(List<Vector>{}, kVectorItems<Array>);
    } else {
      copy(List<typename BitsOf<sizeof(Item)>::Type>{}, 1);
    }
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE auto* area() const {
    return reinterpret_cast<typename Array::Item*>(shared_memory() +
                                                   call_.template staging<Array>().offset);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE i32 stride() const {
    return static_cast<i32>(*call_.template strides<Array>());
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE auto* at(u32 step) const {
    return stepped(RingArray<Array>::column, static_cast<i32>(step), stride<Array>());
  }

  u32 columns_;
};

}  // namespace warpfold::device
