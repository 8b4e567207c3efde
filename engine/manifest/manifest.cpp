#include "engine/manifest/manifest.h"

#include <fcntl.h>
#include <unistd.h>

#include "engine/manifest/upgrade.h"
#include "engine/plan/call_plan.h"
#include "runtime/fail.h"
#include "runtime/file_lock.h"
#include "runtime/poll.h"

namespace warpfold::detail {
namespace {

namespace fs = std::filesystem;
using runtime::fail;

constexpr std::chrono::seconds kLockWait{2};
constexpr std::size_t kMaxBadLines = 100;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool is_blank(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text.find_first_not_of(" \t\r\n") == text.npos;
}

void check_size(const fs::path& manifest, std::uint64_t bytes) {
  if (bytes <= kMaxManifestBytes) return;
  fail(ErrorCode::kIo, "{} is past a manifest's limit of 64 MiB", manifest.string());
}

std::string read_text(const fs::path& manifest) {
  runtime::InputFile file(manifest);
  check_size(manifest, file.size());
  return file.read(file.size());
}

// The id ends its line, so a line that was cut short does not count.
bool has_line_for(std::string_view text, const ManifestLine& record) {
  return text.find(record.id + "\"}") != text.npos;
}

// It needs no lock and no right to write. On SMB it fails while another process holds the lock.
bool is_known_to_have(const fs::path& manifest, const ManifestLine& record) {
  try {
    return has_line_for(read_text(manifest), record);
  } catch (const Error&) {
    return false;
  }
}

void append_line(const runtime::FileDescriptor& file, const fs::path& manifest,
                 const ManifestLine& record, bool is_locked) {
  // On SMB a locked file can be read only through the descriptor that holds the lock.
  const std::string text = runtime::read_whole(file, manifest, kMaxManifestBytes);
  if (has_line_for(text, record)) return;
  if (!is_blank(text) && text.find('"' + std::string(kManifestMark) + '"') == text.npos) {
    fail(ErrorCode::kIo, "{} is not a manifest, so nothing is added to it", manifest.string());
  }
  const std::string line =
      (text.empty() || text.ends_with('\n') ? "" : "\n") + format_line(record) + '\n';
  check_size(manifest, text.size() + line.size());
  try {
    runtime::write_at_end(file, manifest, text.size(), line);
  } catch (const Error&) {
    // Without the lock, what follows the text may be someone else's line.
    while (is_locked && ::ftruncate(file.get(), std::ssize(text)) != 0 && errno == EINTR) {
    }
    throw;
  }
}

}  // namespace

void ManifestRecorder::append(const ManifestLine& record) {
  if (is_known_to_have(path_, record)) return;
  runtime::make_directories(path_.parent_path());
  runtime::FileDescriptor file(
      ::open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
  if (file.get() < 0) runtime::fail_with_errno("write", path_);
  // Appending alone keeps lines whole on a local disk, but not on NFS.
  runtime::Lock lock{};
  const auto is_settled = [&] { return (lock = runtime::try_lock(file)) != runtime::Lock::kBusy; };
  if (!runtime::poll_until(waits_for_lock_ ? kLockWait : std::chrono::seconds(0), is_settled))
    waits_for_lock_ = false;
  try {
    append_line(file, path_, record, lock == runtime::Lock::kTaken);
  } catch (...) {
    runtime::unlock(file);
    throw;
  }
  runtime::unlock(file);
  if (!file.close()) runtime::fail_with_errno("write", path_);
}

std::optional<std::string> ManifestRecorder::add(const ManifestLine& line) {
  try {
    append(line);
  } catch (const std::exception& error) {
    if (!has_warned_.exchange(true))
      return fmt::format("{}; the manifest will lack calls", error.what());
  }
  return std::nullopt;
}

Manifest parse_manifest(std::string_view text, std::string_view file_name) {
  if (text.find('\0') != text.npos) {
    fail(ErrorCode::kInvalidArgument, "{} is not text in UTF-8, as a manifest is", file_name);
  }
  Manifest manifest;
  auto& [kernels, bad_lines] = manifest;
  Upgrader upgrader;
  bool has_good_line = false;
  for (std::size_t number = 1; !text.empty() && bad_lines.size() < kMaxBadLines; ++number) {
    const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
    const std::string_view line =
        text.substr(0, std::ranges::find_if(text, ends_line) - text.begin());
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    if (is_blank(line)) continue;
    std::string origin = fmt::format("{}, line {}", file_name, number);
    try {
      const ManifestLine parsed = parse_line(line);
      for (const Call& call : upgrader.calls_of(parsed)) {
        for (const Blueprint& kernel : kernels_of(call))
          kernels.push_back({kernel, call.name(), parsed.portable, origin});
      }
      has_good_line = true;
    } catch (const Error& error) {
      bad_lines.push_back({origin, error.what()});
    }
  }
  if (bad_lines.size() == kMaxBadLines || (!has_good_line && !bad_lines.empty())) {
    fail(ErrorCode::kInvalidArgument, "{}: {}", bad_lines[0].origin, bad_lines[0].problem);
  }
  return manifest;
}

Manifest read_manifest(const fs::path& path) {
  return parse_manifest(read_text(path), path.string());
}

}  // namespace warpfold::detail
