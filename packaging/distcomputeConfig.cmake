# distcompute::distcompute is the library. The Fortran module is a source file, since a compiled
# one suits only one compiler: add ${distcompute_FORTRAN_SOURCE} to one target's sources.
include(${CMAKE_CURRENT_LIST_DIR}/distcomputeTargets.cmake)
get_target_property(distcompute_INCLUDE_DIR distcompute::distcompute INTERFACE_INCLUDE_DIRECTORIES)
set(distcompute_FORTRAN_SOURCE ${distcompute_INCLUDE_DIR}/distcompute.f90)
