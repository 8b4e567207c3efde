#include "runtime/cache/entry.h"

#include <array>
#include <utility>
#include <vector>

#include "runtime/digest.h"

namespace warpfold::runtime {
namespace {

constexpr std::string_view kMagic = "WARPFOLD";

constexpr std::array<std::pair<std::string_view, std::string Entry::*>, 8> kSections{{
    {"key", &Entry::key},
    {"description", &Entry::description},
    {"compiler", &Entry::compiler},
    {"target", &Entry::target},
    {"options", &Entry::options},
    {"symbol", &Entry::symbol},
    {"source", &Entry::source},
    {"binary", &Entry::binary},
}};

void append_number(std::string& bytes, std::uint32_t number) {
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(number >> shift);
}

void append_text(std::string& bytes, std::string_view text) {
  append_number(bytes, static_cast<std::uint32_t>(text.size()));
  bytes += text;
}

std::optional<std::uint32_t> take_number(std::string_view& bytes) {
  if (bytes.size() < 4) return std::nullopt;
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < 4; ++i) {
    number |= std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  bytes.remove_prefix(4);
  return number;
}

std::optional<std::string_view> take_text(std::string_view& bytes) {
  const std::optional<std::uint32_t> size = take_number(bytes);
  if (!size || *size > bytes.size()) return std::nullopt;
  const std::string_view text = bytes.substr(0, *size);
  bytes.remove_prefix(*size);
  return text;
}

}  // namespace

std::string digest_of_headers(std::span<const Header> headers) {
  std::vector<std::string_view> parts;
  for (const Header& header : headers) parts.insert(parts.end(), {header.name, header.text});
  return digest_of_parts(parts);
}

Entry describe_entry(const KernelSource& source, const Recipe& recipe,
                     std::string_view headers_digest) {
  Entry entry;
  entry.description = source.description;
  entry.compiler = recipe.compiler;
  entry.target = recipe.target;
  for (const std::string& option : recipe.options) entry.options += option + '\n';
  entry.symbol = source.symbol;
  entry.source = source.text;
  const std::array<std::string_view, 6> parts{entry.compiler, entry.target, entry.options,
                                              entry.symbol,   entry.source, headers_digest};
  entry.key = digest_of_parts(parts);
  return entry;
}

std::string encode_entry(const Entry& entry) {
  std::string body;
  for (const auto& [name, member] : kSections) {
    append_text(body, name);
    append_text(body, entry.*member);
  }
  std::string bytes(kMagic);
  append_number(bytes, kEntryVersion);
  return bytes + digest_of(body) + body;
}

std::optional<std::uint32_t> entry_version(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) return std::nullopt;
  bytes.remove_prefix(kMagic.size());
  return take_number(bytes);
}

std::optional<Entry> decode_entry(std::string_view bytes) {
  if (entry_version(bytes) != kEntryVersion) return std::nullopt;
  if (bytes.size() < kEntryPreambleBytes + kDigestLength) return std::nullopt;
  std::string_view body = bytes.substr(kEntryPreambleBytes + kDigestLength);
  if (bytes.substr(kEntryPreambleBytes, kDigestLength) != digest_of(body)) return std::nullopt;

  Entry entry;
  while (!body.empty()) {
    const std::optional<std::string_view> name = take_text(body);
    const std::optional<std::string_view> text = take_text(body);
    if (!name || !text) return std::nullopt;
    for (const auto& [known, member] : kSections) {
      if (known == *name) entry.*member = *text;
    }
  }
  if (entry.key.empty() || entry.binary.empty()) return std::nullopt;
  return entry;
}

}  // namespace warpfold::runtime
