// A kernel's view of its launch: the arguments, the arrays and the operator.
//
// `Spec` is the stub's struct. It holds the kernel's constants, names the Op, and lists the arrays:
// Inputs and Outputs have an item for each item of the problem, and Seeds and Totals one for each
// row. Begins, Ends, SegmentCount, Length and Count are each a RowArray of integers, or void.
// engine/codegen/operator_text.cpp shows all that an Op has. The operands start with the extents of
// the items' dimensions, the columns' and the rows'.
#pragma once

#include "kernels/arguments.cuh"
#include "kernels/in_memory.cuh"
#include "kernels/operands.cuh"
#include "tile/piece.cuh"
#include "tile/prefetch.cuh"
#include "tile/strided.cuh"

namespace warpfold::device {

// Its words are an address, a Staging, and strides in bytes unless the kernel has no use for them.
// A dense array lies in memory in the order in which the tiles take it, and a compact one in any
// order that leaves no gaps. One that has an InMemory for its `How` is not staged.
template <class T, u32 Word, bool Dense, bool Compact, u32 Number, Fetch Which = Fetch::kOwn,
          class How = void>
struct ItemArray {
  using Item = T;
  using Stored = T;
  using Access = How;
  static WF_CONSTANT bool kIsStaged = kIsSame<How, void>;
  static WF_CONSTANT u32 kWord = Word;
  static WF_CONSTANT bool kDense = Dense;
  // The input whose area it is staged in, which for an input is itself.
  static WF_CONSTANT u32 kInput = Number;
  static WF_CONSTANT Fetch kFetch = Which;
  static WF_CONSTANT bool kStreams = Dense && Which != Fetch::kNothing;
  static WF_CONSTANT bool kFillsMemory = Compact && Which != Fetch::kNothing;
};

// What is loaded for some neighbouring places: `count` items from `first` on, after `skipped`
// places.
struct Fetched {
  u64 first;
  u32 count;
  u32 skipped;
};

// For Fetch::kNext, and the `count` places from `first` on among `size`.
template <class Spec>
WF_DEVICE Fetched next_items(u64 first, u32 count, u64 size) {
  if constexpr (!Spec::kReverse) return {first + 1, items_before(size, first + 1, count), 0};
  if (first == 0) return {0, count - smaller(count, 1U), 1};
  return {first - 1, count, 0};
}

// Its words are an address and strides in bytes. Small arrays have an InMemory for their `Access`.
template <class T, u32 Word, class Access = void>
struct RowArray {
  using Item = T;
  static WF_CONSTANT u32 kWord = Word;

  template <u32 Count, class Rows>
  WF_DEVICE static T* find(const Operands<Count>& operands, const Rows& origin, u32 row) {
    return operands.template address<T, Word>(origin.cursor(operands.word + Word + 1)(row));
  }

  template <u32 Count, class Rows>
  WF_DEVICE static T at(const Operands<Count>& operands, const Rows& origin, u32 row) {
    if constexpr (kIsSmall<T>) {
      return Access::read(operands.word, find(operands, origin, row));
    } else {
      return *find(operands, origin, row);
    }
  }

  // For target().
  template <u32 Count, class Rows>
  WF_DEVICE static decltype(auto) result(const Operands<Count>& operands, const Rows& origin,
                                         u32 row) {
    if constexpr (kIsSmall<T>) {
      return Unwritten<T, Access>{operands.word, find(operands, origin, row)};
    } else {
      return *find(operands, origin, row);
    }
  }
};

// The same for every row.
template <class T, u32 Word>
struct RowValue {
  template <u32 Count, class Rows>
  WF_DEVICE static T at(const Operands<Count>& operands, const Rows& /*origin*/, u32 /*row*/) {
    return operands.template value<T, Word>();
  }
};

template <class Array>
inline WF_CONSTANT bool kIsGiven = !kIsSame<Array, void>;

// A u64 past the highest i64 becomes that, which is out of every range.
template <class Integer>
WF_DEVICE i64 as_index(Integer value) {
  if constexpr (kIsSame<Integer, u64>) value = smaller(value, ~u64{0} >> 1);
  return static_cast<i64>(value);
}

template <class Spec, class Seeds = typename Spec::Seeds, class Totals = typename Spec::Totals>
struct Call;

template <class Spec, class... Seeds, class... Totals>
struct Call<Spec, List<Seeds...>, List<Totals...>> {
  using Op = typename Spec::Op;
  using State = typename Op::State;
  using Rows = Origin<Spec::kRowDims>;
  static WF_CONSTANT bool kHasTotals = sizeof...(Totals) != 0;

