// The storage behind Views, Seed and Arguments. It is inline, so that a call allocates nothing.
#pragma once

#include <warpfold/export.h>

#include <concepts>
#include <cstddef>
#include <iterator>
#include <new>
#include <span>
#include <type_traits>

namespace warpfold {

// The most inputs, outputs, seeds or parameters that an operator may have, of each.
inline constexpr std::size_t kMaxOperands = 16;

namespace detail {

[[noreturn]] WARPFOLD_API void fail_too_many(std::size_t count, const char* what,
                                             std::size_t limit);

template <class Range, class T>
concept RangeOf = std::convertible_to<const Range&, std::span<const T>>;

template <class T, std::size_t Capacity = kMaxOperands>
class SmallList {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  SmallList() noexcept {}  // NOLINT(modernize-use-equals-default): `{}` would zero all the room

  SmallList(std::span<const T> items, const char* what) {
    if (items.size() > Capacity) fail_too_many(items.size(), what, Capacity);
    for (const T& item : items) push_back(item);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const T& operator[](std::size_t index) const noexcept { return items_[index]; }
  [[nodiscard]] const T* begin() const noexcept { return items_; }
  [[nodiscard]] const T* end() const noexcept { return items_ + size_; }

  // Throws if the list is full.
  void push_back(const T& item) {
    if (size_ == Capacity) fail_too_many(size_ + 1, "items", Capacity);
    ::new (static_cast<void*>(items_ + size_++)) T(item);
  }

 private:
  std::size_t size_ = 0;
  union {
    T items_[Capacity];
  };
};

}  // namespace detail
}  // namespace warpfold
