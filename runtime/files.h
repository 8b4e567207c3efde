// Files that are read with a bound, and written whole or not at all. Failures are ErrorCode::kIo.
#pragma once

#include <sys/stat.h>
#include <warpfold/error.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace warpfold::runtime {

// Throws "cannot ACTION PATH: REASON".
[[noreturn]] void fail_with_errno(std::string_view action, const std::filesystem::path& path,
                                  int error = errno);

// Whether no other user but root may write to it.
bool is_private(const struct stat& status);

// What fail_with_errno throws if the file is not there, as against out of reach.
class MissingFile : public Error {
 public:
  using Error::Error;
};

class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor() { close(); }

  [[nodiscard]] int get() const { return descriptor_; }

  // Some file systems report a failed write only here.
  bool close();

 private:
  int descriptor_;
};

// Lets the group write the file too, whatever the umask, if it may write the file's directory.
void share_as_directory_is(const FileDescriptor& file, const std::filesystem::path& path);

// A regular file, read from its start.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] std::uint64_t size() const { return static_cast<std::uint64_t>(status_.st_size); }
  [[nodiscard]] std::uint64_t remaining() const { return size() - position_; }
  [[nodiscard]] bool is_private() const { return runtime::is_private(status_); }

  // These throw if the file ends first, and those that allocate do so before they have.
  void read_into(std::span<char> bytes);
  std::string read(std::uint64_t bytes);
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::uint64_t bytes) const;

  // The first `most` bytes, or all if there are fewer.
  [[nodiscard]] std::string start(std::uint64_t most) const {
    return read_at(0, std::min(most, size()));
  }

 private:
  std::filesystem::path path_;
  FileDescriptor file_;
  struct stat status_ {};
  std::uint64_t position_ = 0;
};

// All that an open file holds now. Throws if it is not a regular one, or has more than `most`
// bytes.
std::string read_whole(const FileDescriptor& file, const std::filesystem::path& path,
                       std::uint64_t most);

// Writes `bytes` where the file stands, which is at `offset`. Past the process's limit on file
// sizes it throws, where the system would send a fatal signal.
void write_at_end(const FileDescriptor& file, const std::filesystem::path& path,
                  std::uint64_t offset, std::string_view bytes);

// Temporary files are named by this and a random number.
inline constexpr std::string_view kTemporaryPrefix = ".warpfold-tmp-";

// A temporary file beside `path`, which commit() renames into place. A reader sees the old contents
// or all of the new. Without a commit nothing is left.
class PendingFile {
 public:
  // `mode` is masked by the umask.
  explicit PendingFile(const std::filesystem::path& path, mode_t mode = 0666);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void append(std::string_view bytes);
  void share() const { share_as_directory_is(file_, path_); }

  // Gives it the mode of the file that it will replace, and if it may that file's owner and group.
  void take_over_permissions() const;

  // Ends the writing, so that many files may wait for their commit without a descriptor each.
  void close();
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty once it is committed
  FileDescriptor file_;
  std::uint64_t size_ = 0;
};

void write_file_atomically(const std::filesystem::path& path,
                           std::initializer_list<std::string_view> parts, mode_t mode = 0666);

// Writes the parts into something that exists and cannot be replaced, such as a pipe.
void write_in_place(FileDescriptor&& file, const std::filesystem::path& path,
                    std::initializer_list<std::string_view> parts);

// Makes the directory and its missing parents, each private to this user.
void make_directories(const std::filesystem::path& directory);

// A new directory that only this user can enter. It is removed with all that it holds.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace warpfold::runtime
