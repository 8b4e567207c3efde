// 128-bit content hashes (XXH3), for cache keys and checksums. They detect accidents, not forgery.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace warpfold::runtime {

inline constexpr std::size_t kDigestLength = 32;

// As lower-case hexadecimal.
std::string digest_of(std::string_view bytes);

// Where one part ends and the next begins is part of what is hashed.
std::string digest_of_parts(std::span<const std::string_view> parts);

}  // namespace warpfold::runtime
