// A manifest: a text file with a line for each call that needed a new kernel in some runs.
#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engine/manifest/call_json.h"
#include "engine/plan/blueprint.h"

namespace warpfold::detail {

inline constexpr std::uint64_t kMaxManifestBytes = 64 << 20;

// Safe to use from many threads, and many processes may add to one file.
class ManifestRecorder {
 public:
  explicit ManifestRecorder(std::filesystem::path path) : path_(std::move(path)) {}

  // Adds the call, unless the file has one with its id. The first failure returns a warning.
  std::optional<std::string> add(const ManifestLine& line);

 private:
  void append(const ManifestLine& record);

  std::filesystem::path path_;
  std::atomic<bool> has_warned_ = false;
  std::atomic<bool> waits_for_lock_ = true;  // until a holder has stalled
};

struct WantedKernel {
  Blueprint kernel;
  const char* call;  // the name of the function that needs it
  bool portable = false;
  std::string origin = {};  // "FILE, line 3"
};

struct Manifest {
  struct BadLine {
    std::string origin;
    std::string problem;
  };

  std::vector<WantedKernel> kernels;
  // A job that was killed may leave one, and the rest is still good.
  std::vector<BadLine> bad_lines;
};

// These throw if no line is right, or if many are wrong.
Manifest parse_manifest(std::string_view text, std::string_view file_name);
Manifest read_manifest(const std::filesystem::path& path);

}  // namespace warpfold::detail
