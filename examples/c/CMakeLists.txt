cmake_minimum_required(VERSION 3.20)
project(ring C)

find_package(MPI REQUIRED COMPONENTS C)
find_package(distcompute 0.1 REQUIRED)
add_executable(ring ring.c)
target_link_libraries(ring PRIVATE distcompute::distcompute MPI::MPI_C m)
