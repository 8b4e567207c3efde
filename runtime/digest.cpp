#include "runtime/digest.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace warpfold::runtime {

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string digest_of_parts(std::span<const std::string_view> parts) {
  std::string joined;
  for (const std::string_view part : parts) joined += digest_of(part);
  return digest_of(joined);
}

}  // namespace warpfold::runtime
