# Finds what the library builds with. Nothing is downloaded here; ./dev installs what is missing.
find_package(Threads REQUIRED)
# A host that builds this as a part of itself may have brought its own.
if(NOT TARGET fmt::fmt-header-only)
  find_package(fmt 9 REQUIRED)
endif()
if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.10 REQUIRED)
endif()

find_path(WARPFOLD_XXHASH_INCLUDE_DIR xxhash.h)
if(NOT WARPFOLD_XXHASH_INCLUDE_DIR)
  message(FATAL_ERROR "xxhash.h not found: install libxxhash-dev, or run ./dev build")
endif()

# Only headers are needed, so FindCUDAToolkit, which wants nvcc and libraries, would ask too much.
find_path(WARPFOLD_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME /usr/local/cuda "${PROJECT_SOURCE_DIR}/.deps/nvidia/cu13"
  PATH_SUFFIXES include nvidia/cu13/include)
if(NOT EXISTS "${WARPFOLD_CUDA_INCLUDE_DIR}/cudaTypedefs.h")
  message(FATAL_ERROR "the CUDA headers (nvrtc.h, cuda.h, cudaTypedefs.h) were not found: "
                      "set CUDA_HOME to a toolkit of version 12 or later, or run ./dev build")
endif()
find_path(WARPFOLD_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS "${WARPFOLD_CUDA_INCLUDE_DIR}")
if(NOT WARPFOLD_NVTX_INCLUDE_DIR)
  message(FATAL_ERROR "nvtx3/nvToolsExt.h not found: install the CUDA toolkit's NVTX headers")
endif()

# The last place where NVRTC is looked for at run time. A wheel is for other machines.
if(NOT SKBUILD)
  cmake_path(GET WARPFOLD_CUDA_INCLUDE_DIR PARENT_PATH WARPFOLD_CUDA_ROOT)
endif()
