# A host's project. tests/packaging.sh builds a copy of it outside the checkout, in each WAY.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)
if(NOT WAY STREQUAL "find_package_from_c")
  enable_language(CXX)
endif()

# These two ways use the same directories, so the second compiles nothing again.
if(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(warpfold GIT_REPOSITORY "file://${SOURCE}" GIT_TAG main)
  FetchContent_MakeAvailable(warpfold)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory("${PROJECT_BINARY_DIR}/_deps/warpfold-src" _deps/warpfold-build)
else()
  find_package(warpfold 0.1 REQUIRED)
endif()

add_executable(from_c from_c.c)
set_target_properties(from_c PROPERTIES C_STANDARD 99)
target_compile_options(from_c PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(from_c PRIVATE warpfold::warpfold)

if(CMAKE_CXX_COMPILER_LOADED)
  find_package(fmt REQUIRED)
  add_executable(from_cpp from_cpp.cpp)
  target_link_libraries(from_cpp PRIVATE warpfold::warpfold fmt::fmt)
endif()
