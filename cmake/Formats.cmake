# The libraries of file formats. Each is optional, and gets a module that is loaded when a file calls
# for it: see src/io/modules.h.
find_plain_library(Netcdf netcdf.h netcdf)
find_plain_library(Matio matio.h matio)
find_plain_library(Cfitsio fitsio.h cfitsio PATH_SUFFIXES cfitsio)
find_plain_library(Segyio segyio/segy.h segyio)
find_plain_library(Archive archive.h archive)

# No format's, but as optional: the algebraic multigrid of poisson, the server of watch, and the
# Fourier transforms of a periodic mesh.
find_plain_library(Microhttpd microhttpd.h microhttpd)
find_plain_library(Hypre HYPRE.h HYPRE PATH_SUFFIXES hypre)
find_plain_library(Kissfft kissfft.hh "" PATH_SUFFIXES kissfft)

# Apache Arrow: the system's, or else the one in pyarrow, whose two libraries are then installed
# with ours. pip may replace that at any time, so it is not cached.
find_plain_library(Arrow arrow/io/file.h arrow)
find_plain_library(Parquet parquet/file_reader.h parquet)
if(TARGET Arrow AND TARGET Parquet)
  target_link_libraries(Parquet INTERFACE Arrow)
elseif(NOT TARGET Parquet)
  foreach(python ${Python_EXECUTABLE} python3 ${PROJECT_SOURCE_DIR}/build/venv/bin/python3)
    execute_process(COMMAND ${python} -c
      "import importlib.util as u; print(*u.find_spec('pyarrow').submodule_search_locations)"
      OUTPUT_VARIABLE pyarrow OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    file(GLOB pyarrow_libraries ${pyarrow}/libparquet.so.* ${pyarrow}/libarrow.so.*)
    if(pyarrow AND pyarrow_libraries)
      add_library(Parquet INTERFACE IMPORTED GLOBAL)
      target_include_directories(Parquet INTERFACE ${pyarrow}/include)
      target_link_libraries(Parquet INTERFACE ${pyarrow_libraries})
      break()
    endif()
  endforeach()
endif()

# A module takes from the engine's archive only the few objects that it calls.
function(add_format_module name sources library)
  set(module distcompute_${name})
  if(NOT TARGET ${library})
    message(STATUS "No ${name} module: its library was not found")
    file(REMOVE ${PROJECT_BINARY_DIR}/lib${module}.so)
    return()
  endif()
  add_library(${module} MODULE ${sources})
  add_dependencies(${module} engine)
  target_link_libraries(${module} PRIVATE project_flags $<TARGET_FILE:engine> ${library} ${ARGN} m)
  target_link_options(${module} PRIVATE LINKER:--exclude-libs,ALL)
  if(NOT DISTCOMPUTE_SANITIZE)
    target_link_options(${module} PRIVATE LINKER:--no-undefined)
  endif()
  add_dependencies(distcompute ${module})
  add_dependencies(library ${module})
  set_property(GLOBAL APPEND PROPERTY format_modules ${module})
endfunction()
