// Shapes, and how a call cuts one into rows.
#pragma once

#include <bitset>

#include "engine/call/call.h"

namespace warpfold::detail {

// As Python writes a tuple: "(4, 7)", "(4,)" or "()".
std::string shape_text(std::span<const std::int64_t> shape);

// Its type, shape and strides, or for null and all but an array "no array".
std::string array_text(const Operand* operand);

// Throws if an extent is negative, or if those that are not zero make more than kMaxItems. `call`
// starts the message.
std::uint64_t count_items(std::string_view call, std::string_view role,
                          std::span<const std::int64_t> shape);

// In items, by axis, and 0 for an axis of one item. The one past the last is 0 too.
using Strides = std::array<std::int64_t, kMaxRank + 1>;

// The shape must have passed count_items. Throws if the strides do not fit it.
Strides strides_of(const Call& call, const Operand& array);

// Whether an array of shape `from` broadcasts to `to`, if their last axes are aligned.
bool broadcasts(std::span<const std::int64_t> from, std::span<const std::int64_t> to);

// By the axes of a shape in which the array's last axis is number `end` - 1.
Strides strides_ending_at(const Call& call, const Operand& array, std::size_t end);

// That to which the inputs broadcast.
Dims item_shape(const Call& call);

using AxisSet = std::bitset<kMaxRank>;

// A row is the items that are combined with each other: a line, or a segment of one. All have one
// length, bar a line's last block. For other segments it is the most that one could have.
struct Rows {
  std::uint64_t size = 0;  // items in all
  std::uint64_t count = 0;
  std::uint64_t length = 0;
  AxisSet axes;  // those that a line runs along: all of them, unless the partition names some
  std::uint64_t lines = 1;
  std::uint64_t line_length = 0;
  // In each line. Flags and keys count as one, except in a reduce, where it is the outputs' room.
  std::uint64_t segments = 1;
  std::size_t axis = 0;  // along which the arrays with an item for each row have the segments
};

// Whether it has flags or keys.
inline bool has_heads(const Call& call) { return call.has(Role::kFlags) || call.has(Role::kKeys); }

inline bool is_cut(const Call& call) {
  return call.block_size || call.has(Role::kOffsets) || has_heads(call);
}

inline bool finds_runs(const Call& call) {
  return call.function == Function::kReduce && call.has(Role::kKeys);
}

Rows cut_into_rows(const Call& call, const Dims& shape);

// That of an array with an item for each row.
Dims row_shape_of(const Call& call, const Dims& shape, const Rows& rows, bool keeps_axes = false);

// The strides of such an array, by the axes of `shape`. For the blocks and segments of a flattened
// array it has one, the first. Throws unless the array has a shape that a reduce would take.
Strides row_strides_of(const Call& call, const Operand& array, const Dims& shape, const Rows& rows);

}  // namespace warpfold::detail
