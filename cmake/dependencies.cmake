# Gives warpfold_internal the headers that the project builds with. Only headers are used, so nothing
# that is installed needs these libraries at run time.
include(FetchContent)
include("${CMAKE_CURRENT_LIST_DIR}/pins.cmake")
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Takes the headers from `found`, which is a target or a directory, or if that is false fetches them.
function(warpfold_use_headers name found)
  if(TARGET "${found}")
    set(found "$<TARGET_PROPERTY:${found},INTERFACE_INCLUDE_DIRECTORIES>")
  elseif(NOT IS_DIRECTORY "${found}")
    list(POP_FRONT WARPFOLD_PIN_${name} url hash folder)
    message(NOTICE "warpfold: ${name} is missing or too old, so the build takes it from ${url}")
    # The subdirectory does not exist, which keeps the archive's own CMake project out of this one.
    FetchContent_Declare(warpfold_${name} URL "${url}" URL_HASH SHA256=${hash} SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(warpfold_${name})
    set(found "${warpfold_${name}_SOURCE_DIR}/${folder}")
    # Another library's directory may hold the copy that was too old.
    set(place BEFORE)
  endif()
  target_include_directories(warpfold_internal SYSTEM ${place} INTERFACE "${found}")
endfunction()

# A host that builds Warpfold as a part of itself may have brought its own `target`.
function(warpfold_use_package name package least_version target)
  if(NOT TARGET ${target})
    find_package(${package} ${least_version} QUIET)
  endif()
  warpfold_use_headers(${name} ${target})
endfunction()

# Sets `result` to the number that `header` defines `macro` as, or to 0.
function(warpfold_read_macro result header macro)
  set(line 0)
  if(EXISTS "${header}")
    file(STRINGS "${header}" line REGEX "^#define +${macro} +[0-9]+" LIMIT_COUNT 1)
  endif()
  string(REGEX MATCH "[0-9]+$" number "0 ${line}")
  math(EXPR number "0${number}")
  set(${result} ${number} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
target_link_libraries(warpfold_internal INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

warpfold_use_package(fmt fmt 9 fmt::fmt-header-only)
warpfold_use_package(json nlohmann_json 3.10 nlohmann_json::nlohmann_json)
if(WARPFOLD_BUILD_CLI OR WARPFOLD_BUILD_TESTS OR WARPFOLD_BUILD_BENCHMARKS)
  warpfold_use_package(cli11 CLI11 2.1 CLI11::CLI11)
endif()
if(WARPFOLD_BUILD_TESTS)
  warpfold_use_package(doctest doctest 2.4 doctest::doctest)
  find_path(WARPFOLD_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
  warpfold_use_headers(dlpack "${WARPFOLD_DLPACK_INCLUDE_DIR}")
endif()

# Before 0.8, XXH3 gave other hashes than those in stored entries.
find_path(WARPFOLD_XXHASH_INCLUDE_DIR xxhash.h)
warpfold_read_macro(major "${WARPFOLD_XXHASH_INCLUDE_DIR}/xxhash.h" XXH_VERSION_MAJOR)
warpfold_read_macro(minor "${WARPFOLD_XXHASH_INCLUDE_DIR}/xxhash.h" XXH_VERSION_MINOR)
if("${major}.${minor}" VERSION_LESS 0.8)
  warpfold_use_headers(xxhash "")
else()
  warpfold_use_headers(xxhash "${WARPFOLD_XXHASH_INCLUDE_DIR}")
endif()

# FindCUDAToolkit would ask for nvcc and libraries too. pip and ./dev bring NVIDIA's wheels.
find_path(WARPFOLD_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ${CUDAToolkit_ROOT} "${PROJECT_SOURCE_DIR}/.deps/nvidia/cu13" ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include nvidia/cu13/include)
warpfold_read_macro(cuda_version "${WARPFOLD_CUDA_INCLUDE_DIR}/cuda.h" CUDA_VERSION)
if(cuda_version LESS 12000)
  unset(WARPFOLD_CUDA_INCLUDE_DIR CACHE)
  message(FATAL_ERROR "the headers of CUDA 12 or later (nvrtc.h, cuda.h) were not found: "
                      "set CUDA_HOME to such a toolkit, or run ./dev build")
endif()
find_path(WARPFOLD_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS "${WARPFOLD_CUDA_INCLUDE_DIR}")
if(NOT WARPFOLD_NVTX_INCLUDE_DIR)
  message(FATAL_ERROR "nvtx3/nvToolsExt.h not found: install the CUDA toolkit's NVTX headers")
endif()
target_include_directories(warpfold_internal SYSTEM INTERFACE
  "${WARPFOLD_CUDA_INCLUDE_DIR}" "${WARPFOLD_NVTX_INCLUDE_DIR}")

# The last place where NVRTC is looked for at run time. A wheel is for other machines.
if(NOT SKBUILD)
  cmake_path(GET WARPFOLD_CUDA_INCLUDE_DIR PARENT_PATH WARPFOLD_CUDA_ROOT)
endif()
