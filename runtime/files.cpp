#include "runtime/files.h"

#include <fcntl.h>
#include <sys/resource.h>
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

void write_all(const FileDescriptor& file, const fs::path& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno("write", path);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

struct stat status_of_regular(const FileDescriptor& file, const fs::path& path) {
  struct stat status {};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) fail_with_errno("open", path);
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::kIo, "cannot read {}: it is not a regular file", path.string());
  }
  return status;
}

void fill(const FileDescriptor& file, const fs::path& path, std::uint64_t offset,
          std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t got = ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_with_errno("read", path);
    if (got == 0) fail(ErrorCode::kIo, "{} is truncated", path.string());
    offset += static_cast<std::uint64_t>(got);
    bytes = bytes.subspan(static_cast<std::size_t>(got));
  }
}

// Random, because processes on several machines may share the directory and a process id.
fs::path temporary_beside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format("{}{:08x}{:08x}", kTemporaryPrefix, random(), random());
}

}  // namespace

void fail_with_errno(std::string_view action, const fs::path& path, int error) {
  const std::string message = fmt::format("cannot {} {}: {}", action, path.string(),
                                          std::generic_category().message(error));
  // NFS says the second of a file that another machine has removed.
  if (error == ENOENT || error == ESTALE) throw MissingFile(ErrorCode::kIo, message);
  throw Error(ErrorCode::kIo, message);
}

bool is_private(const struct stat& status) {
  return (status.st_uid == ::geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool FileDescriptor::close() {
  return descriptor_ < 0 || ::close(std::exchange(descriptor_, -1)) == 0;
}

void share_as_directory_is(const FileDescriptor& file, const fs::path& path) {
  struct stat own {};
  struct stat directory {};
  // A sticky directory keeps each user's files from the others.
  if (::stat(path.parent_path().c_str(), &directory) == 0 &&
      (directory.st_mode & (S_IWGRP | S_ISVTX)) == S_IWGRP && ::fstat(file.get(), &own) == 0 &&
      own.st_gid == directory.st_gid) {
    ::fchmod(file.get(), (own.st_mode & 0777) | S_IRGRP | S_IWGRP);
  }
}

// O_NONBLOCK, because opening a pipe that has no writer would otherwise hang.
InputFile::InputFile(const fs::path& path)
    : path_(path),
      file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      status_(status_of_regular(file_, path)) {}

void InputFile::read_into(std::span<char> bytes) {
  fill(file_, path_, position_, bytes);
  position_ += bytes.size();
}

std::string InputFile::read(std::uint64_t bytes) {
  std::string contents = read_at(position_, bytes);
  position_ += bytes;
  return contents;
}

std::string InputFile::read_at(std::uint64_t offset, std::uint64_t bytes) const {
  if (offset > size() || bytes > size() - offset) {
    fail(ErrorCode::kIo, "{} is truncated", path_.string());
  }
  std::string contents(bytes, '\0');
  fill(file_, path_, offset, contents);
  return contents;
}

std::string read_whole(const FileDescriptor& file, const fs::path& path, std::uint64_t most) {
  const auto size = static_cast<std::uint64_t>(status_of_regular(file, path).st_size);
  if (size > most) {
    fail(ErrorCode::kIo, "{} is past the limit of {} MiB", path.string(), most >> 20);
  }
  std::string contents(size, '\0');
  fill(file, path, 0, contents);
  return contents;
}

void write_at_end(const FileDescriptor& file, const fs::path& path, std::uint64_t offset,
                  std::string_view bytes) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes.size() > limit.rlim_cur) {
    fail_with_errno("write", path, EFBIG);
  }
  write_all(file, path, bytes);
}

PendingFile::PendingFile(const fs::path& path, mode_t mode)
    : path_(path),
      temporary_(temporary_beside(path)),
      file_(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) {
  if (file_.get() < 0) fail_with_errno("write", path);
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void PendingFile::append(std::string_view bytes) {
  write_at_end(file_, path_, size_, bytes);
  size_ += bytes.size();
}

void PendingFile::take_over_permissions() const {
  struct stat old {};
  if (::stat(path_.c_str(), &old) != 0) return;
  const bool has_group = ::fchown(file_.get(), old.st_uid, old.st_gid) == 0 ||
                         ::fchown(file_.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
  // Another group must not gain what the old one had.
  const mode_t group = has_group ? S_IRWXG : (old.st_mode & S_IRWXO) << 3;
  ::fchmod(file_.get(), old.st_mode & (S_IRWXU | group | S_IRWXO));
}

void PendingFile::close() {
  if (!file_.close()) fail_with_errno("write", path_);
}

void PendingFile::commit() {
  close();
  if (::rename(temporary_.c_str(), path_.c_str()) != 0) fail_with_errno("write", path_);
  temporary_.clear();
}

void write_file_atomically(const fs::path& path, std::initializer_list<std::string_view> parts,
                           mode_t mode) {
  PendingFile file(path, mode);
  for (const std::string_view part : parts) file.append(part);
  file.commit();
}

void write_in_place(FileDescriptor&& file, const fs::path& path,
                    std::initializer_list<std::string_view> parts) {
  if (file.get() < 0) fail_with_errno("write", path);
  for (const std::string_view part : parts) write_all(file, path, part);
  if (!file.close()) fail_with_errno("write", path);
}

void make_directories(const fs::path& directory) {
  std::error_code ignored;
  if (fs::is_directory(directory, ignored)) return;
  fs::path path;
  for (const fs::path& part : directory) {
    path /= part;
    if (!fs::is_directory(path, ignored) && ::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
      fail_with_errno("make", directory);
    }
  }
}

TemporaryDirectory::TemporaryDirectory() {
  const fs::path parent = environment("TMPDIR").value_or("/tmp");
  // Code is built and loaded in here, so nobody else may be able to put another in its place.
  struct stat status {};
  if (::stat(parent.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0 &&
      (status.st_mode & S_ISVTX) == 0) {
    fail(ErrorCode::kIo, "anyone may replace files in {}; set TMPDIR to a safer directory",
         parent.string());
  }
  std::string name = parent / "warpfold-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) fail_with_errno("make a directory in", parent);
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace warpfold::runtime
