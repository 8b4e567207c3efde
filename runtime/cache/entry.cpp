#include "runtime/cache/entry.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <vector>

#include "runtime/cache/framing.h"
#include "runtime/digest.h"
#include "runtime/parse_number.h"

namespace warpfold::runtime {
namespace {

constexpr std::string_view kMagic = "WARPFOLD";
constexpr std::size_t kHalfKey = kDigestLength / 2;
constexpr std::size_t kMaxSections = 256;

using Sections = std::map<std::string_view, std::string_view>;

// Calls `visit(name, text)` on each section that is plain text. `Any` is Entry or const Entry.
template <class Any, class Visitor>
void for_each_text(Any& entry, Visitor visit) {
  visit("key", entry.key);
  visit("release", entry.release);
  visit("description", entry.description);
  visit("call", entry.labels.call);
  visit("name", entry.labels.name);
  visit("compiler", entry.recipe.compiler);
  visit("build", entry.recipe.build);
  visit("target", entry.recipe.target);
  visit("templates", entry.templates);
  visit("symbol", entry.symbol);
  visit("source", entry.source);
  visit("ptx", entry.binary.ptx);
  visit("binary", entry.binary.code);
}

template <class Any, class Visitor>
void for_each_number(Any& resources, Visitor visit) {
  visit("registers", resources.registers);
  visit("shared_bytes", resources.shared_bytes);
  visit("local_bytes", resources.local_bytes);
}

std::string as_lines(const std::vector<std::string>& items) {
  std::string lines;
  for (const std::string& item : items) lines += item + '\n';
  return lines;
}

std::vector<std::string> items_of(std::string_view lines) {
  std::vector<std::string> items;
  for (std::size_t end = 0; items.size() < kMaxSections && (end = lines.find('\n')) != lines.npos;
       lines.remove_prefix(end + 1)) {
    items.emplace_back(lines.substr(0, end));
  }
  return items;
}

std::string key_of(const Entry& entry) {
  using Parts = std::vector<std::string_view>;
  const Recipe& recipe = entry.recipe;
  const std::string family = digest_of_parts(Parts{entry.symbol, entry.source, entry.templates});
  const std::string whole = digest_of_parts(
      Parts{recipe.compiler, recipe.build, recipe.target, as_lines(recipe.options), family});
  return whole.substr(0, kHalfKey) + family.substr(0, kHalfKey);
}

std::string preamble() {
  std::string bytes(kMagic);
  append_number(bytes, kEntryVersion);
  return bytes;
}

std::string checksum_of(std::string_view body) {
  return digest_of_parts(std::array<std::string_view, 2>{preamble(), body});
}

std::optional<Sections> sections_of(std::string_view body) {
  Sections sections;
  while (!body.empty()) {
    const std::optional<std::string_view> name = take_text(body);
    const std::optional<std::string_view> text = take_text(body);
    if (!name || !text || sections.size() == kMaxSections) return std::nullopt;
    if (!sections.emplace(*name, *text).second) return std::nullopt;
  }
  return sections;
}

Entry entry_from(Sections& sections) {
  Entry entry;
  for_each_text(entry, [&](std::string_view name, std::string& text) { text = sections[name]; });
  entry.labels.types = items_of(sections["types"]);
  entry.recipe.options = items_of(sections["options"]);
  entry.architecture = parse_number<int>(sections["architecture"]).value_or(0);
  if (sections.contains("registers")) {
    for_each_number(entry.binary.resources.emplace(), [&](std::string_view name, auto& number) {
      number = parse_number<std::uint32_t>(sections[name]).value_or(0);
    });
  }
  return entry;
}

Inspection damaged(std::string problem) { return {EntryState::kDamaged, std::move(problem)}; }

}  // namespace

Entry entry_for(const Stub& source, const Recipe& recipe, int architecture,
                std::string_view templates) {
  Entry entry;
  entry.symbol = source.symbol;
  entry.source = source.text;
  entry.templates = templates;
  entry.recipe = recipe;
  entry.key = key_of(entry);
  entry.release = WF_VERSION;
  entry.description = source.description;
  entry.labels = source.labels;
  entry.architecture = architecture;
  return entry;
}

bool is_key(std::string_view text) {
  return text.size() == kDigestLength && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::string_view family_of(std::string_view key) { return key.substr(kHalfKey); }

std::string encode_entry(const Entry& entry) {
  std::string body;
  const auto add = [&](std::string_view name, std::string_view text) {
    append_text(body, name);
    append_text(body, text);
  };
  add("types", as_lines(entry.labels.types));
  add("options", as_lines(entry.recipe.options));
  add("architecture", std::to_string(entry.architecture));
  if (entry.binary.resources) {
    for_each_number(*entry.binary.resources,
                    [&](std::string_view name, auto number) { add(name, std::to_string(number)); });
  }
  for_each_text(entry, add);
  return preamble() + checksum_of(body) + body;
}

Inspection unreadable(const std::exception& cause) {
  return {EntryState::kUnreadable, fmt::format("is out of reach ({})", cause.what())};
}

bool claims_newer_format(std::string_view start) {
  if (!start.starts_with(kMagic)) return false;
  start.remove_prefix(kMagic.size());
  return take_number(start) > kEntryVersion;
}

Inspection decode_entry(std::string_view bytes, std::string_view key) {
  constexpr std::size_t kHeadBytes = kEntryPreambleBytes + kDigestLength;
  const std::string_view body = bytes.substr(std::min(kHeadBytes, bytes.size()));
  const bool is_sound = bytes.size() >= kHeadBytes &&
                        bytes.substr(kEntryPreambleBytes, kDigestLength) == checksum_of(body);
  // The checksum covers the version, so it fits this format's only if the version is damaged.
  if (claims_newer_format(bytes) && !is_sound) {
    return {EntryState::kNewerFormat, "is in the format of a newer Warpfold"};
  }
  if (bytes.size() < kHeadBytes) return damaged(fmt::format("has only {} bytes", bytes.size()));
  if (!bytes.starts_with(preamble())) return damaged("does not start as an entry does");
  if (!is_sound) return damaged("fails its checksum");

  std::optional<Sections> sections = sections_of(body);
  if (!sections) return damaged("has malformed sections");
  Entry entry = entry_from(*sections);
  if (entry.binary.code.empty()) return damaged("has no binary");
  if (entry.key != key_of(entry)) return damaged("has a key that does not fit its contents");
  if (entry.key != key) return damaged("belongs to the key " + entry.key);
  return {EntryState::kValid, "", std::move(entry)};
}

}  // namespace warpfold::runtime
