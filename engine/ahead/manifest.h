// A manifest: a text file with a line for each kernel that some runs needed.
#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ahead/call_record.h"

namespace warpfold::detail {

inline constexpr std::uint64_t kMaxManifestBytes = 64 << 20;

// Safe to use from many threads, and many processes may add to one file.
class ManifestRecorder {
 public:
  explicit ManifestRecorder(std::filesystem::path path) : path_(std::move(path)) {}

  // Adds the call, unless the file has one for `source`. The first failure returns a warning.
  std::optional<std::string> add(CallRecord record, const runtime::KernelSource& source);

 private:
  void append(const CallRecord& record);

  std::filesystem::path path_;
  std::atomic<bool> has_warned_ = false;
  std::atomic<bool> waits_for_lock_ = true;  // until a holder has stalled
};

struct WantedCall {
  std::shared_ptr<const SavedCall> call;
  bool portable = false;
  std::string origin = {};  // "FILE, line 3"
};

struct Manifest {
  struct BadLine {
    std::string origin;
    std::string problem;
  };

  std::vector<WantedCall> calls;
  std::vector<BadLine>
      bad_lines;  // a job that was killed may leave one, and the rest is still good
};

// These throw if no line is right, or if many are wrong.
Manifest parse_manifest(std::string_view text, std::string_view file_name);
Manifest read_manifest(const std::filesystem::path& path);

}  // namespace warpfold::detail
