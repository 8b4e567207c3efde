// What the kernels share that write some of their items, or a result for some, closed up.
#pragma once

#include "convert.cuh"
#include "kernels/long_rows.cuh"

namespace warpfold::device {

template <class Array, class Spec, class Value, class Item = typename Array::Item>
WF_DEVICE void write_item(const Call<Spec>& call, u64 first, u32 distance, const Value& value) {
  const u64 stride = *call.template strides<Array>();
  Item* global = call.template data<Array>(first * stride + distance * stride);
  if constexpr (kIsSame<Value, Item>) {
    *global = value;
  } else {
    *global = convert<Item>(value);
  }
}

// A warp writes `value_of(0)` and on, as `count` items of an output from the `first` on, as far as
// there is room.
template <class Array, class Spec, class ValueOf>
WF_DEVICE void write_compacted(const Call<Spec>& call, u64 first, u32 count, ValueOf value_of) {
  count = items_before(call.arguments.long_rows.capacity, first, count);
  const auto copy = [&](u32 i) { write_item<Array>(call, first, i, value_of(i)); };
  // After the head each store starts at a multiple of 32 items, and so fills whole sectors.
  const u32 head = (0 - static_cast<u32>(first)) % kWarpSize;
  if (lane_index() < smaller(head, count)) copy(lane_index());
  WF_UNROLL(4)
  for (u32 i = head + lane_index(); i < count; i += kWarpSize) copy(i);
}

WF_DEVICE bool is_last_span(const Span& span) {
  return span.position == span.tiles - 1 && warp_index() == kWarps - 1;
}

// Every thread calls it, with the count up to the end of its span.
template <class Spec, class Count = typename Spec::Count>
WF_DEVICE void write_count([[maybe_unused]] const Call<Spec>& call,
                           [[maybe_unused]] const Span& span, [[maybe_unused]] u64 count) {
  if constexpr (kIsGiven<Count>) {
    if (is_last_span(span) && lane_index() == 0) {
      *call.template data<Count>() = static_cast<typename Count::Item>(count);
    }
  }
}

// How many of the lanes before this one have voted.
WF_DEVICE u32 votes_before(u32 votes) { return count_ones(votes & ((1U << lane_index()) - 1)); }

}  // namespace warpfold::device
