# Writes each block of C++ in the README and docs/ to snippets/PAGE-NUMBER.inc, for tests to include.
# A block that no test names is an error. tests/python/test_docs.py covers the other languages, and
# the guide that quotes a whole program.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/*.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
list(FILTER pages EXCLUDE REGEX "/embedding.md$")
set(users docs/snippets_test.cpp ranks/nccl_rank.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
set(tests "")
foreach(user IN LISTS users)
  file(READ "${CMAKE_CURRENT_SOURCE_DIR}/${user}" text)
  string(APPEND tests "${text}")
endforeach()

foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  file(READ "${page}" rest)
  set(number 0)
  while(rest MATCHES "\n```cpp\n(.*)$")
    set(rest "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "```" end)
    string(SUBSTRING "${rest}" 0 ${end} snippet)
    math(EXPR number "${number} + 1")
    if(NOT tests MATCHES "\"snippets/${name}-${number}.inc\"")
      message(FATAL_ERROR "no test includes snippets/${name}-${number}.inc, from ${page}")
    endif()
    # The device is the one under test.
    string(REPLACE "wf::Engine engine;" "wf::Engine engine({.device = device()});" snippet "${snippet}")
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/snippets/${name}-${number}.inc" CONTENT "@snippet@" @ONLY)
  endwhile()
endforeach()

target_include_directories(warpfold_tests PRIVATE "${PROJECT_BINARY_DIR}")
target_compile_definitions(warpfold_tests PRIVATE "WF_BINARY_ROOT=\"${PROJECT_BINARY_DIR}\"")
