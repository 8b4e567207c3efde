# What the tests call directly too.
add_library(warpfold_cli_parts STATIC cache/coverage.cpp npy.cpp npy_header.cpp output_file.cpp)
target_link_libraries(warpfold_cli_parts PUBLIC warpfold_core)
warpfold_compile_by_folder(warpfold_cli_parts)

add_executable(warpfold_cli
  cache/catalogue.cpp cache/flags.cpp cache/progress.cpp cache/report.cpp cache/transfer.cpp
  cache/upkeep.cpp cache/warm.cpp
  compute.cpp doctor.cpp main.cpp offsets_file.cpp output.cpp scalar_text.cpp)
set_target_properties(warpfold_cli PROPERTIES OUTPUT_NAME warpfold)
target_link_libraries(warpfold_cli PRIVATE warpfold_cli_parts)
warpfold_compile_by_folder(warpfold_cli)
