if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 90)
endif()
enable_language(CUDA)

add_library(warpfold_bench_kernels STATIC cub_peers.cu cub_task_peers.cu device_data.cu
  key_peers.cu loop_peers.cu)
# CMake before 3.25.2 cannot ask nvcc for C++20.
set_target_properties(warpfold_bench_kernels PROPERTIES CUDA_STANDARD 17)
target_include_directories(warpfold_bench_kernels PRIVATE .. ../engine/include)

set(WARPFOLD_BENCH_CCCL "" CACHE PATH "CCCL's headers, to take the place of the toolkit's")
target_include_directories(warpfold_bench_kernels BEFORE PRIVATE ${WARPFOLD_BENCH_CCCL})
# The peers also build with older releases, which lack the replacements.
target_compile_definitions(warpfold_bench_kernels PRIVATE CCCL_IGNORE_DEPRECATED_API)

add_executable(warpfold_bench
  compile_time.cpp job_memory.cpp keys.cpp loops.cpp main.cpp measure.cpp timing.cpp
  workloads.cpp)
target_link_libraries(warpfold_bench PRIVATE warpfold_core warpfold_bench_kernels)
target_compile_definitions(warpfold_bench PRIVATE
  "WF_CUDA_INCLUDE_DIR=\"${WARPFOLD_CUDA_INCLUDE_DIR}\"")

add_executable(warpfold_soak soak.cpp soak_jobs.cpp workloads.cpp)
target_link_libraries(warpfold_soak PRIVATE warpfold_core warpfold_bench_kernels)

add_executable(warpfold_cache_bench cache_scaling.cpp)
target_link_libraries(warpfold_cache_bench PRIVATE warpfold_core)
target_compile_definitions(warpfold_cache_bench PRIVATE
  "WF_COMMAND=\"$<TARGET_FILE:warpfold_cli>\"")
add_dependencies(warpfold_cache_bench warpfold_cli)

add_executable(warpfold_host_bench host_time.cpp)
target_link_libraries(warpfold_host_bench PRIVATE warpfold_core)
add_library(warpfold_idle_driver MODULE ../tests/child/stand_in_driver.cpp)
target_link_libraries(warpfold_idle_driver PRIVATE warpfold_internal)
set_target_properties(warpfold_idle_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/idle-driver")
add_dependencies(warpfold_host_bench warpfold_idle_driver)
