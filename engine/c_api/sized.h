// Reads and writes the C structs that start with a `size`, whichever release the caller's are from.
//
// To grow one, append members whose zeros mean what the struct meant before. Leave no padding among
// or after them: C need not zero it, and an older library would take it for a member that is set.
#pragma once

#include <algorithm>
#include <cstring>

#include "engine/c_api/boundary.h"

namespace warpfold::c_api {

// Each struct's size in the release that added it. These never change.
constexpr std::size_t first_size(const wf_engine_options* /*which*/) { return 64; }
constexpr std::size_t first_size(const wf_op_source* /*which*/) { return 168; }
constexpr std::size_t first_size(const wf_options* /*which*/) { return 160; }
constexpr std::size_t first_size(const wf_loop_source* /*which*/) { return 192; }
constexpr std::size_t first_size(const wf_loop_options* /*which*/) { return 56; }
constexpr std::size_t first_size(const wf_stats* /*which*/) { return 88; }
constexpr std::size_t first_size(const wf_detail* /*which*/) { return 16; }
constexpr std::size_t first_size(const wf_predicate_source* /*which*/) { return 96; }
constexpr std::size_t first_size(const wf_kernel_source* /*which*/) { return 128; }
constexpr std::size_t first_size(const wf_select_options* /*which*/) { return 160; }
constexpr std::size_t first_size(const wf_gradient_arrays* /*which*/) { return 88; }
constexpr std::size_t first_size(const wf_shards* /*which*/) { return 56; }
constexpr std::size_t first_size(const wf_kernel_options* /*which*/) { return 80; }
constexpr std::size_t first_size(const wf_launch_options* /*which*/) { return 304; }
constexpr std::size_t first_size(const wf_grid_plan* /*which*/) { return 40; }
constexpr std::size_t first_size(const wf_prepare_options* /*which*/) { return 16; }

inline constexpr std::size_t kMaxStructBytes = 4096;

template <class Struct>
std::size_t checked_size(const Struct* given, std::string_view name) {
  static_assert(sizeof(Struct) >= first_size(static_cast<Struct*>(nullptr)));
  const std::size_t size = required(given, name).size;
  if (size < first_size(given) || size > kMaxStructBytes || size % alignof(Struct) != 0) {
    refuse("{}.size is {}, but must be the struct's sizeof, {}", name, size, sizeof(Struct));
  }
  return size;
}

// What an older struct lacks is zeros. A newer one is taken if what this release lacks is zeros.
template <class Struct>
Struct read_sized(const Struct* given, std::string_view name) {
  const std::string_view bytes(reinterpret_cast<const char*>(given), checked_size(given, name));
  if (bytes.find_first_not_of('\0', sizeof(Struct)) != std::string_view::npos) {
    runtime::fail(ErrorCode::kUnsupported, "{} sets a field that is newer than Warpfold {}", name,
                  WF_VERSION);
  }
  Struct known{};
  std::memcpy(&known, given, std::min(sizeof(known), bytes.size()));
  return known;
}

template <class Struct>
Struct read_options(const Struct* given) {
  return given != nullptr ? read_sized(given, "options") : Struct{};
}

// An older struct gets the members that it has. A newer one gets zeros in the rest.
template <class Struct>
void write_sized(Struct* place, std::string_view name, Struct value) {
  value.size = checked_size(place, name);
  std::memset(place, 0, value.size);
  std::memcpy(place, &value, std::min(sizeof(value), value.size));
}

}  // namespace warpfold::c_api
