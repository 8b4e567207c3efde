// Shapes, and how a partition cuts one into rows. `call` starts each error's message.
#pragma once

#include <warpfold/options.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace warpfold::detail {

// As Python writes a tuple: "(4, 7)", "(4,)" or "()".
std::string shape_text(std::span<const std::int64_t> shape);

// Throws if an extent is negative, or if those that are not zero make more than kMaxItems.
std::uint64_t count_items(std::string_view call, std::string_view role,
                          std::span<const std::int64_t> shape);

// Throws unless the view is laid out in row-major order.
void check_contiguous(std::string_view call, std::string_view role, const View& view);

// Consecutive rows of equal length, bar a last one that may be short.
struct Rows {
  std::uint64_t size = 0;  // items in all
  std::uint64_t count = 0;
  std::uint64_t length = 0;
};

Rows cut_into_rows(std::string_view call, const Dims& shape, const Partition& over);

// Throws unless a reduce over `over` may write an output of that shape.
void check_reduced_shape(const Dims& input, const Dims& output, const Partition& over);

}  // namespace warpfold::detail
