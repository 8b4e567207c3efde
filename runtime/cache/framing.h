// The little-endian numbers and counted texts that entries and bundles are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpfold::runtime {

inline constexpr std::size_t kNumberBytes = 4;

inline void append_number(std::string& bytes, std::uint32_t number) {
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(number >> shift);
}

inline void append_text(std::string& bytes, std::string_view text) {
  append_number(bytes, static_cast<std::uint32_t>(text.size()));
  bytes += text;
}

// These take from the front of `bytes`, and give nothing if it is too short.

inline std::optional<std::uint32_t> take_number(std::string_view& bytes) {
  if (bytes.size() < kNumberBytes) return std::nullopt;
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < kNumberBytes; ++i) {
    number |= std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  bytes.remove_prefix(kNumberBytes);
  return number;
}

inline std::optional<std::string_view> take_text(std::string_view& bytes) {
  const std::optional<std::uint32_t> size = take_number(bytes);
  if (!size || *size > bytes.size()) return std::nullopt;
  const std::string_view text = bytes.substr(0, *size);
  bytes.remove_prefix(*size);
  return text;
}

}  // namespace warpfold::runtime
