#include "runtime/cuda/nvrtc_library.h"

#include <filesystem>

#include "runtime/cuda/driver.h"
#include "runtime/environment.h"
#include "runtime/fail.h"
#include "runtime/shared_library.h"

namespace warpfold::runtime {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestNvrtc = 12000;

std::vector<std::string> file_names(std::optional<int> driver_version) {
  // A driver cannot load what a newer major version compiles.
  if (driver_version && *driver_version < 13000) {
    return {"libnvrtc.so.12", "libnvrtc.so.13", "libnvrtc.so"};
  }
  return {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};
}

// The empty path stands for the loader's own search.
std::vector<fs::path> usual_directories() {
  std::vector<fs::path> directories{""};
  const std::string home = environment("CUDA_HOME").value_or("");
  for (const fs::path root : {home.c_str(), "/usr/local/cuda", WF_CUDA_ROOT}) {
    if (!root.empty()) directories.insert(directories.end(), {root / "lib64", root / "lib"});
  }
  return directories;
}

SharedLibrary open_nvrtc(std::optional<int> driver_version) {
  const std::optional<std::string> chosen = environment("WARPFOLD_NVRTC");
  std::error_code ignored;
  std::string error;
  if (chosen && !fs::is_directory(*chosen, ignored)) {
    if (const auto library = SharedLibrary::open(*chosen, error)) return *library;
    fail(ErrorCode::kNoCompiler,
         "no NVRTC at WARPFOLD_NVRTC ({}); set it to libnvrtc.so or its directory, or unset it",
         error);
  }
  const auto directories = chosen ? std::vector<fs::path>{*chosen} : usual_directories();
  for (const std::string& name : file_names(driver_version)) {
    for (const fs::path& directory : directories) {
      if (const auto library = SharedLibrary::open(directory / name, error)) return *library;
    }
  }
  fail(ErrorCode::kNoCompiler,
       "no NVRTC found (tried {}); install the CUDA toolkit or the nvidia-cuda-nvrtc wheel, and "
       "set WARPFOLD_NVRTC to its libnvrtc.so",
       chosen ? "WARPFOLD_NVRTC=" + *chosen : "the loader path, CUDA_HOME, /usr/local/cuda");
}

// NVRTC opens this by its bare name, which off the loader path works only if it is loaded already.
void load_builtins(const NvrtcLibrary& nvrtc) {
  const std::string name = "libnvrtc-builtins.so." + cuda_version_text(nvrtc.version);
  const fs::path path = nvrtc.path;
  std::error_code ignored;
  std::string error;
  for (const fs::path& directory :
       {path.parent_path(), fs::canonical(path, ignored).parent_path(), fs::path()}) {
    if (SharedLibrary::open(directory / name, error)) return;
  }
  fail(ErrorCode::kNoCompiler, "NVRTC at {} needs {} beside it or on the loader path", nvrtc.path,
       name);
}

}  // namespace

NvrtcLibrary load_nvrtc(std::optional<int> driver_version) {
  const SharedLibrary library = open_nvrtc(driver_version);
  NvrtcLibrary nvrtc;
  const auto resolve = [&]<class Pointer>(Pointer& pointer, const char* symbol) {
    pointer = library.find<Pointer>(symbol);
    if (pointer == nullptr) {
      fail(ErrorCode::kNoCompiler,
           "the library taken for NVRTC has no {}; set WARPFOLD_NVRTC to NVRTC 12 or later",
           symbol);
    }
  };
#define WF_RESOLVE(member, symbol) resolve(nvrtc.member, #symbol);
  WF_NVRTC_FUNCTIONS(WF_RESOLVE)
#undef WF_RESOLVE

  nvrtc.path = library.file_of("nvrtcVersion");
  int major = 0;
  int minor = 0;
  nvrtc.get_version(&major, &minor);
  nvrtc.version = 1000 * major + 10 * minor;
  if (nvrtc.version < kOldestNvrtc) {
    fail(ErrorCode::kNoCompiler, "NVRTC {}.{} at {} is too old; install 12.0 or later", major,
         minor, nvrtc.path);
  }
  int count = 0;
  nvrtc.count_targets(&count);
  nvrtc.architectures.resize(static_cast<std::size_t>(count));
  nvrtc.get_targets(nvrtc.architectures.data());
  load_builtins(nvrtc);
  return nvrtc;
}

}  // namespace warpfold::runtime
