// Finds NVRTC's file and tells which one it is, all without loading it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace warpfold::runtime {

// The files that exist, best first. WARPFOLD_NVRTC, if set, is the library or its directory, and
// nothing else is tried. Otherwise they are what the process has loaded already, then those in
// added directories, on the loader path, in CUDA_HOME, in /usr/local/cuda and in the toolkit that
// Warpfold was built with, first for the driver's own major version.
std::vector<std::filesystem::path> find_nvrtc(std::optional<int> driver_version, std::size_t most);

void add_nvrtc_directory(const std::filesystem::path& directory);

// The linker's build ID, or with none the file's size. NVRTC itself names no patch level.
std::string build_of(const std::filesystem::path& library);

// "libnvrtc-builtins.so.13.0"
std::string builtins_name(int version);

// From the name of the builtins library beside it, or 0 if there is none.
int likely_version_of(const std::filesystem::path& library);

}  // namespace warpfold::runtime
