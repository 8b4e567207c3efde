# Sharded calls over each transport that this machine has. One that it lacks is reported as skipped.
find_package(MPI COMPONENTS CXX QUIET)
file(GLOB wheel "${PROJECT_SOURCE_DIR}/.deps/venv/lib/*/site-packages/nvidia/nccl")
find_path(WARPFOLD_NCCL_INCLUDE_DIR nccl.h PATHS ${wheel} PATH_SUFFIXES include)
find_library(WARPFOLD_NCCL_LIBRARY NAMES nccl libnccl.so.2 PATHS ${wheel} PATH_SUFFIXES lib)

if(MPI_FOUND)
  add_executable(warpfold_mpi_ranks mpi_ranks.cpp)
  target_compile_definitions(warpfold_mpi_ranks PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(warpfold_mpi_ranks PRIVATE warpfold_assorted_calls MPI::MPI_CXX)
  add_dependencies(warpfold_tests warpfold_mpi_ranks)
  add_test(NAME ranks/mpi COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
    $<TARGET_FILE:warpfold_mpi_ranks>)
else()
  add_test(NAME ranks/mpi COMMAND sh -c "echo no MPI; exit 77")
endif()

if(WARPFOLD_NCCL_INCLUDE_DIR AND WARPFOLD_NCCL_LIBRARY)
  add_executable(warpfold_nccl_rank nccl_rank.cpp)
  target_include_directories(warpfold_nccl_rank SYSTEM PRIVATE "${WARPFOLD_NCCL_INCLUDE_DIR}")
  target_include_directories(warpfold_nccl_rank PRIVATE "${PROJECT_BINARY_DIR}")
  target_link_libraries(warpfold_nccl_rank PRIVATE
    warpfold_assorted_calls "${WARPFOLD_NCCL_LIBRARY}")
  add_dependencies(warpfold_tests warpfold_nccl_rank)
  add_test(NAME ranks/nccl COMMAND warpfold_nccl_rank)
else()
  add_test(NAME ranks/nccl COMMAND sh -c "echo no NCCL; exit 77")
endif()

# Open MPI would refuse root, and more ranks than cores.
set(environment "WARPFOLD_CACHE_DIR=${WARPFOLD_TEST_CACHE}"
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
set_tests_properties(ranks/mpi ranks/nccl PROPERTIES
  SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${environment}")
