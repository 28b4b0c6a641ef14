# What `cmake --install` and a wheel hold. No installed file names the prefix, so it may be moved.
include(CMakePackageConfigHelpers)

add_executable(write_manual manual.c)
set_target_properties(write_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(write_manual PRIVATE engine)
add_custom_command(OUTPUT distcompute.1 distcompute.bash
  COMMAND write_manual distcompute.1 distcompute.bash DEPENDS write_manual)
add_custom_target(manual ALL DEPENDS distcompute.1 distcompute.bash)

install(TARGETS distcompute)
install(TARGETS library EXPORT targets
  LIBRARY NAMELINK_SKIP INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
get_property(format_modules GLOBAL PROPERTY format_modules)
install(TARGETS distcompute_blas ${format_modules} DESTINATION ${module_folder})
if(pyarrow_libraries)
  set_target_properties(distcompute_parquet PROPERTIES
    INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH OFF)
  install(FILES ${pyarrow_libraries} DESTINATION ${module_folder})
  file(GLOB_RECURSE arrow_notices ${pyarrow}-*.dist-info/LICENSE* ${pyarrow}-*.dist-info/NOTICE*)
  install(FILES ${arrow_notices} DESTINATION ${module_folder}/arrow-licenses)
endif()
if(BUILD_GPU_MODULE)
  install(TARGETS distcompute_gpu DESTINATION ${module_folder})
endif()

if(SKBUILD)
  install(PROGRAMS launch.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME distcompute)
  set(data_folder ${SKBUILD_DATA_DIR}/share)
  set(man_folder ${data_folder}/man)
else()
  set(data_folder ${CMAKE_INSTALL_DATADIR})
  set(man_folder ${CMAKE_INSTALL_MANDIR})
endif()
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/distcompute.1 DESTINATION ${man_folder}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/distcompute.bash
  DESTINATION ${data_folder}/bash-completion/completions RENAME distcompute)

# The installed job scripts run the program that is on PATH, so that a copy of them works anywhere.
set(jobs ${PROJECT_SOURCE_DIR}/jobs)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${jobs}/site.sh)
file(READ ${jobs}/site.sh site)
string(REPLACE "=$DISTCOMPUTE_JOBS/../distcompute" "=distcompute" site "${site}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/site.sh "${site}")
install(DIRECTORY ${jobs} DESTINATION ${data_folder}/distcompute USE_SOURCE_PERMISSIONS
  PATTERN site.sh EXCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/site.sh DESTINATION ${data_folder}/distcompute/jobs)
if(SKBUILD)
  return()
endif()

install(TARGETS library LIBRARY NAMELINK_ONLY)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/distcompute)
install(EXPORT targets NAMESPACE distcompute:: FILE distcomputeTargets.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(distcomputeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES distcomputeConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/distcomputeConfigVersion.cmake
  DESTINATION ${package_folder})

foreach(folder LIBDIR INCLUDEDIR)
  file(RELATIVE_PATH pc_to_${folder}
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_${folder}})
endforeach()
configure_file(distcompute.pc.in distcompute.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/distcompute.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
