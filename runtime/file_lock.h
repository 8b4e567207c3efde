// Locks between processes. They only save work or keep order: nothing is unsafe without them. The
// system releases one when its holder dies, and nobody waits long for a holder that has stalled.
#pragma once

#include <filesystem>
#include <optional>

#include "runtime/files.h"

namespace warpfold::runtime {

enum class Lock { kTaken, kBusy, kUnsupported };

Lock try_lock(const FileDescriptor& file);

// Closing is not enough: a child that the host has forked meanwhile shares the lock.
void unlock(const FileDescriptor& file);

// An empty file that exists while it is held, or after its holder was killed.
class LockFile {
 public:
  explicit LockFile(std::filesystem::path path) : path_(std::move(path)) {}
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  // Returns false if someone else holds it, and true also if the file cannot be made or locked.
  bool try_take();

 private:
  std::filesystem::path path_;
  std::optional<FileDescriptor> held_;
};

}  // namespace warpfold::runtime
