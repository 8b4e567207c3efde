// Arrays that the caller owns.
#pragma once

#include <warpfold/dtype.h>
#include <warpfold/export.h>
#include <warpfold/small_list.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>

namespace warpfold {

inline constexpr std::size_t kMaxRank = 8;

// The most items that an array may have.
inline constexpr std::int64_t kMaxItems = std::int64_t{1} << 40;

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

// Up to kMaxRank extents, strides or axes: `{rows, columns}`, of any integer types.
class WARPFOLD_API Dims {
 public:
  Dims() = default;

  template <Integer... Values>
  Dims(Values... values) requires(sizeof...(Values) <= kMaxRank)
      : values_{static_cast<std::int64_t>(values)...}, size_(sizeof...(Values)) {}

  // From a container, such as a framework's shape. Throws if there are more than kMaxRank.
  template <class Range>
  Dims(const Range& values) requires Integer<std::remove_cvref_t<decltype(*std::begin(values))>>
      : size_(checked_rank(std::size(values))) {
    std::copy(std::begin(values), std::end(values), values_.begin());
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::int64_t operator[](std::size_t index) const noexcept { return values_[index]; }
  [[nodiscard]] const std::int64_t* begin() const noexcept { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const noexcept { return values_.data() + size_; }

  friend bool operator==(const Dims& a, const Dims& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  static std::size_t checked_rank(std::size_t rank);

  std::array<std::int64_t, kMaxRank> values_{};
  std::size_t size_ = 0;
};

// Stands for an output that is not wanted. Nothing is written for it.
struct Unused {};
inline constexpr Unused unused;  // NOLINT(readability-identifier-naming)

// A borrowed array in the memory of the engine's device. `data` points at the first item and is
// aligned to the item's size. An empty shape is a single item.
//
// Strides count items, and none means row-major. They may be negative, and for an input zero.
class View {
 public:
  View(void* data, DType dtype, const Dims& shape, const Dims& strides = {})
      : data_(data), shape_(shape), strides_(strides), dtype_(dtype) {}

  // A view of const data is refused as an output.
  View(const void* data, DType dtype, const Dims& shape, const Dims& strides = {})
      : data_(data), shape_(shape), strides_(strides), dtype_(dtype), read_only_(true) {}

  // For an empty array, or to make a plan before there is any data.
  View(std::nullptr_t, DType dtype, const Dims& shape, const Dims& strides = {})
      : shape_(shape), strides_(strides), dtype_(dtype) {}

  View(Unused) : dtype_(boolean), is_unused_(true) {}

  // A shape needs its braces: without them `rows, columns` would be a shape and a stride.
  template <class Pointer, Integer Extent, class... Rest>
  View(Pointer, DType, Extent, Rest...) = delete;

  [[nodiscard]] const void* data() const noexcept { return data_; }
  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] const Dims& shape() const noexcept { return shape_; }
  [[nodiscard]] const Dims& strides() const noexcept { return strides_; }
  [[nodiscard]] bool read_only() const noexcept { return read_only_; }
  [[nodiscard]] bool is_unused() const noexcept { return is_unused_; }

 private:
  const void* data_ = nullptr;
  Dims shape_;
  Dims strides_;
  DType dtype_;
  bool read_only_ = false;
  bool is_unused_ = false;
};

// The arrays on one side of a call: one view, `{a, b}`, or a contiguous range of views. It holds
// copies, and throws if given more than kMaxOperands.
class Views : public detail::SmallList<View> {
 public:
  Views() noexcept {}  // NOLINT(modernize-use-equals-default): `{}` would zero all the room
  Views(const View& view) { push_back(view); }
  Views(Unused) { push_back(unused); }
  Views(std::initializer_list<View> views) : SmallList(views, "arrays") {}

  template <detail::RangeOf<View> Range>
  Views(const Range& views) : SmallList(views, "arrays") {}

  // One view, written in place: `{pointer, f32, {rows, columns}}`.
  template <std::convertible_to<const void*> Pointer>
  Views(Pointer data, DType dtype, const Dims& shape, const Dims& strides = {})
      : Views(View(data, dtype, shape, strides)) {}

  template <class Pointer, Integer Extent, class... Rest>
  Views(Pointer, DType, Extent, Rest...) = delete;
};

}  // namespace warpfold
