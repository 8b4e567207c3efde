// Some fields of an operator's structs, known by their places and not by their names.
#pragma once

#include "convert.cuh"

namespace warpfold::device {

// The operator's structs, and whether a state comes before the item.
enum class Of { kInputs, kState, kGradient, kFlag, kNothing };

// A `T` that lies `Offset` bytes into one of them.
template <Of Whole, class T, u32 Offset = 0>
struct Part {
  static WF_CONSTANT Of kWhole = Whole;
  static WF_CONSTANT u32 kWords = Words<T>::kCount;

  template <class Struct>
  WF_DEVICE static T& of(const Struct& whole) {
    return *reinterpret_cast<T*>(reinterpret_cast<u8*>(const_cast<Struct*>(&whole)) + Offset);
  }

  template <class Struct, class Item>
  WF_DEVICE static void set(Struct& whole, const Item& item) {
    of(whole) = convert<T>(item);
  }

  template <class Struct>
  WF_DEVICE static void pack(const Struct& whole, u32* words) {
    if constexpr (sizeof(T) % 4 != 0) words[kWords - 1] = 0;
    WF_BUILT_IN(memcpy)(words, &of(whole), sizeof(T));
  }

  template <class Struct>
  WF_DEVICE static void unpack(const u32* words, Struct& whole) {
    WF_BUILT_IN(memcpy)(static_cast<void*>(&of(whole)), words, sizeof(T));
  }
};

template <class T>
WF_DEVICE T sum_of(T a, const T& b) {
  if constexpr (kIsSmall<T>) {
    for_each_element<T>([&](u32 i) { a[i] = sum_of(a[i], b[i]); });
    return a;
  } else {
    return a + b;
  }
}

// The gradient of a value that was converted, from that of the result.
template <class From, class To>
WF_DEVICE void pull_copy(const From& from, To& to) {
  if constexpr (kIsSmall<To>) {
    for_each_element<To>([&](u32 i) { pull_copy(from[i], to[i]); });
  } else if constexpr (kIsComplex<From> && !kIsComplex<To>) {
    to = convert<To>(from.re);
  } else {
    to = convert<To>(from);
  }
}

// Every float in it is a NaN, so that a result shows it if it depends on what was left out.
template <class Struct>
WF_DEVICE Struct unknown() {
  Struct value;
  WF_BUILT_IN(memset)(static_cast<void*>(&value), 0xff, sizeof(value));
  return value;
}

// Some fields of a state, as the words of a span from `First` on.
template <u32 First, class Parts>
struct Kept;

template <u32 First, class... Parts>
struct Kept<First, List<Parts...>> {
  static WF_CONSTANT u32 kEnd = (First + ... + Parts::kWords);

  template <class Fields, class Span>
  WF_DEVICE static void put([[maybe_unused]] const Fields& fields, Span& span) {
    [[maybe_unused]] u32* words = span.word + First;
    ((Parts::pack(fields, words), words += Parts::kWords), ...);
  }

  // The other fields are those of `rest`.
  template <class Span, class Fields>
  WF_DEVICE static Fields take(const Span& span, Fields rest) {
    [[maybe_unused]] const u32* words = span.word + First;
    ((Parts::unpack(words, rest), words += Parts::kWords), ...);
    return rest;
  }

  template <class Fields>
  WF_DEVICE static Fields sum([[maybe_unused]] const Fields& a, [[maybe_unused]] const Fields& b) {
    Fields both{};
    (Parts::set(both, sum_of(Parts::of(a), Parts::of(b))), ...);
    return both;
  }
};

}  // namespace warpfold::device
