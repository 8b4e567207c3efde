cmake_minimum_required(VERSION 3.22)
project(warpfold VERSION 0.1.0 LANGUAGES CXX)

option(WARPFOLD_BUILD_CLI "Build the warpfold command" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BUILD_TESTS "Build the tests, and the command that they run" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BUILD_PYTHON "Build the Python package's module, which needs nanobind" OFF)
option(WARPFOLD_INSTALL "Install the library, its headers and the command" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_BUILD_BENCHMARKS "Build the scoreboard, which needs nvcc" OFF)
option(WARPFOLD_FUZZ "Link the fuzz targets with libFuzzer, which needs clang" OFF)

include(cmake/dependencies.cmake)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# What the project's own targets are compiled with, beyond the public interface.
add_library(warpfold_internal INTERFACE)
target_compile_features(warpfold_internal INTERFACE cxx_std_20)
target_include_directories(warpfold_internal INTERFACE . engine/include templates)
target_include_directories(warpfold_internal SYSTEM INTERFACE "${WARPFOLD_CUDA_INCLUDE_DIR}")
target_link_libraries(warpfold_internal INTERFACE
  fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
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

add_library(warpfold_objects OBJECT
  embedded_templates.cpp
  engine/ahead/call_list.cpp
  engine/ahead/call_record.cpp
  engine/ahead/manifest.cpp
  engine/ahead/record_json.cpp
  engine/ahead/saved_call.cpp
  engine/buffer.cpp
  engine/c_api/convert.cpp
  engine/c_api/functions.cpp
  engine/device.cpp
  engine/dlpack.cpp
  engine/dtype.cpp
  engine/engine.cpp
  engine/engine_state.cpp
  engine/gradients/backward_call.cpp
  engine/gradients/reduce_gradients.cpp
  engine/gradients/row_values.cpp
  engine/gradients/scan_gradients.cpp
  engine/gradients/vjp.cpp
  engine/operators/built_in.cpp
  engine/operators/checker.cpp
  engine/operators/definition.cpp
  engine/operators/names.cpp
  engine/operators/op.cpp
  engine/plan.cpp
  engine/recent_calls.cpp
  engine/planner/columns.cpp
  engine/planner/grid.cpp
  engine/planner/operand_words.cpp
  engine/planner/planner.cpp
  engine/planner/rows.cpp
  engine/planner/segments.cpp
  engine/planner/staging.cpp
  engine/problem/layout.cpp
  engine/problem/memory.cpp
  engine/problem/overlap.cpp
  engine/problem/problem.cpp
  engine/problem/request.cpp
  engine/problem/saved_request.cpp
  engine/problem/shape.cpp
  engine/problem/types.cpp
  engine/programs/binding.cpp
  engine/programs/launch.cpp
  engine/programs/program.cpp
  engine/programs/tokens.cpp
  engine/programs/variant.cpp
  engine/shards/exchange.cpp
  engine/shards/sharded.cpp
  engine/shards/state_words.cpp
  engine/steps.cpp
  engine/stub/diagnostics.cpp
  engine/stub/operator_text.cpp
  engine/stub/program_stub.cpp
  engine/stub/reduction_text.cpp
  engine/stub/stub.cpp
  engine/stub/user_text.cpp
  runtime/cache/bundle.cpp
  runtime/cache/disk_cache.cpp
  runtime/cache/entry.cpp
  runtime/cache/kernel_store.cpp
  runtime/cache/loaded_kernels.cpp
  runtime/cache/lookup.cpp
  runtime/cache/pruning.cpp
  runtime/cache/settings.cpp
  runtime/cuda/context.cpp
  runtime/cuda/cuda_backend.cpp
  runtime/cuda/driver.cpp
  runtime/cuda/memory.cpp
  runtime/cuda/nvrtc_compiler.cpp
  runtime/cuda/nvrtc_guards.cpp
  runtime/cuda/nvrtc_library.cpp
  runtime/cuda/nvrtc_recipe.cpp
  runtime/cuda/nvrtc_search.cpp
  runtime/cuda/scratch.cpp
  runtime/digest.cpp
  runtime/emulator/copies.cpp
  runtime/emulator/emulator_backend.cpp
  runtime/emulator/fiber.cpp
  runtime/emulator/hooks.cpp
  runtime/emulator/host_compiler.cpp
  runtime/emulator/meetings.cpp
  runtime/emulator/scheduler.cpp
  runtime/emulator/shared_memory.cpp
  runtime/fail.cpp
  runtime/file_lock.cpp
  runtime/files.cpp
  runtime/fork.cpp
  runtime/parallel.cpp
  runtime/process.cpp
  runtime/trace.cpp
  runtime/units.cpp)
set_target_properties(warpfold_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(warpfold_objects PRIVATE "WF_CUDA_ROOT=\"${WARPFOLD_CUDA_ROOT}\"")
target_compile_options(warpfold_objects PRIVATE -fno-semantic-interposition)
target_include_directories(warpfold_objects SYSTEM PRIVATE
  "${WARPFOLD_XXHASH_INCLUDE_DIR}" "${WARPFOLD_NVTX_INCLUDE_DIR}")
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
