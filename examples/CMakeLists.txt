add_executable(warpfold_demo demo.cpp)
target_link_libraries(warpfold_demo PRIVATE warpfold::warpfold)
add_custom_target(warpfold_examples DEPENDS warpfold_demo)

set(names conjugate_gradients connected_components gated_recurrence ragged_medians ragged_rows
  select_outliers strided_statistics)
set(WARPFOLD_EXAMPLES ${names} PARENT_SCOPE)
foreach(name IN LISTS names)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE warpfold::warpfold)
  add_dependencies(warpfold_examples example_${name})
endforeach()

# The guide's program is a project of its own. Here it is built against this tree, where there is a
# CUDA runtime.
find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cudart_static)
  add_executable(example_embedding embedding/main.cpp)
  target_link_libraries(example_embedding PRIVATE warpfold::warpfold CUDA::cudart_static)
  add_dependencies(warpfold_examples example_embedding)
  set(WARPFOLD_EXAMPLES ${names} embedding PARENT_SCOPE)
endif()
