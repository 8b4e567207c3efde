#include "runtime/cache/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/fail.h"
#include "runtime/file_lock.h"
#include "runtime/units.h"

namespace warpfold::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".wfk";
constexpr std::string_view kLockPrefix = ".warpfold-lock-";

// Empty if it is not an entry's.
std::string_view key_in(std::string_view name) {
  if (!name.ends_with(kExtension)) return {};
  name.remove_suffix(kExtension.size());
  return is_key(name) ? name : std::string_view();
}

// Calls `visit(name, descriptor of the directory)`. A directory that is missing is empty.
template <class Visitor>
void for_each_name(const fs::path& directory, Visitor visit) {
  const auto close = [](DIR* opened) { ::closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> stream(::opendir(directory.c_str()), close);
  if (!stream && errno == ENOENT) return;
  if (!stream) fail_with_errno("list", directory);
  for (;;) {
    errno = 0;
    const dirent* item = ::readdir(stream.get());
    if (item == nullptr) break;
    visit(static_cast<const char*>(item->d_name), ::dirfd(stream.get()));
  }
  if (errno != 0) fail_with_errno("list", directory);
}

// A time that is out of the clock's range counts as its nearest end.
FileTime modification_time(const struct stat& status) {
  const std::chrono::seconds seconds(std::clamp<time_t>(status.st_mtim.tv_sec, 0, 8'000'000'000));
  return FileTime(seconds + std::chrono::nanoseconds(status.st_mtim.tv_nsec));
}

Inspection inspect_file(const InputFile& file, const std::string& key) {
  if (file.size() <= kMaxEntryBytes) return decode_entry(file.read_at(0, file.size()), key);
  const std::string start = file.start(kEntryPreambleBytes);
  if (claims_newer_format(start)) return decode_entry(start, key);
  return {EntryState::kDamaged, "is larger than the limit of 256 MiB"};
}

}  // namespace

fs::path DiskCache::path_of(const std::string& key) const {
  return directory_ / (key + std::string(kExtension));
}

fs::path DiskCache::lock_path_of(const std::string& key) const {
  return directory_ / (std::string(kLockPrefix) + key);
}

bool DiskCache::is_private() const {
  struct stat status {};
  return ::stat(directory_.c_str(), &status) == 0 && runtime::is_private(status);
}

std::optional<Inspection> DiskCache::inspect(const std::string& key, bool is_for_use) const {
  const fs::path path = path_of(key);
  // A miss is common, and exceptions are slow.
  if (::access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
    return std::nullopt;
  try {
    const InputFile file(path);
    Inspection found = inspect_file(file, key);
    // The emulator's kernels run in this process, so they come from no other user.
    if (is_for_use && found.entry.is_host_code() && !(file.is_private() && is_private())) {
      return Inspection{EntryState::kUnreadable, "is host code that other users may write"};
    }
    return found;
  } catch (const MissingFile&) {
    return std::nullopt;
  } catch (const std::exception& error) {
    return unreadable(error);
  }
}

std::vector<std::string> DiskCache::keys(std::string_view family) const {
  std::vector<std::string> keys;
  try {
    for_each_name(directory_, [&](const char* name, int) {
      const std::string_view key = key_in(name);
      if (!key.empty() && key.ends_with(family)) keys.emplace_back(key);
    });
  } catch (const Error&) {
    return {};
  }
  std::ranges::sort(keys);
  return keys;
}

DiskCache::Format DiskCache::format_of(const std::string& key) const {
  const fs::path path = path_of(key);
  if (::access(path.c_str(), F_OK) != 0) return Format::kUnknown;
  try {
    const InputFile file(path);
    const bool is_newer = claims_newer_format(file.start(kEntryPreambleBytes)) &&
                          inspect_file(file, key).state == EntryState::kNewerFormat;
    return is_newer ? Format::kNewer : Format::kOurs;
  } catch (const std::exception&) {
    return Format::kUnknown;
  }
}

// In the time of modification, since many file systems keep no time of access.
void DiskCache::mark_used(const std::string& key) const {
  ::utimensat(AT_FDCWD, path_of(key).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

void DiskCache::check_readable() const {
  if (::faccessat(AT_FDCWD, directory_.c_str(), R_OK | X_OK, AT_EACCESS) != 0)
    fail_with_errno("list", directory_);
}

std::vector<StoredFile> DiskCache::survey() const {
  std::vector<StoredFile> files;
  for_each_name(directory_, [&](const char* name, int directory) {
    const std::string_view key = key_in(name);
    struct stat status {};
    if (key.empty() || ::fstatat(directory, name, &status, 0) != 0) return;
    if (!S_ISREG(status.st_mode)) return;
    files.push_back(
        {std::string(key), static_cast<std::uint64_t>(status.st_size), modification_time(status)});
  });
  std::ranges::sort(files, {}, &StoredFile::key);
  return files;
}

void DiskCache::remove_leftovers(FileTime time) const {
  for_each_name(directory_, [&](const char* name, int directory) {
    const std::string_view text = name;
    struct stat status {};
    if (text.starts_with(kLockPrefix) && is_key(text.substr(kLockPrefix.size()))) {
      LockFile(directory_ / name).try_take();
    } else if (text.starts_with(kTemporaryPrefix) &&
               ::fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
               modification_time(status) < time) {
      ::unlinkat(directory, name, 0);
    }
  });
}

std::unique_ptr<PendingFile> DiskCache::stage(const std::string& key, std::string_view bytes,
                                              bool is_host_code) const {
  make_directories(directory_);
  // There is no fsync: an entry that a crash cuts short fails its checksum and is rebuilt.
  auto file = std::make_unique<PendingFile>(path_of(key), 0644);
  // Another user can mark it as used only if they may write it.
  if (!is_host_code) file->share();
  file->append(bytes);
  file->close();
  return file;
}

std::uint64_t DiskCache::store(const Entry& entry, std::uint64_t most_bytes) const {
  if (format_of(entry.key) == Format::kNewer) return 0;
  make_directories(directory_);
  if (entry.is_host_code() && !is_private()) {
    fail(ErrorCode::kIo, "the emulator's code is not kept in {}, which other users may write",
         directory_.string());
  }
  const std::string bytes = encode_entry(entry);
  if (bytes.size() > std::min(most_bytes, kMaxEntryBytes)) {
    fail(ErrorCode::kIo, "an entry of {} is beyond the caps of {}", size_text(bytes.size()),
         directory_.string());
  }
  stage(entry.key, bytes, entry.is_host_code())->commit();
  return bytes.size();
}

void DiskCache::remove(const std::string& key) const {
  const fs::path path = path_of(key);
  if (::unlink(path.c_str()) != 0 && errno != ENOENT && errno != ESTALE) {
    fail_with_errno("remove", path);
  }
}

}  // namespace warpfold::runtime
