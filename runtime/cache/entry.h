// One cached kernel, its key and its file format. docs/cache-formats.md specifies both.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/compiler.h"

namespace warpfold::runtime {

inline constexpr std::uint32_t kEntryVersion = 1;
inline constexpr std::size_t kEntryPreambleBytes = 12;  // the magic and the version
inline constexpr std::uint64_t kMaxEntryBytes = std::uint64_t{256} << 20;

struct Entry {
  // The key covers these, which are all that the binary depends on.
  std::string symbol;
  std::string source;
  std::string templates;  // their digest
  Recipe recipe;

  std::string key;
  std::string release;  // the version of the Warpfold that made it
  std::string description;
  Labels labels;
  int architecture = 0;  // of the device that it was made for; the target may be an older one
  Binary binary;

  [[nodiscard]] bool is_host_code() const { return recipe.target == kEmulatorTarget; }

  // Whether it was built from other templates than this release's, which then cannot use it.
  [[nodiscard]] bool is_other_release() const { return templates != embedded_templates_digest(); }

  friend bool operator==(const Entry&, const Entry&) = default;
};

// An entry with all but its binary.
Entry entry_for(const Stub& source, const Recipe& recipe, int architecture,
                std::string_view templates = embedded_templates_digest());

bool is_key(std::string_view text);

// The end of a key. It is the same for one source under every compiler, target and option, so a
// machine that has no compiler can find what others have built.
std::string_view family_of(std::string_view key);

std::string encode_entry(const Entry& entry);

enum class EntryState { kValid, kDamaged, kUnreadable, kNewerFormat };

struct Inspection {
  EntryState state;
  std::string problem = {};  // completes "the entry ...", unless it is valid
  Entry entry = {};          // if it is valid
};

Inspection unreadable(const std::exception& cause);

// Whether a file that starts so says that its format is newer. A flipped bit may make it say so.
bool claims_newer_format(std::string_view start);

// `key` is what the entry was found under.
Inspection decode_entry(std::string_view bytes, std::string_view key);

}  // namespace warpfold::runtime
