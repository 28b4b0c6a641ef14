cmake_minimum_required(VERSION 3.20)
project(ring Fortran)

find_package(MPI REQUIRED COMPONENTS Fortran)
find_package(distcompute 0.1 REQUIRED)
add_executable(ring ring.f90 ${distcompute_FORTRAN_SOURCE})
target_link_libraries(ring PRIVATE distcompute::distcompute MPI::MPI_Fortran)
