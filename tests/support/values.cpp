#include "tests/support/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace warpfold::test {
namespace {

static_assert(std::numeric_limits<Value>::digits >= 64);

struct FloatFormat {
  int fraction_bits;
  int bias;
};

FloatFormat format_of(DType type) {
  if (type == f16) return {10, 15};
  if (type == bf16) return {7, 127};
  return type == f32 ? FloatFormat{23, 127} : FloatFormat{52, 1023};
}

int bits_of(DType type) { return 8 * static_cast<int>(size_of(type)); }
bool is_signed(DType type) { return name_of(type).starts_with('i'); }

// The exponent of `value`, or for a subnormal that of the smallest normal number.
int exponent_of(Value value, FloatFormat format) {
  return std::max(std::ilogb(value), 1 - format.bias);
}

std::uint64_t float_bits(Value value, DType type) {
  const FloatFormat format = format_of(type);
  const std::uint64_t sign = std::signbit(value) ? std::uint64_t{1} << (bits_of(type) - 1) : 0;
  const std::uint64_t top = (2 * static_cast<std::uint64_t>(format.bias) + 1)
                            << format.fraction_bits;
  if (std::isnan(value)) return top | std::uint64_t{1} << (format.fraction_bits - 1);
  if (std::isinf(value)) return sign | top;
  // A normal number's leading 1 carries into the exponent field.
  const int exponent = exponent_of(value, format);
  return sign + (static_cast<std::uint64_t>(exponent + format.bias - 1) << format.fraction_bits) +
         static_cast<std::uint64_t>(std::ldexp(std::fabs(value), format.fraction_bits - exponent));
}

Value float_value(std::uint64_t bits, DType type) {
  const FloatFormat format = format_of(type);
  const std::uint64_t one = std::uint64_t{1} << format.fraction_bits;
  const int field = static_cast<int>(bits / one) & (2 * format.bias + 1);
  Value magnitude = std::ldexp(static_cast<Value>(bits % one + (field != 0 ? one : 0)),
                               std::max(field, 1) - format.bias - format.fraction_bits);
  if (field == 2 * format.bias + 1) magnitude = bits % one == 0 ? kInf : std::nanl("");
  return bits >> (bits_of(type) - 1) != 0 ? -magnitude : magnitude;
}

}  // namespace

Value round_to(Value value, DType type) {
  if (type == f32) return static_cast<float>(value);
  if (type == f64) return static_cast<double>(value);
  if (!std::isfinite(value) || value == 0) return value;
  const FloatFormat format = format_of(type);
  const int step = exponent_of(value, format) - format.fraction_bits;
  const Value rounded = std::ldexp(std::nearbyint(std::ldexp(value, -step)), step);
  return std::ilogb(rounded) > format.bias ? std::copysign(kInf, value) : rounded;
}

std::uint64_t integer_bits(Value value) {
  return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

Value wrap(std::uint64_t bits, DType type) {
  if (type == boolean) return bits != 0 ? 1 : 0;
  const int unused = 64 - bits_of(type);
  if (is_signed(type))
    return static_cast<Value>(static_cast<std::int64_t>(bits << unused) >> unused);
  return static_cast<Value>(bits << unused >> unused);
}

bool is_real(DType type) { return type == f16 || type == bf16 || type == f32 || type == f64; }

Value lowest_of(DType type) {
  if (is_real(type)) return -kInf;
  return is_signed(type) ? -std::ldexp(1.0L, bits_of(type) - 1) : 0;
}

Value highest_of(DType type) {
  if (is_real(type)) return kInf;
  return type == boolean ? 1 : std::ldexp(1.0L, bits_of(type)) - 1 + lowest_of(type);
}

Value cast(Value value, DType from, DType to) {
  if (from == to) return value;
  if (to == boolean) return value != 0 ? 1 : 0;
  if (is_real(to)) return round_to(value, to);
  if (!is_real(from)) return wrap(integer_bits(value), to);
  // Adding 0 turns the -0 that truncation can give into +0.
  return std::isnan(value) ? 0 : std::clamp(std::trunc(value), lowest_of(to), highest_of(to)) + 0;
}

std::string encode(const Values& values, DType type) {
  const std::size_t size = size_of(type);
  std::string bytes(values.size() * size, '\0');
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t bits =
        is_real(type) ? float_bits(values[i], type) : integer_bits(values[i]);
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return bytes;
}

Values decode(std::string_view bytes, DType type) {
  const std::size_t size = size_of(type);
  Values values(bytes.size() / size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[i * size], size);
    // A bool is read as a byte, so that a result other than 0 or 1 shows.
    values[i] = is_real(type) ? float_value(bits, type) : wrap(bits, type == boolean ? u8 : type);
  }
  return values;
}

bool same(Value a, Value b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

}  // namespace warpfold::test
