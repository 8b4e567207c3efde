// A piece is the staged items that one thread combines serially, a pack at a time.
#pragma once

#include "thread/thread.cuh"

namespace warpfold::device {

// Where the `step`th of `count` things lies in memory, going in the direction of the scan.
template <class Spec>
WF_DEVICE u32 in_scan_order(u32 step, u32 count) {
  return Spec::kReverse ? count - 1 - step : step;
}

// A result may replace an item of another type. Both are accessed as unsigned bits, or the compiler
// could take them for different memory and put the write before the read.
template <u32 Bytes>
struct BitsOf {
  using Type = Pack<u64, Bytes / 8>;
};
template <>
struct BitsOf<1> {
  using Type = u8;
};
template <>
struct BitsOf<2> {
  using Type = u16;
};
template <>
struct BitsOf<4> {
  using Type = u32;
};
template <>
struct BitsOf<8> {
  using Type = u64;
};

template <u32 Count>
struct __attribute__((aligned(4 * Count), may_alias)) AnyWords {
  u32 item[Count];
};

template <u32 Count, class T>
WF_DEVICE Pack<T, Count> read_pack(const T* first) {
  using Bits = Pack<typename BitsOf<sizeof(T)>::Type, Count>;
  if constexpr (kIsSame<T, bf16> && Count > 1) {
    // Taken from its word by a shift, the upper half widens in one instruction, not two.
    const auto words = *reinterpret_cast<const AnyWords<Count / 2>*>(first);
    Pack<T, Count> pack;
    WF_UNROLL(Count)
    for (u32 i = 0; i < Count; ++i)
      pack.item[i] = static_cast<T>(words.item[i / 2] >> 16 * (i % 2));
    return pack;
  }
  const Bits bits = *reinterpret_cast<const Bits*>(first);
  return bit_cast<Pack<T, Count>>(bits);
}

template <u32 Count, class T>
WF_DEVICE void write_pack(T* first, const Pack<T, Count>& pack) {
  using Bits = Pack<typename BitsOf<sizeof(T)>::Type, Count>;
  *reinterpret_cast<Bits*>(first) = bit_cast<Bits>(pack);
}

// Neighbouring items. If `Aligned`, the first is on a pack boundary.
template <bool Aligned>
struct Stretch {
  static WF_CONSTANT bool kStartsPack = Aligned;

  [[nodiscard]] WF_DEVICE u32 place(u32 item) const { return first + item; }

  template <u32 Count, class T>
  WF_DEVICE Pack<T, Count> read(const T* area, u32 item) const {
    return read_pack<Count>(area + place(item));
  }

  template <u32 Count, class T>
  WF_DEVICE void write(T* area, u32 item, const Pack<T, Count>& pack) const {
    write_pack(area + place(item), pack);
  }

  u32 first;
  u32 count;
  i64 index;  // of its first item, in the row
};

// The same, where its last pack may be filled up with whatever follows it in the area.
struct PaddedStretch : Stretch<true> {};

// Items that lie `pitch` apart.
struct Column {
  static WF_CONSTANT bool kStartsPack = true;

  [[nodiscard]] WF_DEVICE u32 place(u32 item) const { return first + item * pitch; }

  template <u32 Count, class T>
  WF_DEVICE Pack<T, Count> read(const T* area, u32 item) const {
    Pack<T, Count> pack;
    area += place(item);
    WF_UNROLL(Count)
    for (u32 i = 0; i < Count; ++i) pack.item[i] = read_pack<1>(area + i * pitch).item[0];
    return pack;
  }

  template <u32 Count, class T>
  WF_DEVICE void write(T* area, u32 item, const Pack<T, Count>& pack) const {
    area += place(item);
    WF_UNROLL(Count)
    for (u32 i = 0; i < Count; ++i) write_pack(area + i * pitch, Pack<T, 1>{{pack.item[i]}});
  }

