// Shapes, and how a partition cuts one into rows. `call` starts each error's message.
#pragma once

#include <warpfold/partition.h>

#include <array>
#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/problem/request.h"

namespace warpfold::detail {

// As Python writes a tuple: "(4, 7)", "(4,)" or "()".
std::string shape_text(std::span<const std::int64_t> shape);

// Its type, shape and strides, or for null and `unused` "no array".
std::string view_text(const View* view);

// Throws if an extent is negative, or if those that are not zero make more than kMaxItems.
std::uint64_t count_items(std::string_view call, std::string_view role,
                          std::span<const std::int64_t> shape);

// In items, by axis, and 0 for an axis of one item. The one past the last is 0 too.
using Strides = std::array<std::int64_t, kMaxRank + 1>;

// The shape must have passed count_items. Throws if the strides do not fit it.
Strides strides_of(std::string_view call, const Role& role, const View& view);

using AxisSet = std::bitset<kMaxRank>;

// A row is the items that are combined with each other. All have one length, bar a last block that
// is short. For segments it is the most that one could have.
struct Rows {
  std::uint64_t size = 0;  // items in all
  std::uint64_t count = 0;
  std::uint64_t length = 0;
  AxisSet axes;  // those that a row runs along: all of them, unless the partition names some
};

Rows cut_into_rows(std::string_view call, const Dims& shape, const Partition& over);

// The strides of an array with an item for each row, by the axes of `shape`. For blocks and
// segments it has one, the first. Throws unless the array has a shape that a reduce would take.
Strides row_strides_of(std::string_view call, const Role& role, const View& view, const Dims& shape,
                       const Partition& over, const Rows& rows);

}  // namespace warpfold::detail
