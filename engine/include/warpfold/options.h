// The options of a scan or a reduce. Set them by name, in order: later releases will add more.
#pragma once

#include <warpfold/device.h>
#include <warpfold/dtype.h>
#include <warpfold/view.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>

namespace warpfold {

namespace detail {
struct Access;
}

// Which items are combined with each other. By default all are, in row-major order.
class Partition {
 public:
  Partition() = default;

 private:
  friend struct detail::Access;
  friend Partition axes(const Dims& indices);
  template <Integer Size>
  friend Partition blocks(Size size);
  enum class Kind { kFlat, kAxes, kBlocks };

  Partition(Kind kind, const Dims& values) : kind_(kind), values_(values) {}

  Kind kind_ = Kind::kFlat;
  Dims values_;
};

// Several axes at once, for a reduce. Negative indices count from the end. With none, as in NumPy,
// each item stands alone. This release takes only axes whose items are contiguous, such as the
// last.
inline Partition axes(const Dims& indices) { return {Partition::Kind::kAxes, indices}; }

template <Integer Index>
Partition axis(Index index) {
  return axes({index});
}

// Consecutive runs of `size` items, in row-major order. The last may be short.
template <Integer Size>
Partition blocks(Size size) {
  return {Partition::Kind::kBlocks, {size}};
}

// A value that comes before the first item of each row or block. By default there is none.
//
// It is converted to the accumulator's type, whatever its own. An integer accumulator refuses a
// value that it cannot hold exactly.
class Seed {
 public:
  Seed() = default;

  template <std::integral T>
  Seed(T value) requires(sizeof(T) <= sizeof(std::int64_t))
      : value_(std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{value}) {}

  template <std::floating_point T>
  Seed(T value) : value_(static_cast<double>(value)) {}

 private:
  friend struct detail::Access;

  std::variant<std::monostate, std::int64_t, std::uint64_t, double> value_;
};

struct ScanOptions {
  Partition over = {};
  bool exclusive = false;  // each result leaves out its own item
  bool reverse = false;    // from the last item of each row or block to its first
  Seed init = {};
  // By default the wider of the input's and the output's type, or the output's if they are as wide.
  // For a float output it is a float of that width. f16 and bf16 stand for f32.
  std::optional<DType> accumulator = {};
  Stream stream = nullptr;
};

struct ReduceOptions {
  Partition over = {};
  Seed init = {};
  std::optional<DType> accumulator = {};
  Stream stream = nullptr;
};

// The shape of the result of reducing an array of `shape`: no dimensions if flat, the other axes
// for axes(), and the number of blocks for blocks(). A reduce also takes an output that keeps the
// reduced axes with an extent of 1.
[[nodiscard]] Dims reduced_shape(const Dims& shape, const Partition& over);

}  // namespace warpfold
