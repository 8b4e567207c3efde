find_package(CLI11 2.1 REQUIRED)

add_library(warpfold_npy STATIC npy.cpp npy_header.cpp)
target_link_libraries(warpfold_npy PUBLIC warpfold warpfold_internal)

add_executable(warpfold_cli cache_command.cpp compute.cpp doctor.cpp main.cpp offsets_file.cpp scalar_text.cpp)
set_target_properties(warpfold_cli PROPERTIES OUTPUT_NAME warpfold)
target_compile_definitions(warpfold_cli PRIVATE "WF_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(warpfold_cli PRIVATE warpfold_npy CLI11::CLI11)
