#include "engine/cli/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/fail.h"
#include "runtime/files.h"
#include "runtime/parse_number.h"

namespace warpfold::cli {
namespace {

namespace fs = std::filesystem;
using runtime::fail;

// Such as /dev/stdout leads to.
std::optional<int> descriptor_named(const fs::path& path) {
  std::error_code ignored;
  if (!fs::equivalent(path.parent_path(), "/proc/self/fd", ignored)) return std::nullopt;
  return runtime::parse_number<int>(path.filename().string());
}

// A link is written through, not replaced, even if it points at nothing yet.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code ignored;
  for (int links = 0; !descriptor_named(path) && fs::is_symlink(path, ignored); ++links) {
    if (links == kMaxLinks) fail(ErrorCode::kIo, "cannot write {}: a loop of links", path.string());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

// A file that the shell has opened for the command may hold other output, and is not replaced.
bool is_special_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || descriptor_named(follow_links(path));
}

void check_writable(const fs::path& path) {
  std::error_code ignored;
  const fs::path directory = path.parent_path() / ".";
  int error = 0;
  if (fs::is_directory(path, ignored)) {
    error = EISDIR;
  } else if (::access(directory.c_str(), W_OK) != 0 ||
             (::access(path.c_str(), W_OK) != 0 && errno != ENOENT)) {
    error = errno;
  }
  if (error != 0) runtime::fail_with_errno("write", path, error);
}

}  // namespace

void check_output(const fs::path& path) {
  if (!is_special_file(path)) replaceable_file(path);
}

void write_output(const fs::path& path, std::initializer_list<std::string_view> parts) {
  if (const std::optional<int> descriptor = descriptor_named(follow_links(path))) {
    // A copy of the descriptor shares its place in the file, and whether it appends.
    return runtime::write_in_place(runtime::FileDescriptor(::dup(*descriptor)), path, parts);
  }
  if (is_special_file(path)) {
    return runtime::write_in_place(
        runtime::FileDescriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC)), path, parts);
  }
  runtime::PendingFile file(replaceable_file(path));
  file.take_over_permissions();
  for (const std::string_view part : parts) file.append(part);
  file.commit();
}

fs::path replaceable_file(const fs::path& path) {
  if (is_special_file(path)) {
    fail(ErrorCode::kIo, "cannot write {}: it is not a regular file", path.string());
  }
  fs::path file = follow_links(path);
  check_writable(file);
  return file;
}

}  // namespace warpfold::cli
