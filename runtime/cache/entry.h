// One cached kernel, and its file format. docs/cache.md specifies the format.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/compiler.h"

namespace warpfold::runtime {

inline constexpr std::uint32_t kEntryVersion = 1;
inline constexpr std::size_t kEntryPreambleBytes = 12;  // the magic and the version
inline constexpr std::uint64_t kMaxEntryBytes = std::uint64_t{256} << 20;

struct Entry {
  std::string key;
  std::string description;
  std::string compiler;
  std::string target;
  std::string options;  // one a line
  std::string symbol;
  std::string source;
  std::string binary;

  friend bool operator==(const Entry&, const Entry&) = default;
};

std::string digest_of_headers(std::span<const Header> headers);

// An entry with all but its binary. The key covers everything that the binary depends on, and
// nothing about paths or the process.
Entry describe_entry(const KernelSource& source, const Recipe& recipe,
                     std::string_view headers_digest);

std::string encode_entry(const Entry& entry);

// The format version, if `bytes` starts as an entry does.
std::optional<std::uint32_t> entry_version(std::string_view bytes);

// Nothing unless `bytes` is a whole, undamaged entry in a format that this release reads.
std::optional<Entry> decode_entry(std::string_view bytes);

}  // namespace warpfold::runtime
