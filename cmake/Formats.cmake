# The libraries of file formats. Each is optional, and gets a module that is loaded when a file calls
# for it: see src/io/modules.h.
find_plain_library(Netcdf netcdf.h netcdf)
find_plain_library(Matio matio.h matio)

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
