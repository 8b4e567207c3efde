// An array that an operator or a predicate may read anywhere. Its indices often come from data, so
// each read is checked: one outside gives 0, and is reported.
#pragma once

#include "convert.cuh"

namespace warpfold::device::exposed {

// Its items are stored as `Item`, and read as `Value`.
template <class Item, class Value, u32 Rank, bool Contiguous>
class Table {
 public:
  static constexpr u32 kRank = Rank;

  // `words` are the size, the extents and the strides. It is the `number`th of its operator's.
  WF_DEVICE Table(const Item* data, const u64* words, const FaultPort* port, u32 number)
      : data_(data), size_(words[0]), port_(port), number_(number) {
    if constexpr (Rank != 0) {
      WF_UNROLL(Rank)
      for (u32 axis = 0; axis < Rank; ++axis) {
        extent_[axis] = words[1 + axis];
        stride_[axis] = words[1 + Rank + axis];
      }
    }
  }

  [[nodiscard]] WF_DEVICE i64 size() const { return static_cast<i64>(size_); }
  // A negative axis counts from the end, and one that the table lacks has an extent of 1.
  [[nodiscard]] WF_DEVICE i64 extent(i64 axis) const {
    if (axis < 0) axis += Rank;
    return axis >= 0 && axis < i64{Rank} ? static_cast<i64>(extent_[axis]) : 1;
  }

  // The items in row-major order, whatever the strides.
  template <class Index>
  WF_DEVICE Value operator[](Index index) const {
    u64 rest = place_of(index);
    if (Contiguous || rest >= size_) return read(rest, rest < size_);
    u64 offset = 0;
    if constexpr (Rank > 1) {
      WF_UNROLL(Rank)
      for (u32 axis = Rank - 1; axis != 0; --axis) {
        offset += rest % extent_[axis] * stride_[axis];
        rest /= extent_[axis];
      }
    }
    return read(offset + rest * stride_[0], true);
  }

  template <class... Index>
  WF_DEVICE Value operator()(Index... index) const {
    static_assert(sizeof...(Index) == Rank, "a table takes one index for each of its dimensions");
    u64 offset = 0;
    bool is_inside = true;
    [[maybe_unused]] u32 axis = 0;
    [[maybe_unused]] const auto step = [&](i64 place) {
      is_inside &= static_cast<u64>(place) < extent_[axis];
      offset += place * stride_[axis++];
    };
    (step(place_of(index)), ...);
    return read(offset, is_inside);
  }

 private:
  // An id that has passed through an f32 would be off from 2^24 on.
  template <class Index>
  WF_DEVICE static i64 place_of(Index index) {
    static_assert(!kIsFloat<Index>, "a table's index must be an integer; give the input a type");
    return index;
  }

  [[nodiscard]] WF_DEVICE Value read(u64 offset, bool is_inside) const {
    if (is_inside) return convert<Value>(data_[static_cast<i64>(offset)]);
    report(*port_, Fault::kBadTableIndex, number_);
    return Value(0);
  }

  const Item* data_;
  u64 size_;
  u64 extent_[Rank == 0 ? 1 : Rank] = {};
  u64 stride_[Rank == 0 ? 1 : Rank] = {};
  const FaultPort* port_;
  u32 number_;
};

}  // namespace warpfold::device::exposed
