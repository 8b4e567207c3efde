// A call's record as one line of JSON. docs/cache-formats.md specifies it.
#pragma once

#include <string>
#include <string_view>

#include "engine/ahead/call_record.h"

namespace warpfold::detail {

inline constexpr std::int64_t kManifestVersion = 1;
inline constexpr std::string_view kManifestMark = "warpfold_manifest";

// Without a line ending.
std::string format_record(const CallRecord& record);

// Throws kInvalidArgument, naming the member that is wrong.
CallRecord parse_record(std::string_view line);

}  // namespace warpfold::detail
