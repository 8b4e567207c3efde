find_package(doctest 2.4 REQUIRED)
find_path(WARPFOLD_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

set(suites
  engine/built_ins_test.cpp
  engine/c_api_test.cpp
  engine/cache_cli_test.cpp
  engine/cli_test.cpp
  engine/coverage_test.cpp
  engine/dlpack_test.cpp
  engine/errors_test.cpp
  engine/gradient_differences_test.cpp
  engine/gradient_kernels_test.cpp
  engine/gradients_test.cpp
  engine/grid_test.cpp
  engine/guest_gpu_test.cpp
  engine/guest_test.cpp
  engine/host_memory_test.cpp
  engine/kernel_test.cpp
  engine/large_gpu_test.cpp
  engine/layouts_test.cpp
  engine/loop_fallback_test.cpp
  engine/loop_gpu_test.cpp
  engine/loop_test.cpp
  engine/manifest_test.cpp
  engine/npy_test.cpp
  engine/out_of_memory_gpu_test.cpp
  engine/overlap_test.cpp
  engine/plan_test.cpp
  engine/planner_test.cpp
  engine/prepare_test.cpp
  engine/program_errors_test.cpp
  engine/random_test.cpp
  engine/ranges_cli_test.cpp
  engine/recent_calls_test.cpp
  engine/reproducibility_test.cpp
  engine/results_test.cpp
  engine/segments_test.cpp
  engine/select_test.cpp
  engine/shards_test.cpp
  engine/streams_gpu_test.cpp
  engine/threads_test.cpp
  engine/user_operators_test.cpp
  engine/warm_cli_test.cpp
  runtime/bundle_test.cpp
  runtime/cache_processes_test.cpp
  runtime/disk_cache_test.cpp
  runtime/emulator_test.cpp
  runtime/entry_test.cpp
  runtime/kernel_store_test.cpp
  runtime/leak_check_test.cpp
  runtime/nvrtc_choice_test.cpp
  runtime/nvrtc_programs_test.cpp
  runtime/nvrtc_test.cpp
  runtime/ptx_gpu_test.cpp
  runtime/scratch_gpu_test.cpp
  runtime/units_test.cpp
  templates/column_runs_test.cpp
  templates/convert_test.cpp
  templates/groups_test.cpp
  templates/kernels_test.cpp
  templates/look_back_test.cpp
  templates/operators_test.cpp
  templates/teams_test.cpp
  templates/thread_test.cpp)

set(WARPFOLD_SUITES "." CACHE STRING "Build only the test files whose paths match this")
list(FILTER suites INCLUDE REGEX "${WARPFOLD_SUITES}")

add_library(warpfold_assorted_calls STATIC support/assorted_calls.cpp support/shard_checks.cpp)
target_link_libraries(warpfold_assorted_calls PUBLIC warpfold_core)

# The process that tests start, stop and kill. The library's file calls pass through faults.cpp.
add_executable(warpfold_test_child
  child/cache_roles.cpp child/faults.cpp child/guest_roles.cpp child/main.cpp)
target_link_libraries(warpfold_test_child PRIVATE warpfold_assorted_calls)
target_link_options(warpfold_test_child PRIVATE
  "LINKER:--wrap=open,--wrap=pread,--wrap=write,--wrap=close,--wrap=rename,--wrap=flock")
target_compile_options(warpfold_test_child PRIVATE -O0)

add_library(warpfold_driver_tripwire MODULE child/driver_tripwire.cpp)
set_target_properties(warpfold_driver_tripwire PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tripwire")

add_library(warpfold_range_printer MODULE child/range_printer.cpp)
target_include_directories(warpfold_range_printer SYSTEM PRIVATE "${WARPFOLD_NVTX_INCLUDE_DIR}")

add_library(warpfold_thread_locals MODULE child/thread_locals.cpp)

add_executable(warpfold_tests ${suites}
  support/arrays.cpp support/cases.cpp support/child.cpp support/gpu.cpp support/harness.cpp
  support/main.cpp support/model.cpp support/programs.cpp support/random_scenario.cpp
  support/reference.cpp support/scenario.cpp)
target_link_libraries(warpfold_tests PRIVATE
  warpfold_assorted_calls warpfold_cli_parts doctest::doctest)
target_compile_definitions(warpfold_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  "WF_SOURCE_ROOT=\"${PROJECT_SOURCE_DIR}\""
  "WF_COMMAND=\"$<TARGET_FILE:warpfold_cli>\""
  "WF_CHILD=\"$<TARGET_FILE:warpfold_test_child>\""
  "WF_RANGE_PRINTER=\"$<TARGET_FILE:warpfold_range_printer>\""
  "WF_THREAD_LOCALS=\"$<TARGET_FILE:warpfold_thread_locals>\""
  "WF_TRIPWIRE=\"$<TARGET_FILE_DIR:warpfold_driver_tripwire>\"")
target_include_directories(warpfold_tests SYSTEM PRIVATE "${WARPFOLD_DLPACK_INCLUDE_DIR}")
target_compile_options(warpfold_tests PRIVATE $<$<CONFIG:Release>:-O1>)
add_dependencies(warpfold_tests warpfold_thread_locals)
if(suites MATCHES "cli|guest|nvrtc_choice|processes")
  add_dependencies(warpfold_tests warpfold_cli warpfold_test_child warpfold_driver_tripwire
    warpfold_range_printer)
endif()

add_subdirectory(fuzz)
if("/ranks_test" MATCHES "${WARPFOLD_SUITES}")
  add_subdirectory(ranks)
endif()

# Never run: it lets the compiler's warnings and clang-tidy see the templates.
add_library(warpfold_template_check OBJECT
  templates/instantiations.cpp templates/library_instantiations.cpp)
target_link_libraries(warpfold_template_check PRIVATE warpfold_internal)

# Never built: it gives clang-tidy the flags of a file that only tests/packaging.sh compiles.
add_library(warpfold_consumer_check OBJECT EXCLUDE_FROM_ALL consumer/from_cpp.cpp)
target_link_libraries(warpfold_consumer_check PRIVATE warpfold_internal)

# One test for each file. A file whose cases all need a GPU is reported as skipped without one.
foreach(suite IN LISTS suites)
  string(REPLACE "_test.cpp" "" name "${suite}")
  add_test(NAME ${name} COMMAND warpfold_tests "--source-file=*/${suite}")
  set_tests_properties(${name} PROPERTIES
    SKIP_REGULAR_EXPRESSION "test cases: +0 "
    ENVIRONMENT "WARPFOLD_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache"
    TIMEOUT 600)
  if(name MATCHES "out_of_memory")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()
if(WARPFOLD_BUILD_EXAMPLES)
  add_test(NAME examples/demo COMMAND warpfold_demo "${PROJECT_BINARY_DIR}/test-cache")
  foreach(name IN LISTS WARPFOLD_EXAMPLES)
    add_test(NAME examples/${name} COMMAND example_${name})
    set_tests_properties(examples/${name} PROPERTIES SKIP_RETURN_CODE 77
      ENVIRONMENT "WARPFOLD_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
  endforeach()
endif()
