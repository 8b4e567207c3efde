#include "engine/cli/output_file.h"

#include <unistd.h>

#include <cerrno>

#include "runtime/fail.h"
#include "runtime/files.h"

namespace warpfold::cli {
namespace {

namespace fs = std::filesystem;
using runtime::fail;

bool is_special_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

// A link is written through, not replaced, even if it points at nothing yet.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code ignored;
  for (int links = 0; fs::is_symlink(path, ignored); ++links) {
    if (links == kMaxLinks) fail(ErrorCode::kIo, "cannot write {}: a loop of links", path.string());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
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
  if (is_special_file(path)) return runtime::write_in_place(path, parts);
  const fs::path file = replaceable_file(path);
  // A file that was private stays so.
  struct stat old {};
  const mode_t mode = ::stat(file.c_str(), &old) == 0 ? old.st_mode & 0777 : 0666;
  runtime::write_file_atomically(file, parts, mode);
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
