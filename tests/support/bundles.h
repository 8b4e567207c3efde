// Bundles, made from the format's specification and with no check of what goes in.
#pragma once

#include <map>

#include "runtime/cache/framing.h"
#include "runtime/digest.h"

namespace warpfold::test {

// `entries` has the bytes for each key.
inline std::string bundle_of(const std::map<std::string, std::string>& entries) {
  std::string bytes = "WFBUNDLE";
  runtime::append_number(bytes, 1);
  runtime::append_number(bytes, static_cast<std::uint32_t>(entries.size()));
  for (const auto& [key, entry] : entries) {
    bytes += key;
    runtime::append_number(bytes, static_cast<std::uint32_t>(entry.size()));
  }
  bytes += runtime::digest_of(bytes);
  for (const auto& [key, entry] : entries) bytes += entry;
  return bytes;
}

}  // namespace warpfold::test
