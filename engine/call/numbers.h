// Numbers from the host, in the types that a kernel takes them in.
#pragma once

#include "engine/call/call.h"

namespace warpfold::detail {

// A number in the bytes of its type.
using ValueBits = std::array<std::uint64_t, device::kValueWords>;

// Throws if `type` cannot hold the value. `what` is "init", or a parameter's name.
ValueBits encode_value(const Call& call, std::string_view what, const Scalar& value, DType type);

// An operand that is a number, with what encode_value needs.
struct Number {
  // The `number`th of the `given`. A call from a manifest may have none, and then takes 0.
  Number(std::span<const Operand> given, std::size_t number, std::string_view name, DType in);

  [[nodiscard]] ValueBits bits(const Call& call, const Bindings& bindings) const {
    return encode_value(call, what, slot != kNoSlot ? bindings.numbers[slot] : constant, type);
  }

  std::string what;
  DType type;
  std::uint16_t slot;
  std::int64_t constant;
};

}  // namespace warpfold::detail