  WF_DEVICE Call(const Arguments& given, const Operands<Spec::kWords>& words)
      : arguments(given), operands(words), op{words, &given.port} {
    // A prefetch changes nothing that a kernel can see, so it need not wait for earlier ones.
    if (warp_index() == 0 && block_index() < given.opening_blocks) {
      prefetch_inputs(
          static_cast<u64>(in_scan_order<Spec>(block_index(), block_count())) * given.opening_items,
          given.opening_items, typename Spec::Inputs{});
    }
    if constexpr (Spec::kFlagged) {
      await_earlier_kernels();
      op.restart_from(given_seed(rows_from(0), 0));
    }
  }

  // It must come before a kernel's first access to global memory.
  WF_DEVICE void await_memory() const {
    if constexpr (!Spec::kFlagged) await_earlier_kernels();
  }

  // A warp asks for as many items as these, a fixed distance ahead of them. That keeps DRAM busy
  // while tiles wait for each other.
  WF_DEVICE void prefetch_ahead_of(u64 first, u32 count) const {
    const u32 distance = arguments.prefetch_distance;
    if (distance == 0) return;
    prefetch_inputs(Spec::kReverse ? first - distance : first + distance, count,
                    typename Spec::Inputs{});
  }

  template <class... In>
  WF_DEVICE void prefetch_inputs(u64 first, u32 count, List<In...> /*inputs*/) const {
    (prefetch<In::kFillsMemory>(data<In>(), arguments.size, first, count), ...);
  }

  // `offset` is in bytes.
  template <class Array, class T = typename Array::Item>
  [[nodiscard]] WF_DEVICE T* data(u64 offset = 0) const {
    return operands.template address<T, Array::kWord>(offset);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE Staging staging() const {
    return bit_cast<Staging>(operands.word[Array::kWord + 1]);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE const u64* strides() const {
    return operands.word + Array::kWord + 2;
  }

  [[nodiscard]] WF_DEVICE Origin<Spec::kItemDims> items_from(u64 item) const {
    return {operands.word, item};
  }

  // In bytes, of the item that an array fetches for the one that is `distance` after the `first` of
  // `size`. With no next item it is the item's own.
  template <class Array>
  [[nodiscard]] WF_DEVICE u64 offset_of(u64 first, u32 distance, u64 size) const {
    if constexpr (Array::kFetch == Fetch::kNext && Spec::kReverse) {
      if (first == 0) distance = larger(distance, 1U) - 1;
      first = larger<u64>(first, 1) - 1;
    } else if constexpr (Array::kFetch == Fetch::kNext) {
      if (first + distance + 1 < size) ++distance;
    }
    const auto origin = items_from(first);
    return origin.cursor(strides<Array>())(distance);
  }

  [[nodiscard]] WF_DEVICE Rows rows_from(u64 row) const {
    return {operands.word + Spec::kItemDims + Spec::kColumnDims, row};
  }

  // The number in the array, cut down to `most`, or if there is no array `most` itself.
  template <class Array>
  [[nodiscard]] WF_DEVICE u64 count_in(u64 most) const {
    if constexpr (kIsGiven<Array>) return clamped<i64>(as_index(*data<Array>()), 0, most);
    return most;
  }

  [[nodiscard]] WF_DEVICE bool seeded() const { return arguments.seeded != 0; }

  // What comes before the row's first item.
  template <class AnyRows>
  [[nodiscard]] WF_DEVICE State seed([[maybe_unused]] const AnyRows& rows,
                                     [[maybe_unused]] u32 row) const {
    if constexpr (Spec::kFlagged) {
      return op.start;
    } else {
      return given_seed(rows, row);
    }
  }

  template <class AnyRows>
  [[nodiscard]] WF_DEVICE State given_seed([[maybe_unused]] const AnyRows& rows,
                                           [[maybe_unused]] u32 row) const {
    if constexpr (sizeof...(Seeds) != 0) {
      if (seeded()) return op.seed(Seeds::at(operands, rows, row)...);
    }
    return op.identity();
  }

  // `total` includes the seed.
  template <class AnyRows>
  WF_DEVICE void finish([[maybe_unused]] const AnyRows& rows, [[maybe_unused]] u32 row,
                        [[maybe_unused]] const State& total,
                        [[maybe_unused]] bool is_empty = false) const {
    if constexpr (kHasTotals) {
      if constexpr (Op::kHasEmpty) {
        if (is_empty && !seeded())
          return op.finish_empty(target(Totals::result(operands, rows, row))...);
      } else if constexpr (requires { requires Op::kNeedsItems; }) {
        if (is_empty && !seeded()) return report(arguments.port, Fault::kNoItems);
      }
      op.finish(total, target(Totals::result(operands, rows, row))...);
    }
  }

  const Arguments& arguments;
  const Operands<Spec::kWords>& operands;
  Op op;
};

}  // namespace warpfold::device
