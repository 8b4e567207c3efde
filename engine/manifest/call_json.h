// A Call as one line of JSON. docs/cache-formats.md specifies it.
#pragma once

#include "engine/call/call.h"

namespace warpfold::detail {

inline constexpr std::int64_t kManifestVersion = 1;
inline constexpr std::string_view kManifestMark = "warpfold_manifest";

struct ManifestLine {
  Call call;
  bool portable = false;
  std::string id = {};     // of its kernels, so that it is recorded once
  bool has_fetch = false;  // which release 0.1.0 gave some operators of gradients
};

// Without a line ending.
std::string format_line(const ManifestLine& line);

// Throws kInvalidArgument, naming the member that is wrong.
ManifestLine parse_line(std::string_view text);

}  // namespace warpfold::detail
