# Everything comes from the system or from a cluster's modules; nothing is downloaded.
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(PNG 1.6 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BLAS REQUIRED)
find_package(LAPACK REQUIRED)

# An extension of Open MPI and MPICH, which tells at run time whether MPI takes a card's memory.
include(CheckFunctionExists)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
check_function_exists(MPIX_Query_cuda_support MPI_HAS_CUDA_QUERY)
unset(CMAKE_REQUIRED_LIBRARIES)

# For libraries that CMake has no module for. Without `library`, it is headers only.
function(find_plain_library target header library)
  find_path(${target}_INCLUDE_DIR ${header} HINTS ENV CPATH ENV C_INCLUDE_PATH ${ARGN})
  if(library)
    find_library(${target}_LIBRARY ${library} HINTS ENV LIBRARY_PATH ${ARGN})
  endif()
  if(${target}_INCLUDE_DIR AND (${target}_LIBRARY OR NOT library))
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
    target_link_libraries(${target} INTERFACE ${${target}_LIBRARY})
  endif()
endfunction()

find_plain_library(Jansson jansson.h jansson REQUIRED)
find_plain_library(Cblas cblas.h "" PATH_SUFFIXES openblas blis REQUIRED)
find_plain_library(Lapacke lapacke.h lapacke REQUIRED)
find_plain_library(Nlopt nlopt.h nlopt REQUIRED)
find_plain_library(XxHash xxhash.h "" REQUIRED)
find_plain_library(Random123 Random123/philox.h "" REQUIRED)
find_plain_library(FastFloat fast_float/fast_float.h "" REQUIRED)
find_plain_library(Hwloc hwloc.h hwloc REQUIRED)

# The text in pictures. The font is built into the program.
find_path(Stb_INCLUDE_DIR stb_truetype.h HINTS ENV CPATH ENV C_INCLUDE_PATH PATH_SUFFIXES stb)
find_file(Font_FILE DejaVuSans.ttf PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH /usr /usr/local
  PATH_SUFFIXES share/fonts/truetype/dejavu share/fonts/dejavu-sans-fonts share/fonts/dejavu
    share/fonts/truetype share/fonts/TTF fonts
  DOC "The TrueType font of the text in pictures")
if(Stb_INCLUDE_DIR AND Font_FILE)
  cmake_language(DEFER CALL set_source_files_properties ${PROJECT_SOURCE_DIR}/src/io/picture/text.c
    TARGET_DIRECTORY engine PROPERTIES COMPILE_DEFINITIONS DC_FONT_FILE="${Font_FILE}"
    COMPILE_OPTIONS -isystem${Stb_INCLUDE_DIR} OBJECT_DEPENDS ${Font_FILE})
else()
  message(STATUS "No text in pictures: stb_truetype.h or DejaVuSans.ttf was not found")
endif()

if(DISTCOMPUTE_GPU)
  include(CheckLanguage)
  if(NOT CMAKE_CUDA_COMPILER)
    # Look again each time: a module may have been loaded since.
    unset(CMAKE_CUDA_COMPILER CACHE)
  endif()
  check_language(CUDA)
endif()
if(DISTCOMPUTE_GPU AND CMAKE_CUDA_COMPILER)
  # Machine code for Turing to Hopper, and PTX that the driver compiles for any newer card.
  set(usual_architectures 75-real 80-real 90)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES ${usual_architectures} CACHE STRING "GPU architectures")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  # Blackwell's machine code is assembled from Hopper's PTX, so no kernel is compiled again. It is
  # not in the cached list, and thus follows the nvcc at hand.
  if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "${usual_architectures}")
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known_code)
    string(REGEX MATCHALL "sm_1[02]0" blackwell_flags "${known_code}")
    list(REMOVE_DUPLICATES blackwell_flags)
    list(TRANSFORM blackwell_flags PREPEND "--generate-code=arch=compute_90,code=")
  endif()
  set(BUILD_GPU_MODULE ON)
else()
  message(STATUS "No GPU module: nvcc is not on PATH, or DISTCOMPUTE_GPU is off")
endif()
