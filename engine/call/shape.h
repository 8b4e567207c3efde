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

using AxisSet = std::bitset<kMaxRank>;

// A row is the items that are combined with each other. All have one length, bar a last block that
// is short. For segments it is the most that one could have.
struct Rows {
  std::uint64_t size = 0;  // items in all
  std::uint64_t count = 0;
  std::uint64_t length = 0;
  AxisSet axes;  // those that a row runs along: all of them, unless the partition names some
};

// Whether it has blocks, offsets or flags.
inline bool is_cut(const Call& call) {
  return call.block_size || !call.of(Role::kOffsets).empty() || !call.of(Role::kFlags).empty();
}

Rows cut_into_rows(const Call& call, const Dims& shape);

// That of an array with an item for each row.
Dims row_shape_of(const Call& call, const Dims& shape, const Rows& rows, bool keeps_axes = false);

// The strides of such an array, by the axes of `shape`. For blocks and segments it has one, the
// first. Throws unless the array has a shape that a reduce would take.
Strides row_strides_of(const Call& call, const Operand& array, const Dims& shape, const Rows& rows);

}  // namespace warpfold::detail
