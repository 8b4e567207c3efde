#include "runtime/cuda/nvrtc_library.h"

#include <filesystem>

#include "runtime/cuda/nvrtc_guards.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/cuda/nvrtc_search.h"
#include "runtime/environment.h"
#include "runtime/fail.h"
#include "runtime/shared_library.h"

namespace warpfold::runtime {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestNvrtc = 12000;

SharedLibrary open_nvrtc(std::optional<int> driver_version) {
  std::string error;
  for (const fs::path& path : find_nvrtc(driver_version, SIZE_MAX)) {
    if (const auto library = SharedLibrary::open(path, error)) return *library;
  }
  const std::optional<std::string> chosen = environment("WARPFOLD_NVRTC");
  std::error_code ignored;
  if (chosen && !fs::is_directory(*chosen, ignored)) {
    fail(ErrorCode::kNoCompiler,
         "no NVRTC at WARPFOLD_NVRTC ({}); set it to libnvrtc.so or its directory, or unset it",
         error.empty() ? *chosen + " is not a file" : error);
  }
  fail(ErrorCode::kNoCompiler, "no NVRTC found (tried {}{}); {}, or import a kernel bundle",
       chosen ? "WARPFOLD_NVRTC=" + *chosen : "the loader path, CUDA_HOME, /usr/local/cuda",
       error.empty() ? "" : "; " + error, how_to_get_nvrtc(driver_version));
}

// NVRTC opens this by its bare name, which off the loader path works only if it is loaded already.
void load_builtins(const NvrtcLibrary& nvrtc) {
  const std::string name = builtins_name(nvrtc.version);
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
  const NvrtcUse use;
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
  nvrtc.build = build_of(nvrtc.path);
  load_builtins(nvrtc);
  start_up(nvrtc);
  NvrtcUse::guard_exit();
  return nvrtc;
}

}  // namespace warpfold::runtime
