cmake_minimum_required(VERSION 3.22)
project(embedding LANGUAGES CXX)

find_package(warpfold 0.2 REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(embedding main.cpp)
target_link_libraries(embedding PRIVATE warpfold::warpfold CUDA::cudart_static)
