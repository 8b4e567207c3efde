file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_test.cpp)
set(WARPFOLD_SUITES "." CACHE STRING "Build only the test files whose paths match this")
list(FILTER suites INCLUDE REGEX "${WARPFOLD_SUITES}")
set(WARPFOLD_TEST_CACHE "${PROJECT_BINARY_DIR}/test-cache" CACHE PATH "The tests' kernel cache")

# Tests spend their time in the library and in kernels, so most are not worth optimising.
add_compile_options($<$<CONFIG:Release>:-O0>)

add_library(warpfold_assorted_calls STATIC support/assorted_calls.cpp support/shard_checks.cpp)
target_link_libraries(warpfold_assorted_calls PUBLIC warpfold_core)
warpfold_compile_by_folder(warpfold_assorted_calls)

# The process that tests start, stop and kill. The library's file calls pass through faults.cpp.
add_executable(warpfold_test_child
  child/cache_roles.cpp child/driver_roles.cpp child/faults.cpp child/guest_roles.cpp child/main.cpp)
target_link_libraries(warpfold_test_child PRIVATE warpfold_assorted_calls)
target_link_options(warpfold_test_child PRIVATE
  "LINKER:--wrap=open,--wrap=pread,--wrap=write,--wrap=close,--wrap=rename,--wrap=flock")
warpfold_compile_by_folder(warpfold_test_child)

# Each of these takes the driver's place.
add_library(warpfold_driver_tripwire MODULE child/driver_tripwire.cpp)
add_library(warpfold_stand_in_driver MODULE child/stand_in_driver.cpp)
foreach(driver warpfold_driver_tripwire warpfold_stand_in_driver)
  target_link_libraries(${driver} PRIVATE warpfold_internal)
  set_target_properties(${driver} PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${driver}")
endforeach()

add_library(warpfold_range_printer MODULE child/range_printer.cpp)
target_include_directories(warpfold_range_printer SYSTEM PRIVATE "${WARPFOLD_NVTX_INCLUDE_DIR}")

add_library(warpfold_thread_locals MODULE child/thread_locals.cpp)

# The serial reference is the exception.
add_library(warpfold_test_support STATIC
  support/arrays.cpp support/cases.cpp support/child.cpp support/gpu.cpp support/harness.cpp
  support/model.cpp support/programs.cpp support/random_scenario.cpp support/reference.cpp
  support/scenario.cpp support/small_tiles.cpp support/values.cpp)
target_link_libraries(warpfold_test_support PUBLIC warpfold_assorted_calls warpfold_cli_parts)
target_compile_definitions(warpfold_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(warpfold_test_support PRIVATE $<$<CONFIG:Release>:-O1>)
warpfold_compile_by_folder(warpfold_test_support)

add_executable(warpfold_tests ${suites} support/main.cpp)
target_link_libraries(warpfold_tests PRIVATE warpfold_test_support)
warpfold_compile_by_folder(warpfold_tests)
# It checks some 50 billion items.
set_source_files_properties(engine/large_gpu_test.cpp PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(warpfold_tests PRIVATE
  "WF_SOURCE_ROOT=\"${PROJECT_SOURCE_DIR}\""
  "WF_COMMAND=\"$<TARGET_FILE:warpfold_cli>\""
  "WF_CHILD=\"$<TARGET_FILE:warpfold_test_child>\""
  "WF_RANGE_PRINTER=\"$<TARGET_FILE:warpfold_range_printer>\""
  "WF_THREAD_LOCALS=\"$<TARGET_FILE:warpfold_thread_locals>\""
  "WF_STAND_IN=\"$<TARGET_FILE_DIR:warpfold_stand_in_driver>\""
  "WF_TRIPWIRE=\"$<TARGET_FILE_DIR:warpfold_driver_tripwire>\"")
add_dependencies(warpfold_tests warpfold_thread_locals)
if(suites MATCHES "cli|guest|machines|nvrtc_choice|processes")
  add_dependencies(warpfold_tests warpfold_cli warpfold_test_child warpfold_driver_tripwire
    warpfold_range_printer warpfold_stand_in_driver)
endif()

include(docs/snippets.cmake)
add_subdirectory(fuzz)
if("/ranks_test" MATCHES "${WARPFOLD_SUITES}")
  add_subdirectory(ranks)
endif()
if(suites MATCHES "c_api")
  add_subdirectory(fixtures/c_api_0.1)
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
    ENVIRONMENT "WARPFOLD_CACHE_DIR=${WARPFOLD_TEST_CACHE}"
    TIMEOUT 600)
  if(name MATCHES "out_of_memory")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()
if(suites MATCHES "user_text" AND suites MATCHES "vjp_text")
  add_test(NAME emulator_with_clang COMMAND warpfold_tests
    "--test-case=CUDA's functions and the standard names*,the longest small array*")
  set_tests_properties(emulator_with_clang PROPERTIES
    SKIP_REGULAR_EXPRESSION "needs a C..20 compiler"
    ENVIRONMENT "WARPFOLD_CACHE_DIR=${WARPFOLD_TEST_CACHE};WARPFOLD_DEVICE=emulator;WARPFOLD_CXX=clang++")
endif()
if(WARPFOLD_BUILD_EXAMPLES)
  add_test(NAME examples/demo COMMAND warpfold_demo "${WARPFOLD_TEST_CACHE}")
  foreach(name IN LISTS WARPFOLD_EXAMPLES)
    add_test(NAME examples/${name} COMMAND example_${name})
    set_tests_properties(examples/${name} PROPERTIES SKIP_RETURN_CODE 77
      ENVIRONMENT "WARPFOLD_CACHE_DIR=${WARPFOLD_TEST_CACHE}")
  endforeach()
endif()
