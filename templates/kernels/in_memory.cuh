// An item that a thread reads or writes where it lies in global memory.
#pragma once

#include "tile/piece.cuh"

namespace warpfold::device {

// It moves `Unit` bytes at a time. If a small array's elements are not packed, the operands have
// their strides from the word `Strides` on, and otherwise that is 0.
template <u32 Unit, u32 Strides>
struct InMemory {
  template <class T>
  WF_DEVICE static T read(const u64* words, const T* place) {
    if constexpr (Strides == 0 || !kIsSmall<T>) {
      Units<T> units;
      for_each_element<Units<T>>(
          [&](u32 i) { units[i] = reinterpret_cast<const Bits*>(place)[i]; });
      return bit_cast<T>(units);
    } else {
      T item;
      for_each_element<T>([&](u32 i) { item[i] = Inside::read(words, element(words, place, i)); });
      return item;
    }
  }

  template <class T>
  WF_DEVICE static void write(const u64* words, T* place, const T& item) {
    if constexpr (Strides == 0 || !kIsSmall<T>) {
      const auto units = bit_cast<Units<T>>(item);
      for_each_element<Units<T>>([&](u32 i) { reinterpret_cast<Bits*>(place)[i] = units[i]; });
    } else {
      for_each_element<T>([&](u32 i) { Inside::write(words, element(words, place, i), item[i]); });
    }
  }

 private:
  using Bits = typename BitsOf<Unit>::Type;
  using Inside = InMemory<Unit, Strides + 1>;
  template <class T>
  using Units = Small<Bits, sizeof(T) / Unit>;

  template <class T, class Element = typename T::Inner>
  WF_DEVICE static Element* element(const u64* words, const T* place, u32 index) {
    auto* bytes = reinterpret_cast<u8*>(const_cast<T*>(place));
    return reinterpret_cast<Element*>(bytes + static_cast<i64>(index * words[Strides]));
  }
};

// It is stored when it is destroyed.
template <class T, class Access>
struct Unwritten {
  WF_DEVICE ~Unwritten() { Access::write(words, place, item); }

  const u64* words;
  T* place;
  T item = {};
};

// What an operator assigns a result to.
template <class T>
WF_DEVICE T& target(T& item) {
  return item;
}

template <class T, class Access>
WF_DEVICE T& target(Unwritten<T, Access>&& result) {
  return result.item;
}

}  // namespace warpfold::device
