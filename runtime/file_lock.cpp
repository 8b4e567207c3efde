#include "runtime/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace warpfold::runtime {
namespace {

bool is_at(const FileDescriptor& file, const std::filesystem::path& path) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(file.get(), &opened) == 0 && ::lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

Lock try_lock(const FileDescriptor& file) {
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return Lock::kTaken;
  return errno == EWOULDBLOCK ? Lock::kBusy : Lock::kUnsupported;
}

void unlock(const FileDescriptor& file) { ::flock(file.get(), LOCK_UN); }

LockFile::~LockFile() {
  if (!held_) return;
  ::unlink(path_.c_str());
  unlock(*held_);
}

bool LockFile::try_take() {
  // NFS locks only what is open for writing.
  const FileDescriptor& file = held_.emplace(
      ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666));
  const bool exists = file.get() >= 0;
  // A holder removes the file before it lets go, so a lock on one that is gone is worth nothing.
  if (exists && try_lock(file) != Lock::kBusy && is_at(file, path_)) {
    share_as_directory_is(file, path_);
    return true;
  }
  held_.reset();
  return !exists;
}

}  // namespace warpfold::runtime
