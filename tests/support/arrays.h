// Strided arrays on the device, with guard bytes in every gap.
#pragma once

#include <random>

#include "tests/support/harness.h"
#include "tests/support/reference.h"

namespace warpfold::test {

using Shape = std::vector<std::int64_t>;

std::size_t items_in(const Shape& shape);

// A way to lay out an array of some rank, whatever its extents.
struct Layout {
  std::vector<std::size_t> order = {};   // the axes, outermost first; none means row-major
  std::vector<std::int64_t> steps = {};  // by axis, as in a slice; 0 broadcasts
  std::int64_t padding = 0;              // items after each innermost run
  std::int64_t offset = 0;               // items before the first in memory

  [[nodiscard]] Shape strides(const Shape& shape) const;
};

Layout random_layout(std::size_t rank, bool may_broadcast, std::mt19937_64& random);

// Its allocation ends with its last item, so that a memory checker sees any access past it.
class Array {
 public:
  Array(const Engine& on, DType type, const Shape& shape, const Layout& layout);

  [[nodiscard]] View view();

  // In row-major order. Returns what the array then holds, which differs where it is broadcast.
  Values assign(const Values& values);

  // Throws if a byte between the items has changed.
  [[nodiscard]] Values values() const;

 private:
  DType type_;
  Shape shape_;
  Shape strides_;
  std::vector<std::size_t> places_;  // of each item, in bytes
  std::size_t first_ = 0;
  Buffer buffer_;
};

// A row-major array that holds `values`, or that many unwritten items.
Array array_of(DType type, const Values& values, const Engine& on = engine());
Array blank(DType type, const Shape& shape, const Engine& on = engine());

// What an item reads as until it is written.
Value unwritten(DType type);

// Fails the test at the first difference, with -0 and +0 told apart.
void check_values(const Array& array, const Values& expected);

inline Array matrix(DType type, const Shape& shape, const Values& items,
                    const Layout& layout = {}) {
  Array array(engine(), type, shape, layout);
  array.assign(items);
  return array;
}

}  // namespace warpfold::test
