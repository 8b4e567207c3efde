// A manifest: a text file with a line for each kernel that some runs needed.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ahead/call_record.h"

namespace warpfold::detail {

inline constexpr std::uint64_t kMaxManifestBytes = 64 << 20;

// Adds the call, unless the file has one for `source` already. Many processes may do so at once.
// Throws kIo, and then the file is as it was.
void record_call(const std::filesystem::path& manifest, CallRecord record,
                 const runtime::KernelSource& source);

struct WantedCall {
  std::shared_ptr<const SavedCall> call;
  bool portable = false;
  std::string origin = {};  // "FILE, line 3"
};

// These throw for the first line that is wrong, and name it.
std::vector<WantedCall> parse_manifest(std::string_view text, std::string_view file_name);
std::vector<WantedCall> read_manifest(const std::filesystem::path& manifest);

}  // namespace warpfold::detail
