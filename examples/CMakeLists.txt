add_executable(warpfold_demo demo.cpp)
target_link_libraries(warpfold_demo PRIVATE warpfold::warpfold)
