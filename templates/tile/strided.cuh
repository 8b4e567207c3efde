// Finds and copies the items of an array with any strides.
#pragma once

#include "thread/thread.cuh"

namespace warpfold::device {

template <u32 Dims>
struct Origin;

// The byte offsets of the items from an origin on, in one array.
template <u32 Dims>
struct Cursor {
  WF_DEVICE u64 operator()(u32 distance) const {
    u64 offset = start + distance * jump[Dims - 1];
    WF_UNROLL(Dims)
    for (u32 dim = Dims - 1; dim > 0; --dim) {
      distance = multiply_high(distance + origin.bias[dim], origin.reciprocal[dim]);
      offset += distance * jump[dim - 1];
    }
    return offset;
  }

  const Origin<Dims>& origin;
  u64 start;
  u64 jump[Dims];  // what a carry into each dimension adds
};

// The `item`th place of a shape, in row-major order. Every extent but the first is at least 2.
template <u32 Dims>
struct Origin {
  WF_DEVICE Origin(const u64* shape, u64 item) {
    WF_UNROLL(Dims)
    for (u32 dim = Dims - 1; dim > 0; --dim) {
      extent[dim] = shape[dim];
      const u64 quotient = item / extent[dim];
      digit[dim] = item - quotient * extent[dim];
      item = quotient;
      // A longer dimension wraps at most once, and so acts as a short one with the same room left.
      const u32 period = static_cast<u32>(smaller<u64>(extent[dim], kMaxDistance));
      bias[dim] = period - items_before(extent[dim], digit[dim], period);
      reciprocal[dim] = ~0U / period + 1;
    }
    digit[0] = item;
  }

  // Strides are in bytes. A negative one works because the sums wrap.
  [[nodiscard]] WF_DEVICE Cursor<Dims> cursor(const u64* strides) const {
    Cursor<Dims> cursor{*this, 0, {}};
    WF_UNROLL(Dims)
    for (u32 dim = 0; dim < Dims; ++dim) {
      cursor.start += digit[dim] * strides[dim];
      cursor.jump[dim] = strides[dim] - (dim + 1 < Dims ? extent[dim + 1] * strides[dim + 1] : 0);
    }
    return cursor;
  }

  u64 extent[Dims] = {};
  u64 digit[Dims] = {};
  u32 bias[Dims] = {};
  u32 reciprocal[Dims] = {};
};

// The usual case, which is quicker to compile on its own.
template <>
struct Origin<1> {
  WF_DEVICE Origin(const u64* /*shape*/, u64 item) : first(item) {}

  [[nodiscard]] WF_DEVICE auto cursor(const u64* strides) const {
    return [start = first * *strides, stride = *strides](u32 distance) {
      return start + distance * stride;
    };
  }

  u64 first;
};

// One thread copies `*from(i)` to `*to(i)` for each `step`th i in [first, end), several at a time.
template <class T, u32 Batch, class To, class From>
WF_DEVICE void copy_each(u32 first, u32 end, u32 step, To to, From from) {
  WF_UNROLL(1)
  for (; first + (Batch - 1) * step < end; first += Batch * step) {
    T batch[Batch];
    WF_UNROLL(Batch)
    for (u32 i = 0; i < Batch; ++i) batch[i] = *from(first + i * step);
    WF_UNROLL(Batch)
    for (u32 i = 0; i < Batch; ++i) *to(first + i * step) = batch[i];
  }
  if constexpr (Batch > 1) copy_each<T, (Batch + 3) / 4>(first, end, step, to, from);
}

// From global to shared memory. gather_wait and a sync must follow.
template <class T, class To, class From>
WF_DEVICE void gather(u32 first, u32 end, u32 step, To to, From from) {
  if constexpr (kHasAsyncCopy && sizeof(T) >= 4) {
    WF_UNROLL(4)
    for (; first < end; first += step) async_load<T>(to(first), from(first));
  } else {
    copy_each<T, sizeof(T) < 8 ? 16 : 7>(first, end, step, to, from);
  }
}

WF_DEVICE void gather_wait() {
  if constexpr (kHasAsyncCopy) async_load_wait();
}

template <class T, class To, class From>
WF_DEVICE void scatter(u32 first, u32 end, u32 step, To to, From from) {
  copy_each<T, 4>(first, end, step, to, from);
}

}  // namespace warpfold::device
