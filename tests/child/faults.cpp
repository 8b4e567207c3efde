// The linker sends the library's file calls through here.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <filesystem>
#include <sstream>

#include "runtime/environment.h"
#include "tests/child/roles.h"

namespace warpfold::test {
namespace {

std::atomic<int> faults = 0;

bool fails(std::string_view call, const std::function<std::string()>& path) {
  std::istringstream wanted(runtime::environment("CHILD_FAULT").value_or(""));
  std::string name;
  int error = 0;
  if (!(wanted >> name >> error) || name != call) return false;
  if (!path().starts_with(runtime::environment("WARPFOLD_CACHE_DIR").value_or("?"))) return false;
  ++faults;
  errno = error;
  return true;
}

bool fails(std::string_view call, const char* path) {
  return fails(call, [&] { return path; });
}

std::string path_of(int file) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file), ignored);
}

bool fails(std::string_view call, int file) {
  return fails(call, [&] { return path_of(file); });
}

thread_local int locked_file = -1;

bool is_locked_against(int file) {
  if (runtime::environment("CHILD_FAULT") != "smb" || file == locked_file) return false;
  errno = EACCES;
  return path_of(file) == path_of(locked_file);
}

}  // namespace

int injected_faults() { return faults; }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

int __real_open(const char* path, int flags, ...);
ssize_t __real_pread(int file, void* bytes, size_t count, off_t offset);
ssize_t __real_write(int file, const void* bytes, size_t count);
int __real_close(int file);
int __real_rename(const char* from, const char* to);
int __real_flock(int file, int operation);

int __wrap_open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return fails("open", path) ? -1 : __real_open(path, flags, mode);
}

ssize_t __wrap_pread(int file, void* bytes, size_t count, off_t offset) {
  return fails("read", file) || is_locked_against(file) ? -1
                                                        : __real_pread(file, bytes, count, offset);
}

// As on a disk that fills up, some of it is written first.
ssize_t __wrap_write(int file, const void* bytes, size_t count) {
  if (!fails("write", file)) return __real_write(file, bytes, count);
  return ::lseek(file, 0, SEEK_CUR) == 0 && count > 1 ? __real_write(file, bytes, count / 2) : -1;
}

int __wrap_close(int file) {
  const bool has_failed = fails("close", file);
  return __real_close(file) != 0 || has_failed ? -1 : 0;
}

int __wrap_rename(const char* from, const char* to) {
  return fails("rename", to) ? -1 : __real_rename(from, to);
}

int __wrap_flock(int file, int operation) {
  locked_file = (operation & LOCK_EX) != 0 ? file : -1;
  return fails("flock", file) ? -1 : __real_flock(file, operation);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

}  // namespace warpfold::test
