#include "runtime/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "runtime/environment.h"
#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

namespace fs = std::filesystem;

// Leaves the cause of a failure in errno.
bool write_and_close(FileDescriptor& file, std::initializer_list<std::string_view> parts) {
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const ssize_t written = ::write(file.get(), rest.data(), rest.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
    }
  }
  return file.close();
}

}  // namespace

void fail_with_errno(std::string_view action, const fs::path& path, int error) {
  fail(ErrorCode::kIo, "cannot {} {}: {}", action, path.string(),
       std::generic_category().message(error));
}

bool FileDescriptor::close() {
  return descriptor_ < 0 || ::close(std::exchange(descriptor_, -1)) == 0;
}

// O_NONBLOCK, because opening a pipe that has no writer would otherwise hang.
InputFile::InputFile(const fs::path& path)
    : path_(path), file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (file_.get() < 0 || ::fstat(file_.get(), &status_) != 0) fail_with_errno("open", path);
  if (!S_ISREG(status_.st_mode)) {
    fail(ErrorCode::kIo, "cannot read {}: it is not a regular file", path.string());
  }
}

bool InputFile::is_private() const {
  return status_.st_uid == ::geteuid() && (status_.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void InputFile::read_into(std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t got = ::read(file_.get(), bytes.data(), bytes.size());
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_with_errno("read", path_);
    if (got == 0) fail(ErrorCode::kIo, "{} is truncated", path_.string());
    position_ += static_cast<std::uint64_t>(got);
    bytes = bytes.subspan(static_cast<std::size_t>(got));
  }
}

std::string InputFile::read(std::uint64_t bytes) {
  if (bytes > remaining()) fail(ErrorCode::kIo, "{} is truncated", path_.string());
  std::string contents(bytes, '\0');
  read_into(contents);
  return contents;
}

void write_file_atomically(const fs::path& path, std::initializer_list<std::string_view> parts,
                           mode_t mode) {
  // Random, because processes on several machines may share the directory and a process id.
  std::random_device random;
  const fs::path temporary =
      path.parent_path() / fmt::format("{}{:08x}{:08x}", kTemporaryPrefix, random(), random());
  FileDescriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.get() < 0) fail_with_errno("write", path);
  if (!write_and_close(file, parts) || ::rename(temporary.c_str(), path.c_str()) != 0) {
    const int error = errno;
    ::unlink(temporary.c_str());
    fail_with_errno("write", path, error);
  }
}

void write_in_place(const fs::path& path, std::initializer_list<std::string_view> parts) {
  FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.get() < 0 || !write_and_close(file, parts)) fail_with_errno("write", path);
}

TemporaryDirectory::TemporaryDirectory() {
  const fs::path parent = environment("TMPDIR").value_or("/tmp");
  std::string name = parent / "warpfold-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) fail_with_errno("make a directory in", parent);
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace warpfold::runtime
