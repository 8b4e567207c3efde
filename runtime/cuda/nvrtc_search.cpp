#include "runtime/cuda/nvrtc_search.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/cuda/driver.h"
#include "runtime/environment.h"
#include "runtime/fail.h"
#include "runtime/files.h"
#include "runtime/parse_number.h"

namespace warpfold::runtime {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr int kOldestMajor = 12;
constexpr int kNewestMajor = 13;
constexpr int kMinorsToTry = 16;

std::vector<std::string> file_names(std::optional<int> driver_version) {
  // A driver cannot load what a newer major version compiles.
  if (driver_version && *driver_version < 13000) {
    return {"libnvrtc.so.12", "libnvrtc.so.13", "libnvrtc.so"};
  }
  return {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};
}

Paths loaded_already(const std::string& name) {
  std::pair<const std::string&, Paths> search{name, {}};
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* data) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(data);
        if (std::string_view(library->dlpi_name).ends_with('/' + wanted)) {
          found.emplace_back(library->dlpi_name);
        }
        return 0;
      },
      &search);
  return search.second;
}

// Newest first. It only grows, so it needs no lock that a fork could leave held.
struct AddedDirectory {
  fs::path path;
  const AddedDirectory* next;
};
constinit std::atomic<const AddedDirectory*> added_directories = nullptr;

Paths in_added_directories(const std::string& name) {
  Paths paths;
  for (const AddedDirectory* added = added_directories; added != nullptr; added = added->next) {
    paths.insert(paths.begin(), added->path / name);
  }
  return paths;
}

// In LD_LIBRARY_PATH, the run path of the file that holds this code, and the system's directories.
Paths in_loader_directories(const std::string& name) {
  Dl_info ignored{};
  void* self = nullptr;
  Dl_serinfo sizes{};
  if (::dladdr1(reinterpret_cast<void*>(&in_loader_directories), &ignored, &self,
                RTLD_DL_LINKMAP) == 0 ||
      ::dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0) {
    return {};
  }
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  if (::dlinfo(self, RTLD_DI_SERINFO, room.data()) != 0) return {};
  Paths paths;
  const Dl_serpath* directories = room[0].dls_serpath;
  for (const Dl_serpath& directory : std::span(directories, sizes.dls_cnt)) {
    paths.push_back(fs::path(directory.dls_name) / name);
  }
  return paths;
}

// Each version of that file's format holds its paths as C strings.
Paths in_loader_cache(const std::string& name) {
  std::string bytes;
  try {
    InputFile file("/etc/ld.so.cache");
    bytes = file.read(file.size());
  } catch (const Error&) {
    return {};
  }
  Paths paths;
  const std::string ending = '/' + name + '\0';
  for (std::size_t at = bytes.find(ending); at != std::string::npos;
       at = bytes.find(ending, at + 1)) {
    paths.emplace_back(&bytes[bytes.rfind('\0', at) + 1]);
  }
  return paths;
}

Paths in_toolkits(const std::string& name) {
  Paths paths;
  const std::string home = environment("CUDA_HOME").value_or("");
  for (const fs::path root : {home.c_str(), "/usr/local/cuda", WF_CUDA_ROOT}) {
    if (!root.empty()) paths.insert(paths.end(), {root / "lib64" / name, root / "lib" / name});
  }
  return paths;
}

template <class Plain>
Plain read_plain(const InputFile& file, std::uint64_t offset) {
  Plain value{};
  std::memcpy(&value, file.read_at(offset, sizeof(value)).data(), sizeof(value));
  return value;
}

std::string build_id(const InputFile& file) {
  constexpr std::string_view kNoteHead{"\3\0\0\0GNU\0", 8};  // its type and its owner
  constexpr std::size_t kIdBytes = 8;
  const auto header = read_plain<Elf64_Ehdr>(file, 0);
  for (std::size_t i = 0; i < std::min<std::size_t>(header.e_phnum, 64); ++i) {
    const auto segment = read_plain<Elf64_Phdr>(file, header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_NOTE) continue;
    const std::string notes =
        file.read_at(segment.p_offset, std::min<std::uint64_t>(segment.p_filesz, 4096));
    const std::size_t at = notes.find(kNoteHead);
    if (at == std::string::npos) continue;
    std::string id;
    for (const char byte : notes.substr(at + kNoteHead.size(), kIdBytes)) {
      id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
    return id;
  }
  return std::to_string(file.size());
}

}  // namespace

Paths find_nvrtc(std::optional<int> driver_version, std::size_t most) {
  Paths found;
  std::error_code ignored;
  const auto add = [&](const Paths& paths) {
    for (const fs::path& path : paths) {
      if (found.size() < most && fs::is_regular_file(path, ignored)) found.push_back(path);
    }
  };
  const auto search = [&](const std::string& name) {
    for (const auto list : {&loaded_already, &in_added_directories, &in_loader_directories,
                            &in_loader_cache, &in_toolkits}) {
      if (found.size() < most) add(list(name));
    }
  };

  const std::optional<std::string> chosen = environment("WARPFOLD_NVRTC");
  if (!chosen) {
    for (const std::string& name : file_names(driver_version)) search(name);
  } else if (fs::is_directory(*chosen, ignored)) {
    for (const std::string& name : file_names(driver_version)) add({fs::path(*chosen) / name});
  } else if (chosen->find('/') == std::string::npos) {
    search(*chosen);
  } else {
    add({*chosen});
  }
  return found;
}

void add_nvrtc_directory(const fs::path& directory) {
  std::error_code error;
  fs::path path = fs::absolute(directory, error);
  if (error) {
    fail(ErrorCode::kInvalidArgument, "add_nvrtc_directory: '{}': {}", directory.string(),
         error.message());
  }
  auto* added = new AddedDirectory{std::move(path), added_directories};
  while (!added_directories.compare_exchange_weak(added->next, added)) {
  }
}

std::string build_of(const fs::path& library) {
  try {
    return build_id(InputFile(library));
  } catch (const Error&) {
    return "unknown";
  }
}

std::string builtins_name(int version) {
  return "libnvrtc-builtins.so." + cuda_version_text(version);
}

int likely_version_of(const fs::path& library) {
  const std::string ending = library.extension();
  const int named = ending.empty() ? 0 : parse_number<int>(ending.substr(1)).value_or(0);
  const bool is_major = named >= kOldestMajor && named <= kNewestMajor;
  for (int major = is_major ? named : kNewestMajor; major >= kOldestMajor; --major) {
    for (int minor = 0; minor < kMinorsToTry; ++minor) {
      const int version = 1000 * major + 10 * minor;
      if (::access((library.parent_path() / builtins_name(version)).c_str(), F_OK) == 0) {
        return version;
      }
    }
  }
  return 0;
}

}  // namespace warpfold::runtime
