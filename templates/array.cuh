// The arrays that a user's code is given.
#pragma once

#include "thread/extras.cuh"

namespace warpfold::device {

namespace exposed {

// `T` is const for an input. A contiguous array is row-major with no gap.
template <class T, u32 Rank, bool Contiguous>
class Array {
 public:
  static constexpr u32 kRank = Rank;
  static constexpr bool kIsContiguous = Contiguous;

  // `words` are the size, the extents and, unless it is contiguous, the strides.
  WF_DEVICE Array(const char* name, T* data, const u64* words)
      : data_(data), size_(static_cast<i64>(words[0])), name_(name) {
    if constexpr (Rank != 0) {
      i64 inner = 1;
      WF_UNROLL(Rank)
      for (u32 done = 0; done < Rank; ++done) {
        const u32 axis = Rank - 1 - done;
        extent_[axis] = static_cast<i64>(words[1 + axis]);
        stride_[axis] = Contiguous ? inner : static_cast<i64>(words[1 + Rank + axis]);
        inner *= extent_[axis];
      }
    }
  }

  [[nodiscard]] WF_DEVICE i64 size() const { return size_; }
  [[nodiscard]] WF_DEVICE i64 extent(u32 axis) const { return extent_[checked(axis, Rank)]; }
  [[nodiscard]] WF_DEVICE i64 stride(u32 axis) const { return stride_[checked(axis, Rank)]; }

  [[nodiscard]] WF_DEVICE T* data() const {
    static_assert(Contiguous, "data() needs a contiguous array, but its view has other strides");
    return data_;
  }

  // The items in row-major order, whatever the strides.
  WF_DEVICE T& operator[](i64 index) const {
    checked(index, size_);
    if constexpr (Contiguous) {
      return data_[index];
    } else {
      i64 offset = 0;
      WF_UNROLL(Rank)
      for (u32 axis = Rank - 1; axis != 0; --axis) {
        offset += index % extent_[axis] * stride_[axis];
        index /= extent_[axis];
      }
      return data_[offset + index * stride_[0]];
    }
  }

  template <class... Index>
  WF_DEVICE T& operator()(Index... index) const {
    static_assert(sizeof...(Index) == Rank, "an array takes one index for each of its dimensions");
    i64 offset = 0;
    [[maybe_unused]] u32 axis = 0;
    ((offset += checked(index, extent_[axis]) * stride_[axis], ++axis), ...);
    return data_[offset];
  }

 private:
  WF_DEVICE i64 checked(i64 index, i64 count) const {
    require(index >= 0 && index < count, "indexed outside the array ", name_);
    return index;
  }

  T* data_;
  i64 size_;
  i64 extent_[Rank == 0 ? 1 : Rank] = {};
  i64 stride_[Rank == 0 ? 1 : Rank] = {};
  Label name_;
};

}  // namespace exposed

template <class GivenArray>
struct ItemOfArray;

template <class T, u32 Rank, bool Contiguous>
struct ItemOfArray<Array<T, Rank, Contiguous>> : Undeduced<T> {};

template <class T, u32 Rank, bool Contiguous>
struct ItemOfArray<Array<const T, Rank, Contiguous>> : Undeduced<T> {};

template <class GivenArray>
struct ItemOfArray<const GivenArray> : ItemOfArray<GivenArray> {};

template <class GivenArray>
struct ItemOfArray<GivenArray&> : ItemOfArray<GivenArray> {};

// `ItemOf<decltype(x)>` is the type of x's items, without const.
template <class GivenArray>
using ItemOf = typename ItemOfArray<GivenArray>::Type;

}  // namespace warpfold::device
