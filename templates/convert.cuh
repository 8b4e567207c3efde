// Conversion between any two element types, rounded once.
#pragma once

#include "arithmetic.cuh"

namespace warpfold::device {

// An f32 that rounds to 16 bits as `value` itself would. Rounding to nearest twice can land on a
// false tie, so an inexact result takes the neighbour whose last bit is odd.
template <class From>
WF_DEVICE f32 round_to_odd(From value) {
  if constexpr (kIsSame<From, f32> || sizeof(From) < 4) {
    return static_cast<f32>(value);
  } else {
    if constexpr (sizeof(From) == 8 && !kIsFloat<From>) {
      // The same step for an integer too long for an f64: fold its low bits into one.
      const bool is_long = (value >> 53) != 0 && (value >> 53) != static_cast<From>(-1);
      if (is_long && (value & 0x7ff) != 0) value = (value & ~From{0x7ff}) | 0x800;
    }
    const f64 exact = static_cast<f64>(value);
    const f32 nearest = static_cast<f32>(exact);
    const u32 bits = bit_cast<u32>(nearest);
    if ((bits & 1) != 0 || !(nearest < exact || nearest > exact)) return nearest;
    const bool overshot = exact > 0 ? nearest > exact : nearest < exact;
    return bit_cast<f32>(overshot ? bits - 1 : bits + 1);
  }
}

// Integers wrap. A float becomes an integer by truncation, saturating, with NaN as 0. A number
// fills a small array.
template <class To, class From>
WF_DEVICE To convert(From value) {
  if constexpr (kIsSmall<To> && kIsSame<To, From>) {
    return value;
  } else if constexpr (kIsSmall<To>) {
    To result;
    for_each_element<To>([&](u32 i) {
      if constexpr (kIsSmall<From>) {
        result[i] = convert<typename To::Inner>(value[i]);
      } else {
        result[i] = convert<typename To::Inner>(value);
      }
    });
    return result;
  } else if constexpr (kIsSame<From, bool8>) {
    return convert<To>(value != bool8{});
  } else if constexpr (kIsSame<From, f16>) {
    return convert<To>(widen_f16(value));
  } else if constexpr (kIsSame<From, bf16>) {
    return convert<To>(bit_cast<f32>(static_cast<u32>(value) << 16));
  } else if constexpr (kIsSame<To, bool8> || kIsSame<To, bool>) {
    return static_cast<To>(value != From{});
  } else if constexpr (kIsComplex<To> && kIsComplex<From>) {
    return {convert<typename To::Part>(value.re), convert<typename To::Part>(value.im)};
  } else if constexpr (kIsComplex<To>) {
    return convert<typename To::Part>(value);
  } else if constexpr (kIsSame<To, f16>) {
    return round_to_f16(round_to_odd(value));
  } else if constexpr (kIsSame<To, bf16>) {
    return round_to_bf16(round_to_odd(value));
  } else if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    if (value >= static_cast<From>(highest<To>())) return highest<To>();
    if (value > static_cast<From>(lowest<To>())) return static_cast<To>(value);
    return value < 0 ? lowest<To>() : To{};
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace warpfold::device
