#include "engine/cli/scalar_text.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "engine/op/dtype_traits.h"
#include "runtime/fail.h"
#include "runtime/parse_number.h"

namespace warpfold::cli {
namespace {

using runtime::parse_number;

float widen_f16(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<float>(bits & 1023);
  float magnitude =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

// A NaN's sign means nothing, and differs between devices.
template <class T>
std::string float_text(T value) {
  return std::isnan(value) ? "nan" : fmt::format("{}", value);
}

std::string_view without_plus(std::string_view text) {
  return text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
}

// As Python writes one: "2j", "1-2j" or "(1-2j)".
std::optional<std::complex<double>> parse_complex(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j')) return std::nullopt;
  text.remove_suffix(1);
  for (std::size_t split = 0; split < text.size(); split = text.find_first_of("+-", split + 1)) {
    const auto real = split == 0 ? 0.0 : parse_number<double>(without_plus(text.substr(0, split)));
    const auto imaginary = parse_number<double>(without_plus(text.substr(split)));
    if (real && imaginary) return std::complex(*real, *imaginary);
  }
  return std::nullopt;
}

}  // namespace

Seed parse_seed(std::string_view text) {
  if (text == "true" || text == "True") return true;
  if (text == "false" || text == "False") return false;
  const std::string_view number = without_plus(text);
  if (number.starts_with("0x")) {
    if (const auto bits = parse_number<std::uint64_t>(number.substr(2), 16)) return *bits;
  }
  if (const auto natural = parse_number<std::uint64_t>(number)) return *natural;
  // "-0" is left to be a float, which keeps its sign.
  if (const auto negative = parse_number<std::int64_t>(text).value_or(0)) return negative;
  if (const auto real = parse_number<double>(number)) return *real;
  if (const auto value = parse_complex(text)) return *value;
  runtime::fail(
      ErrorCode::kInvalidArgument,
      "'{}' is not a number in the range of f64; write it as 3, -0.5, 1e6, 0xff, inf or 1+2j",
      text);
}

std::string item_text(DType type, const char* item) {
  const detail::TypeTraits& traits = detail::traits_of(type);
  if (traits.kind == detail::TypeKind::kComplex) {
    const DType part = type == complex64 ? f32 : f64;
    const std::string imaginary = item_text(part, item + traits.size / 2);
    return fmt::format("{}{}{}j", item_text(part, item), imaginary.starts_with('-') ? "" : "+",
                       imaginary);
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, item, traits.size);
  if (type == boolean) return bits != 0 ? "true" : "false";
  if (type == f16) return float_text(widen_f16(bits));
  if (type == bf16) return float_text(std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16)));
  if (type == f32) return float_text(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  if (type == f64) return float_text(std::bit_cast<double>(bits));
  if (traits.kind == detail::TypeKind::kUnsigned) return std::to_string(bits);
  const std::uint32_t unused = 64 - 8 * traits.size;
  return std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
}

}  // namespace warpfold::cli
