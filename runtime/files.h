// Files that are read with a bound, and written whole or not at all. Failures are ErrorCode::kIo.
#pragma once

#include <sys/stat.h>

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

// A regular file, read from its start.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] std::uint64_t size() const { return static_cast<std::uint64_t>(status_.st_size); }
  [[nodiscard]] std::uint64_t remaining() const { return size() - position_; }

  // Whether it belongs to this user and nobody else may write to it.
  [[nodiscard]] bool is_private() const;

  // These throw if the file ends first, and the second does so before it allocates.
  void read_into(std::span<char> bytes);
  std::string read(std::uint64_t bytes);

 private:
  std::filesystem::path path_;
  FileDescriptor file_;
  struct stat status_ {};
  std::uint64_t position_ = 0;
};

// Temporary files are named by this and a random number.
inline constexpr std::string_view kTemporaryPrefix = ".warpfold-tmp-";

// Writes the parts to a temporary file beside `path` and renames it into place, so that a reader
// sees the old contents or all of the new. `mode` is masked by the umask.
void write_file_atomically(const std::filesystem::path& path,
                           std::initializer_list<std::string_view> parts, mode_t mode = 0666);

// Writes the parts into something that exists and cannot be replaced, such as a pipe.
void write_in_place(const std::filesystem::path& path,
                    std::initializer_list<std::string_view> parts);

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
