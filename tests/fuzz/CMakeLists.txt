# With the preset `fuzz` these are libFuzzer programs. In any other build they are only compiled, so
# that they keep up with the code and are linted.
foreach(parser bundle entry manifest npy)
  if(WARPFOLD_FUZZ)
    add_executable(fuzz_${parser} ${parser}_fuzz.cpp)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${parser} OBJECT ${parser}_fuzz.cpp)
    add_dependencies(warpfold_tests fuzz_${parser})
  endif()
  target_link_libraries(fuzz_${parser} PRIVATE warpfold_cli_parts)
endforeach()
