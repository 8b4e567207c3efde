#include "runtime/cache/disk_cache.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "runtime/digest.h"
#include "runtime/environment.h"
#include "runtime/fail.h"
#include "runtime/files.h"

namespace warpfold::runtime {
namespace {

namespace fs = std::filesystem;
using State = DiskCache::File::State;

constexpr std::string_view kExtension = ".wfk";

bool is_named_as_entry(const fs::path& path) {
  const std::string stem = path.stem();
  return path.extension() == kExtension && stem.size() == kDigestLength &&
         stem.find_first_not_of("0123456789abcdef") == std::string::npos;
}

DiskCache::File inspect(const fs::path& path) {
  DiskCache::File file;
  file.path = path;
  try {
    InputFile input(path);
    file.bytes = input.size();
    file.is_private = input.is_private();
    std::string bytes = input.read(std::min<std::uint64_t>(input.size(), kEntryPreambleBytes));
    if (entry_version(bytes) > kEntryVersion) {
      file.state = State::kNewerFormat;
    } else if (input.size() <= kMaxEntryBytes) {
      bytes += input.read(input.remaining());
      std::optional<Entry> entry = decode_entry(bytes);
      if (entry && entry->key == path.stem()) {
        file.state = State::kValid;
        file.entry = std::move(*entry);
      }
    }
  } catch (const Error&) {
    file.state = State::kUnreadable;
  }
  return file;
}

std::vector<fs::path> regular_files_in(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator item(directory, error), end; !error && item != end;
       item.increment(error)) {
    std::error_code vanished;
    if (item->is_regular_file(vanished)) paths.push_back(item->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail(ErrorCode::kIo, "cannot list {}: {}", directory.string(), error.message());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

fs::path default_cache_directory() {
  if (const auto directory = environment("WARPFOLD_CACHE_DIR")) return *directory;
  // The XDG specification says to ignore a relative path.
  const fs::path cache_home = environment("XDG_CACHE_HOME").value_or("");
  if (cache_home.is_absolute()) return cache_home / "warpfold";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache" / "warpfold";
  fail(ErrorCode::kIo, "no cache directory: set WARPFOLD_CACHE_DIR, XDG_CACHE_HOME or HOME");
}

fs::path DiskCache::path_of(const std::string& key) const {
  return directory_ / (key + std::string(kExtension));
}

std::optional<Entry> DiskCache::find(const std::string& key) const {
  File file = inspect(path_of(key));
  if (file.state != State::kValid) return std::nullopt;
  // The emulator's kernels run in this process, so they come only from this user.
  if (file.entry.target == kEmulatorTarget && !file.is_private) return std::nullopt;
  return std::move(file.entry);
}

void DiskCache::create() const {
  fs::path path;
  for (const fs::path& part : directory_) {
    path /= part;
    std::error_code ignored;
    if (!fs::is_directory(path, ignored) && ::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
      fail_with_errno("make", directory_);
    }
  }
}

void DiskCache::store(const Entry& entry) const {
  create();
  // There is no fsync: an entry that a crash cuts short fails its checksum and is rebuilt.
  write_file_atomically(path_of(entry.key), {encode_entry(entry)}, 0644);
}

std::vector<DiskCache::File> DiskCache::list() const {
  std::vector<File> files;
  for (const fs::path& path : regular_files_in(directory_)) {
    if (!is_named_as_entry(path)) continue;
    Entry& entry = files.emplace_back(inspect(path)).entry;
    std::string().swap(entry.source);
    std::string().swap(entry.binary);
  }
  return files;
}

std::size_t DiskCache::clear() const {
  std::size_t removed = 0;
  for (const fs::path& path : regular_files_in(directory_)) {
    const bool is_entry = is_named_as_entry(path) && inspect(path).state != State::kNewerFormat;
    if (!is_entry && !path.filename().string().starts_with(kTemporaryPrefix)) continue;
    std::error_code error;
    if (fs::remove(path, error) && is_entry) ++removed;
    if (error) fail(ErrorCode::kIo, "cannot remove {}: {}", path.string(), error.message());
  }
  return removed;
}

}  // namespace warpfold::runtime
