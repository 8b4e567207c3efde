// Makes each part of a long operator a function, which the kernel calls and does not repeat.
#pragma once

#include "tile/slot.cuh"

namespace warpfold::device {

// The compiler would write out each copy of a large struct word by word.
template <class Value>
struct Boxed {
  static WF_CONSTANT u32 kFieldBytes = field_bytes<Value>();

  Boxed() = default;
  WF_DEVICE explicit Boxed(const Value& given) : value(given) {}
  WF_DEVICE Boxed(const Boxed& other) { copy(other); }
  ~Boxed() = default;

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): each word copies to itself
  WF_DEVICE Boxed& operator=(const Boxed& other) {
    copy(other);
    return *this;
  }

  WF_DEVICE void copy(const Boxed& other) {
    if constexpr (kIsInMemory<Value>) {
      WF_UNROLL(4)
      for (u32 i = 0; i < Words<Value>::kCount; ++i) {
        reinterpret_cast<AnyWord*>(&value)[i] = reinterpret_cast<const AnyWord*>(&other.value)[i];
      }
    } else {
      value = other.value;
    }
  }

  Value value;
};

template <class Inner>
struct Outlined : Inner {
  using State = Boxed<typename Inner::State>;

  [[nodiscard]] WF_OUTLINED State identity() const { return State(Inner::identity()); }

  [[nodiscard]] WF_OUTLINED State combine(const State& l, const State& r) const {
    return State(Inner::combine(l.value, r.value));
  }

  template <class... Seeds>
  [[nodiscard]] WF_OUTLINED State seed(const Seeds&... seeds) const {
    return State(Inner::seed(seeds...));
  }

  template <class... Items>
  [[nodiscard]] WF_OUTLINED State load(i64 index, const Items&... items) const {
    return State(Inner::load(index, items...));
  }

  template <class... ItemsAndResults>
  WF_OUTLINED void store(const State& state, i64 index, ItemsAndResults&... rest) const {
    Inner::store(state.value, index, rest...);
  }

  template <class... Results>
  WF_OUTLINED void finish(const State& state, Results&... results) const {
    Inner::finish(state.value, results...);
  }
};

}  // namespace warpfold::device
