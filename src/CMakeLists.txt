# Sources are found by their folder, so a new file needs no line here.
file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(base_objects OBJECT ${base_sources})
target_link_libraries(base_objects PUBLIC project_flags OpenMP::OpenMP_C Threads::Threads XxHash m)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.cpp)
list(FILTER engine_sources EXCLUDE REGEX "^(api|base|cli|gpu|host)/|_module\\.c(pp)?$")
add_library(engine STATIC ${engine_sources})
target_link_libraries(engine PUBLIC base_objects MPI::MPI_C HDF5::HDF5 PNG::PNG ZLIB::ZLIB
  Random123 Jansson Nlopt FastFloat Hwloc ${CMAKE_DL_LIBS} rt)
file(RELATIVE_PATH program_to_modules
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/distcompute)
target_compile_definitions(engine PRIVATE DC_PROGRAM_TO_MODULES="${program_to_modules}"
  DC_MPI_HAS_CUDA_QUERY=$<BOOL:${MPI_HAS_CUDA_QUERY}>)

# A formula that is compiled at run time begins with this header's text.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/formula/operations.h)
file(READ kernels/formula/operations.h operations HEX)
string(REGEX REPLACE "(..)" "0x\\1," operations ${operations})
file(CONFIGURE OUTPUT formula_operations.inc CONTENT "${operations}\n")
set_source_files_properties(formula/source.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

# The live view's page. Its scripts are joined in this order, and only text with their hash may run.
set(view_js camera.js shaders.js scene.js panels.js view.js)
set(view_css view.css)
set(view_html view.html)
foreach(part view_html view_css view_js)
  set(joined "")
  foreach(name IN LISTS ${part})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS view/page/${name})
    file(READ view/page/${name} text)
    string(APPEND joined "${text}")
  endforeach()
  string(HEX "${joined}" text)
  string(REGEX REPLACE "(..)" "0x\\1," text ${text})
  string(APPEND view_page "static const unsigned char ${part}[] = {${text}0};\n")
endforeach()
string(SHA256 hash "${joined}")
string(REGEX REPLACE "(..)" "0x\\1," hash ${hash})
file(CONFIGURE OUTPUT view_page.inc
  CONTENT "${view_page}static const unsigned char view_js_sha256[] = {${hash}};\n")
