cmake_minimum_required(VERSION 3.20)
project(distcompute VERSION 0.1.0 LANGUAGES C)

option(DISTCOMPUTE_GPU "Build the GPU module, if nvcc is found" ON)
option(DISTCOMPUTE_TESTS "Build the tests, if cmocka is found" ON)
option(DISTCOMPUTE_WERROR "Treat warnings as errors" OFF)
option(DISTCOMPUTE_SANITIZE "Build the C code with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
add_subdirectory(src)

if(DISTCOMPUTE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