  u32 first;
  u32 count;
  i64 index;
  u32 pitch;
};

template <u32 Count>
struct Width {
  static WF_CONSTANT u32 kItems = Count;
  static WF_CONSTANT bool kEndsPack = true;
};

// The items [first, end), which are fewer than twice `Count`, in ever shorter packs.
template <class Spec, u32 Count, class Visitor>
WF_DEVICE void for_each_half(u32 first, u32 end, Visitor visit) {
  if constexpr (Count != 0) {
    if (end - first >= Count) {
      visit(Width<Count>{}, Spec::kReverse ? end - Count : first);
      Spec::kReverse ? end -= Count : first += Count;
    }
    for_each_half<Spec, Count / 2>(first, end, visit);
  }
}

// The items [first, end), which are fewer than a pack.
template <class Spec, class Piece, class Visitor>
WF_DEVICE void for_each_item(u32 first, u32 end, Visitor visit) {
  if constexpr (Spec::kIsWide) {
    // Each visit waits for global memory.
    for_each_half<Spec, Spec::kPack / 2>(first, end, visit);
  } else if constexpr (!Piece::kStartsPack && sizeof(typename Spec::Op::State) <= 8) {
    // Where nearly every piece has such ends, a loop takes longer to turn than to do a small step.
    WF_UNROLL(Spec::kPack)
    for (u32 step = 0; step + 1 < Spec::kPack; ++step) {
      if (first + step < end) visit(Width<1>{}, Spec::kReverse ? end - 1 - step : first + step);
    }
  } else {
    WF_UNROLL(1)
    for (; first < end; Spec::kReverse ? --end : ++first)
      visit(Width<1>{}, Spec::kReverse ? end - 1 : first);
  }
}

// Calls `visit(Width<n>, item)` on whole packs where it can, and on single items at either end, in
// the order of the scan. Code that seldom runs asks for single items throughout, and stays short.
// Code that `IsLong` for one pack is not unrolled, which spares the compiler.
template <class Spec, u32 Most = Spec::kPack, bool IsLong = false, class Piece, class Visitor>
WF_DEVICE void for_each_pack(const Piece& piece, Visitor visit) {
  constexpr u32 kPack = Most;
  constexpr bool kHasHead = kPack > 1 && !Piece::kStartsPack;
  // Other tiles wait for such pieces, and their code is short.
  constexpr bool kIsUrgent = Spec::kScan && Spec::kLooksBack && Piece::kStartsPack && kPack <= 4 &&
                             sizeof(typename Spec::Op::State) <= 4;
  [[maybe_unused]] constexpr u32 kUnroll =
      IsLong || Spec::kIsWide || kPack < Spec::kPack || sizeof(typename Spec::Op::State) > 32 ? 1
      : kIsUrgent || (kPack == 1 && sizeof(typename Spec::Op::State) <= 16)                   ? 4
                                                                                              : 2;
  const u32 head = kHasHead ? smaller((0 - piece.first) % kPack, piece.count) : 0;
  constexpr bool kHasTail = kPack > 1 && !kIsSame<Piece, PaddedStretch>;
  const u32 tail = piece.count - (kHasTail ? (piece.count - head) % kPack : 0);
  if constexpr (Spec::kReverse) {
    if constexpr (kHasTail) for_each_item<Spec, Piece>(tail, piece.count, visit);
    WF_UNROLL(kUnroll)
    for (u32 end = tail; end > head; end -= kPack) visit(Width<kPack>{}, end - kPack);
    if constexpr (kHasHead) for_each_item<Spec, Piece>(0, head, visit);
  } else {
    if constexpr (kHasHead) for_each_item<Spec, Piece>(0, head, visit);
    WF_UNROLL(kUnroll)
    for (u32 item = head; item < tail; item += kPack) visit(Width<kPack>{}, item);
    if constexpr (kHasTail) for_each_item<Spec, Piece>(tail, piece.count, visit);
  }
}

}  // namespace warpfold::device