set_source_files_properties(view/page.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

# Kernels register themselves, so nothing names their objects, and an archive would drop them.
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS host/*.c)
list(FILTER host_sources EXCLUDE REGEX "_(simd|simd_double|module)\\.c$")
add_library(host_objects OBJECT ${host_sources})
target_link_libraries(host_objects PRIVATE project_flags OpenMP::OpenMP_C Random123)
target_sources(engine INTERFACE $<TARGET_OBJECTS:host_objects>)

# The CPU's inner loops, once for each instruction set and precision: see host/variants.h.
set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -DDC_SIMD_AVX2 -mavx2 -mfma)
set(avx512_flags -DDC_SIMD_AVX512 -mavx512f -mavx512dq -mfma -mprefer-vector-width=512)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS host/*_simd*.c)
foreach(source IN LISTS simd_sources)
  string(REGEX REPLACE ".*/(.*)_simd.*" "\\1" kernels ${source})
  foreach(isa IN LISTS instruction_sets)
    foreach(precision single double)
      set(target ${kernels}_${isa}_${precision})
      if(source MATCHES "_double.c$" AND precision STREQUAL single)
        continue()
      endif()
      add_library(${target} OBJECT ${source})
      target_link_libraries(${target} PRIVATE project_flags OpenMP::OpenMP_C)
      target_compile_options(${target} PRIVATE ${${isa}_flags} -fno-trapping-math)
      target_compile_definitions(${target} PRIVATE
        DC_SIMD_TABLE=dc_${target} DC_SIMD_DOUBLE=$<STREQUAL:${precision},double>)
      target_sources(engine PRIVATE $<TARGET_OBJECTS:${target}>)
    endforeach()
  endforeach()
endforeach()

add_library(distcompute_blas MODULE host/blas_module.c)
target_link_libraries(distcompute_blas PRIVATE project_flags Lapacke LAPACK::LAPACK BLAS::BLAS Cblas)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(distcompute ${cli_sources})
target_link_libraries(distcompute PRIVATE engine)
add_dependencies(distcompute distcompute_blas)

file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
add_library(library SHARED ${api_sources})
set_target_properties(library PROPERTIES OUTPUT_NAME distcompute EXPORT_NAME distcompute
  SOVERSION 0 LINK_DEPENDS ${exports})
target_include_directories(library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(library PRIVATE engine)
# It is never unloaded, since OpenMP's threads and the modules outlive a context.
target_link_options(library PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
add_dependencies(library distcompute_blas)

add_format_module(netcdf "io/arrays/netcdf_module.c;io/arrays/netcdf_size_module.c" Netcdf)
add_format_module(matlab io/arrays/matlab_module.c Matio ZLIB::ZLIB)
add_format_module(fits "io/arrays/fits_module.c;io/arrays/fits_table_module.c" Cfitsio)
add_format_module(segy io/arrays/segy_module.c Segyio)
add_format_module(archive io/archive_module.c Archive)
add_format_module(http view/http_module.c Microhttpd)
add_format_module(amg grids/poisson/amg_module.c Hypre MPI::MPI_C)
add_format_module(fft host/mesh/fft_module.cpp Kissfft)
set_source_files_properties(host/mesh/fft_module.cpp PROPERTIES
  COMPILE_OPTIONS "-fexceptions;-frtti")
add_format_module(parquet io/arrays/parquet_module.cpp Parquet)
if(TARGET distcompute_parquet)
  set_target_properties(distcompute_parquet PROPERTIES CXX_STANDARD 20)
  set_source_files_properties(io/arrays/parquet_module.cpp PROPERTIES
    COMPILE_OPTIONS "-fexceptions;-frtti")
endif()

if(BUILD_GPU_MODULE)
  set(oldest 999)
  foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
    string(REGEX MATCH "^[0-9]*" number "0${architecture}")
    if(number LESS oldest)
      math(EXPR oldest "${number}")
    endif()
  endforeach()

  file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS gpu/*.c gpu/*.cu kernels/*.cu)
  add_library(distcompute_gpu MODULE ${gpu_sources} device/kernel.c $<TARGET_OBJECTS:base_objects>)
  set_target_properties(distcompute_gpu PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static
    C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
    BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR} INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
  target_link_libraries(distcompute_gpu PRIVATE project_flags OpenMP::OpenMP_C CUDA::cudart_static
    Random123 ${CMAKE_DL_LIBS})
  target_compile_definitions(distcompute_gpu PRIVATE DC_OLDEST_ARCHITECTURE=${oldest})
  target_compile_options(distcompute_gpu PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-lineinfo;--threads=2>"
    "$<$<COMPILE_LANGUAGE:CUDA>:${blackwell_flags}>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${DISTCOMPUTE_WERROR}>>:--Werror=all-warnings>")

  # The headers of the kernels that are compiled at run time. The prelude stands in for those that
  # NVRTC lacks.
  file(GLOB card_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    base/bits.h base/inline.h base/sizes.h kernels/formula/* kernels/fit/*h kernels/map/*h kernels/md/*h
    kernels/pairs/*h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${card_headers})
  set(stand_ins math.h stdbool.h stdint.h string.h device/kernel.h)
  foreach(name IN LISTS card_headers stand_ins)
    if(name IN_LIST stand_ins)
      file(READ kernels/formula/prelude.cuh text HEX)
    else()
      file(READ ${name} text HEX)
    endif()
    string(REGEX REPLACE "(..)" "0x\\1," text ${text})
    string(APPEND header_table "{\"${name}\", (const char *)(const unsigned char[]){${text}0}},\n")
  endforeach()
  file(CONFIGURE OUTPUT card_headers.inc CONTENT "${header_table}")
  set_source_files_properties(gpu/compiler.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}
    COMPILE_DEFINITIONS DC_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR})
  set_source_files_properties(kernels/particles/gravity_pairs.cu kernels/particles/tree_walk.cu
    PROPERTIES COMPILE_OPTIONS --ftz=true)
  add_dependencies(distcompute distcompute_gpu)
  add_dependencies(library distcompute_gpu)
endif()
