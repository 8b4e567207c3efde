cmake_minimum_required(VERSION 3.22)
project(warpfold VERSION 0.2.0 LANGUAGES CXX)

option(WARPFOLD_BUILD_CLI "Build the warpfold command" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BUILD_TESTS "Build the tests, and the command that they run" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BUILD_PYTHON "Build the Python package's module, which needs nanobind" OFF)
option(WARPFOLD_INSTALL "Install the library, its headers and the command" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BUILD_BENCHMARKS "Build the scoreboard, which needs nvcc" OFF)
option(WARPFOLD_FUZZ "Link the fuzz targets with libFuzzer, which needs clang" OFF)
option(WARPFOLD_UNITY_BUILD "Compile each folder's files together, which is much faster" ON)

include(cmake/unity.cmake)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# What the project's own targets are compiled with, beyond the public interface.
add_library(warpfold_internal INTERFACE)
target_compile_features(warpfold_internal INTERFACE cxx_std_20)
target_include_directories(warpfold_internal INTERFACE . engine/include templates)
include(cmake/dependencies.cmake)
# Under other names, even a static link cannot mix these libraries with a host's copies of them.
target_compile_definitions(warpfold_internal INTERFACE
  fmt=warpfold_fmt nlohmann=warpfold_nlohmann "WF_VERSION=\"${PROJECT_VERSION}\"")
target_compile_options(warpfold_internal INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wconversion;-Wno-sign-conversion>")

file(GLOB_RECURSE templates CONFIGURE_DEPENDS templates/*.cuh)
add_custom_command(OUTPUT embedded_templates.cpp
  COMMAND "${CMAKE_COMMAND}" "-DDIRECTORY=${PROJECT_SOURCE_DIR}/templates"
          -DOUTPUT=embedded_templates.cpp -P "${PROJECT_SOURCE_DIR}/cmake/embed_templates.cmake"
  DEPENDS ${templates} cmake/embed_templates.cmake
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  engine/*.cpp runtime/*.cpp)
list(FILTER sources EXCLUDE REGEX "^engine/(cli|python)/")
add_library(warpfold_objects OBJECT ${sources})
warpfold_compile_by_folder(warpfold_objects)
target_sources(warpfold_objects PRIVATE embedded_templates.cpp)
set_target_properties(warpfold_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(warpfold_objects PRIVATE "WF_CUDA_ROOT=\"${WARPFOLD_CUDA_ROOT}\"")
target_compile_options(warpfold_objects PRIVATE -fno-semantic-interposition)
target_link_libraries(warpfold_objects PRIVATE warpfold_internal)
# A shadow stack would refuse the emulator's switches between fibers.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  set_source_files_properties(runtime/emulator/fiber.cpp PROPERTIES
    COMPILE_OPTIONS -fcf-protection=none)
endif()
# Nor can a sanitizer follow calls that start on one stack and end on another.
set_property(SOURCE runtime/emulator/fiber.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  file(GLOB on_fibers runtime/emulator/*.cpp)
  set_property(SOURCE ${on_fibers} APPEND PROPERTY COMPILE_OPTIONS
    "$<IF:$<CXX_COMPILER_ID:GNU>,--param=,-mllvm=->tsan-instrument-func-entry-exit=0")
endif()

include(cmake/libraries.cmake)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
if(WARPFOLD_BUILD_CLI OR WARPFOLD_BUILD_TESTS)
  add_subdirectory(engine/cli)
endif()
if(WARPFOLD_BUILD_PYTHON)
  add_subdirectory(engine/python)
endif()
if(WARPFOLD_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WARPFOLD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WARPFOLD_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(WARPFOLD_INSTALL)
  include(cmake/install.cmake)
endif()
