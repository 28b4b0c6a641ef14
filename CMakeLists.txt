cmake_minimum_required(VERSION 3.20)
project(distcompute VERSION 0.1.0 LANGUAGES C CXX)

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

include(GNUInstallDirs)
set(module_folder ${CMAKE_INSTALL_LIBDIR}/distcompute)
# Installed files keep finding the libraries of a cluster's modules.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# For --version. It runs a small program, which a cross-compiler's host cannot.
if(NOT CMAKE_CROSSCOMPILING)
  set(MPI_DETERMINE_LIBRARY_VERSION ON)
endif()

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Formats.cmake)
add_subdirectory(src)
include(src/cli/version.cmake)
add_subdirectory(packaging)
if(BUILD_GPU_MODULE AND NOT SKBUILD)
  add_subdirectory(bench)
endif()

if(DISTCOMPUTE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
