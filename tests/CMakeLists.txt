# The lazy back end poses as a GPU module, on top of the CPU's kernels.
add_library(lazy_backend MODULE support/lazy/backend.c support/lazy/graphs.c support/lazy/ipc.c
  support/lazy/kernels.c support/lazy/queue.c)
target_link_libraries(lazy_backend PRIVATE engine)
target_link_options(lazy_backend PRIVATE LINKER:--as-needed)

add_library(lazy_caller MODULE support/lazy/caller.c)
target_link_libraries(lazy_caller PRIVATE project_flags ${CMAKE_DL_LIBS})

add_executable(api_caller support/programs/api_caller.c)
target_link_libraries(api_caller PRIVATE library project_flags MPI::MPI_C OpenMP::OpenMP_C m)

add_executable(long_range_caller support/programs/long_range_caller.c)
target_link_libraries(long_range_caller PRIVATE engine)

# Each fault is a module to preload. Only those that call MPI load it.
file(GLOB faults CONFIGURE_DEPENDS support/faults/*.c)
list(FILTER faults EXCLUDE REGEX "/leak_check\\.c$")
foreach(source IN LISTS faults)
  get_filename_component(fault ${source} NAME_WE)
  add_library(${fault} MODULE ${source})
  target_compile_definitions(${fault} PRIVATE _GNU_SOURCE)
  target_link_libraries(${fault} PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${fault} PRIVATE LINKER:--as-needed)
endforeach()

if(DISTCOMPUTE_SANITIZE)
  target_sources(distcompute PRIVATE support/faults/leak_check.c)
  target_sources(api_caller PRIVATE support/faults/leak_check.c)
  target_sources(long_range_caller PRIVATE support/faults/leak_check.c)
endif()

# Linked only with Clang, and with -fsanitize=fuzzer-no-link among the flags.
foreach(parser readers formula)
  if(CMAKE_C_FLAGS MATCHES "fuzzer")
    add_executable(fuzz_${parser} support/fuzz/${parser}.c)
    target_link_libraries(fuzz_${parser} PRIVATE engine -fsanitize=fuzzer)
  else()
    add_library(fuzz_${parser} OBJECT support/fuzz/${parser}.c)
    target_link_libraries(fuzz_${parser} PRIVATE project_flags)
  endif()
endforeach()

find_plain_library(Cmocka cmocka.h cmocka)
if(TARGET Cmocka)
  file(GLOB unit_tests CONFIGURE_DEPENDS */test_*.c)
  foreach(source IN LISTS unit_tests)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${name} PRIVATE engine Cmocka)
    target_include_directories(${name} PRIVATE .)
  endforeach()
else()
  message(STATUS "No unit tests: cmocka was not found")
endif()

# pytest runs every test, the C ones too. Python is found on PATH when the tests run, so that a
# build can be tested on another host.
add_test(NAME pytest COMMAND python3 -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(pytest PROPERTIES ENVIRONMENT DISTCOMPUTE_BUILD=${PROJECT_BINARY_DIR})
