// What is in a cache directory, and the part of it that a command is asked about.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "runtime/cache/bundle.h"

namespace warpfold::cli {

struct Listed {
  runtime::StoredFile file;
  runtime::Inspection found;  // without its source, PTX and binary
  bool can_travel = false;

  [[nodiscard]] bool is_valid() const { return found.state == runtime::EntryState::kValid; }
  [[nodiscard]] bool is_other_release() const {
    return is_valid() && found.entry.is_other_release();
  }
};

// An entry must pass each test that is set, and of a list any one item.
struct Filter {
  std::vector<std::string> calls;
  std::vector<std::string> names;
  std::vector<std::string> types;
  std::vector<std::string> targets;
  std::uint64_t min_bytes = 0;
  std::uint64_t min_registers = 0;
  std::optional<std::chrono::seconds> older_than;
  std::optional<std::chrono::seconds> newer_than;
  bool other_releases = false;

  friend bool operator==(const Filter&, const Filter&) = default;
};

bool passes(const Listed& item, const Filter& filter);

// Reads and checks every entry, one at a time. In order of key.
std::vector<Listed> catalogue(const runtime::DiskCache& cache, const Filter& filter = {});

// The last use of each is the bundle's time of modification.
std::vector<Listed> catalogue(const runtime::Bundle& bundle, const Filter& filter = {});

// "valid", "damaged", "unreadable" or "newer_format".
std::string_view name_of(runtime::EntryState state);

}  // namespace warpfold::cli
