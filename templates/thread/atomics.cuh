// Atomics on global or shared memory. All are relaxed, and each that changes a value returns the
// old one.
#pragma once

#include "thread/extras.cuh"

namespace warpfold::device {

template <class T>
inline constexpr bool kIsWord =
    kIsSame<T, i32> || kIsSame<T, u32> || kIsSame<T, i64> || kIsSame<T, u64>;

// The hardware has most operations for unsigned words only.
template <class T>
WF_DEVICE auto* as_word(T* address) {
  static_assert(kIsWord<T> || kIsFloat<T>,
                "an atomic needs a writable i32, u32, i64, u64, f32 or f64");
  if constexpr (sizeof(T) == sizeof(u64)) {
    return reinterpret_cast<u64*>(address);
  } else {
    return reinterpret_cast<u32*>(address);
  }
}

template <class T, class Word, class Change>
WF_DEVICE T change_word(Word* word, T operand, Change change) {
  return bit_cast<T>(change(word, bit_cast<Word>(operand)));
}

template <class T>
WF_DEVICE T atomic_load(const T* address) {
  static_assert(kIsWord<T> || kIsFloat<T>, "an atomic needs an i32, u32, i64, u64, f32 or f64");
  return read_atomically(address);
}

template <class T>
WF_DEVICE void atomic_store(T* address, Given<T> value) {
  write_atomically(reinterpret_cast<T*>(as_word(address)), value);
}

template <class T>
WF_DEVICE T atomic_exchange(T* address, Given<T> value) {
  return change_word(as_word(address), value, [](auto... all) { return fetch_replace(all...); });
}

// Compares bits, also of floats.
template <class T>
WF_DEVICE T atomic_compare_exchange(T* address, Given<T> expected, Given<T> desired) {
  return change_word(as_word(address), desired, [&]<class Word>(Word* word, Word bits) {
    return fetch_replace_if(word, bit_cast<Word>(expected), bits);
  });
}

// Replaces the value by `change(value)`, which may be called more than once.
template <class T, class Change>
WF_DEVICE T atomic_update(T* address, Change change) {
  for (T expected = atomic_load(address);;) {
    const T seen = atomic_compare_exchange(address, expected, change(expected));
    if (bit_cast<u64>(seen) == bit_cast<u64>(expected)) return seen;
    expected = seen;
  }
}

template <class T>
WF_DEVICE T atomic_add(T* address, Given<T> amount) {
  if constexpr (kIsFloat<T>) {
    return fetch_add(address, amount);
  } else {
    return change_word(as_word(address), amount, [](auto... all) { return fetch_add(all...); });
  }
}

template <class T>
WF_DEVICE T atomic_sub(T* address, Given<T> amount) {
  return atomic_add(address, static_cast<T>(-wrapping(amount)));
}

template <class T>
WF_DEVICE T atomic_min(T* address, Given<T> value) {
  if constexpr (kIsWord<T>) {
    return fetch_min(address, value);
  } else {
    return atomic_update(address, [&](T old) { return minimum(old, value); });
  }
}

template <class T>
WF_DEVICE T atomic_max(T* address, Given<T> value) {
  if constexpr (kIsWord<T>) {
    return fetch_max(address, value);
  } else {
    return atomic_update(address, [&](T old) { return maximum(old, value); });
  }
}

template <class T>
WF_DEVICE T atomic_and(T* address, Given<T> bits) {
  return change_word(as_word(address), bits, [](auto... all) { return fetch_and(all...); });
}

template <class T>
WF_DEVICE T atomic_or(T* address, Given<T> bits) {
  return change_word(as_word(address), bits, [](auto... all) { return fetch_or(all...); });
}

template <class T>
WF_DEVICE T atomic_xor(T* address, Given<T> bits) {
  return change_word(as_word(address), bits, [](auto... all) { return fetch_xor(all...); });
}

// Polls until `accepts(value)`, and returns that value. Unlike a loop over atomic_load, a wait that
// nothing will end is a deadlock that the emulator reports.
template <class T, class Accepts>
WF_DEVICE T atomic_wait(const T* address, Accepts accepts) {
  for (;;) {
    const T seen = atomic_load(address);
    if (accepts(seen)) return seen;
    expect_change(address, seen);
  }
}

}  // namespace warpfold::device
