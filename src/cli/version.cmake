# What --version tells. It reaches version.c alone, through two headers in the build folder.
set(version_folder ${PROJECT_BINARY_DIR}/version)

# The first words of a report that may have many lines, such as "Open MPI v4.1.4".
string(REGEX MATCH "^[^,;\n\"\\]*" built_mpi "${MPI_C_LIBRARY_VERSION_STRING}")
string(REGEX REPLACE "[ \t]+" " " built_mpi "${built_mpi}")
if(NOT built_mpi)
  set(built_mpi "an unknown library")
endif()

set(built_gpu none)
if(BUILD_GPU_MODULE)
  string(JOIN " " architectures ${CMAKE_CUDA_ARCHITECTURES} ${blackwell_flags})
  string(REGEX REPLACE "--generate-code=[^ ]*sm_([0-9]+)" "\\1-real" architectures "${architectures}")
  set(built_gpu "CUDA ${CUDAToolkit_VERSION}, for the architectures ${architectures}")
endif()

set(built_formats text npy "HDF5 ${HDF5_VERSION}")
set(left_out "")
foreach(part netcdf=netCDF matlab=MATLAB fits=FITS segy=SEG-Y parquet=Parquet
    "archive=npz, zstd, xz, bzip2")
  string(REPLACE "=" ";" part "${part}")
  list(POP_FRONT part module)
  if(TARGET distcompute_${module})
    list(APPEND built_formats "${part}")
  else()
    list(APPEND left_out "${part}")
  endif()
endforeach()
if(NOT TARGET distcompute_amg)
  list(APPEND left_out hypre)
endif()
list(JOIN built_formats ", " built_formats)
list(JOIN left_out ", " left_out)

file(CONFIGURE OUTPUT ${version_folder}/built_with.h CONTENT [[
#define DC_BUILT_MPI "${built_mpi}, of the standard ${MPI_C_VERSION}"
#define DC_BUILT_GPU "${built_gpu}"
#define DC_BUILT_FORMATS "${built_formats}"
#define DC_LEFT_OUT "${left_out}"
]])

# Each build looks at the commit. So does this step, since a linter may come before any build.
set(note_commit ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -Dheader=${version_folder}/commit.h
  -P ${PROJECT_SOURCE_DIR}/packaging/commit.cmake)
execute_process(COMMAND ${note_commit})
add_custom_target(commit COMMAND ${note_commit} BYPRODUCTS ${version_folder}/commit.h VERBATIM)
add_dependencies(distcompute commit)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/version.c TARGET_DIRECTORY distcompute
  PROPERTIES INCLUDE_DIRECTORIES ${version_folder})
