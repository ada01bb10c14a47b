# Names no target, so CMake has to find the GPU.
cmake_minimum_required(VERSION 3.21)
project(saxpy LANGUAGES HIP)
message(STATUS "Targets: ${CMAKE_HIP_ARCHITECTURES}")
add_executable(saxpy ../../../examples/hip/saxpy.hip)
