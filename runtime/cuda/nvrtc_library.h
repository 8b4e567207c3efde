// NVRTC, found and loaded at first use.
#pragma once

#include <nvrtc.h>

#include <optional>
#include <string>
#include <vector>

#define WF_NVRTC_FUNCTIONS(X)                 \
  X(get_version, nvrtcVersion)                \
  X(error_string, nvrtcGetErrorString)        \
  X(count_targets, nvrtcGetNumSupportedArchs) \
  X(get_targets, nvrtcGetSupportedArchs)      \
  X(create_program, nvrtcCreateProgram)       \
  X(destroy_program, nvrtcDestroyProgram)     \
  X(compile_program, nvrtcCompileProgram)     \
  X(get_log_size, nvrtcGetProgramLogSize)     \
  X(get_log, nvrtcGetProgramLog)              \
  X(get_cubin_size, nvrtcGetCUBINSize)        \
  X(get_cubin, nvrtcGetCUBIN)                 \
  X(get_ptx_size, nvrtcGetPTXSize)            \
  X(get_ptx, nvrtcGetPTX)

namespace warpfold::runtime {

struct NvrtcLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WF_DECLARE(member, symbol) decltype(&symbol) member = nullptr;
  WF_NVRTC_FUNCTIONS(WF_DECLARE)
#undef WF_DECLARE

  std::string path;
  std::string build;
  int version = 0;  // 13000 for 13.0
  std::vector<int> architectures;
};

inline std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

// The first of find_nvrtc()'s files that loads. Throws kNoCompiler.
NvrtcLibrary load_nvrtc(std::optional<int> driver_version);

}  // namespace warpfold::runtime
