// What all groups of threads have in common. Every thread of a group must make each of its calls,
// bar those that only ask where it is.
#pragma once

#include "stored.cuh"
#include "thread/place.cuh"

namespace warpfold::device {

namespace exposed {

// The indices from `first` up to `end`, `step` apart, for a range-based for.
struct IndexRange {
  struct Cursor {
    WF_DEVICE i64 operator*() const { return index; }
    WF_DEVICE void operator++() { index += step; }
    WF_DEVICE bool operator!=(i64 end) const { return index < end; }

    i64 index;
    i64 step;
  };

  [[nodiscard]] WF_DEVICE Cursor begin() const { return {first, step}; }
  [[nodiscard]] WF_DEVICE i64 end() const { return limit; }

  i64 first;
  i64 limit;
  i64 step;
};

}  // namespace exposed

// Turns a function of a left and a right operand into what warp.cuh takes.
template <class Function>
struct Combining {
  template <class T>
  [[nodiscard]] WF_DEVICE T combine(const T& left, const T& right) const {
    return function(left, right);
  }

  Function function;
};

// `before` combines the values of the lower ranks, and means nothing in rank 0.
template <class T>
struct Scanned {
  T before;
  T total;
};

namespace exposed {

// From arrive, for wait.
struct Arrival {
  u64 mark;
};

// `Self` has rank(), size(), sync(), arrive(), wait() and scan_all(op, value).
template <class Self>
class Group {
 public:
  [[nodiscard]] WF_DEVICE bool is_first() const { return self().rank() == 0; }

  // This thread's share of [begin, end). Neighbouring threads get neighbouring indices.
  [[nodiscard]] WF_DEVICE IndexRange strided(i64 begin, i64 end) const {
    return {begin + self().rank(), end, self().size()};
  }
  [[nodiscard]] WF_DEVICE IndexRange strided(i64 count) const { return strided(0, count); }

  // A share of consecutive indices, so that the order of ranks is that of indices.
  [[nodiscard]] WF_DEVICE IndexRange chunk(i64 begin, i64 end) const {
    const i64 each = larger<i64>(end - begin + self().size() - 1, 0) / self().size();
    const i64 first = begin + each * self().rank();
    return {first, smaller(first + each, end), 1};
  }
  [[nodiscard]] WF_DEVICE IndexRange chunk(i64 count) const { return chunk(0, count); }

  // These combine values in the order of rank, with an associative `combine(left, right)`.

  template <class T, class Function>
  WF_DEVICE ValueOf<T> reduce(const T& item, Function combine) const {
    return self().reduce_all(Combining<Function>{combine}, value_of(item));
  }

  template <class T, class Function>
  WF_DEVICE ValueOf<T> inclusive_scan(const T& item, Function combine) const {
    const Combining<Function> op{combine};
    const auto before = self().scan_all(op, value_of(item)).before;
    return is_first() ? value_of(item) : op.combine(before, value_of(item));
  }

  template <class T, class Function>
  WF_DEVICE ValueOf<T> exclusive_scan(const T& item, Function combine,
                                      const ValueOf<T>& init) const {
    const Combining<Function> op{combine};
    const auto before = self().scan_all(op, value_of(item)).before;
    return is_first() ? init : op.combine(init, before);
  }

  [[nodiscard]] WF_DEVICE auto count(bool vote) const {
    using Count = decltype(self().size());
    return reduce(static_cast<Count>(vote), [](Count left, Count right) { return left + right; });
  }
  [[nodiscard]] WF_DEVICE bool any(bool vote) const { return self().count(vote) != 0; }
  [[nodiscard]] WF_DEVICE bool all(bool vote) const { return !self().any(!vote); }

 private:
  friend Self;
  Group() = default;

  template <class Op, class T>
  [[nodiscard]] WF_DEVICE T reduce_all(const Op& op, const T& value) const {
    return self().scan_all(op, value).total;
  }

  [[nodiscard]] WF_DEVICE const Self& self() const { return static_cast<const Self&>(*this); }
};

}  // namespace exposed

template <class T>
WF_DEVICE T sum_of(T left, T right) {
  static_assert(!kIsSame<T, bool>, "a sum of bools would be an or; use count(), or i32(flag)");
  return add(left, right);
}

// The functions that most reductions combine with. They do what the built-in operators do.
namespace ops {

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define WF_COMBINE(name, Type, result)              \
  struct Type {                                     \
    template <class T>                              \
    WF_DEVICE T operator()(T left, T right) const { \
      return result;                                \
    }                                               \
  };                                                \
  constexpr Type name;
WF_COMBINE(sum, Sum, sum_of(left, right))
WF_COMBINE(prod, Prod, multiply(left, right))
WF_COMBINE(min, Min, minimum(left, right))
WF_COMBINE(max, Max, maximum(left, right))
WF_COMBINE(bit_and, BitAnd, static_cast<T>(left& right))
WF_COMBINE(bit_or, BitOr, static_cast<T>(left | right))
WF_COMBINE(bit_xor, BitXor, static_cast<T>(left ^ right))
#undef WF_COMBINE
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

}  // namespace ops
}  // namespace warpfold::device
