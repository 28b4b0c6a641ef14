# The lazy back end poses as a GPU module, on top of the CPU's kernels.
add_library(lazy_backend MODULE support/lazy/backend.c support/lazy/kernels.c support/lazy/queue.c)
target_link_libraries(lazy_backend PRIVATE engine)
target_link_options(lazy_backend PRIVATE LINKER:--as-needed)

add_executable(api_caller support/programs/api_caller.c)
target_link_libraries(api_caller PRIVATE library project_flags MPI::MPI_C OpenMP::OpenMP_C m)

# Each fault is a module to preload. Only those that call MPI load it.
file(GLOB faults CONFIGURE_DEPENDS support/faults/*.c)
list(FILTER faults EXCLUDE REGEX "/leak_check\\.c$")
foreach(source IN LISTS faults)
  get_filename_component(fault ${source} NAME_WE)
  add_library(${fault} MODULE ${source})
  target_compile_definitions(${fault} PRIVATE _GNU_SOURCE)
  target_link_libraries(${fault} PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
  target_link_options(${fault} PRIVATE LINKER:--as-needed)
endforeach()

if(DISTCOMPUTE_SANITIZE)
  target_sources(distcompute PRIVATE support/faults/leak_check.c)
  target_sources(api_caller PRIVATE support/faults/leak_check.c)
endif()

# Linked only with Clang, and with -fsanitize=fuzzer-no-link among the flags.
if(CMAKE_C_FLAGS MATCHES "fuzzer")
  add_executable(fuzz_readers support/fuzz/readers.c)
  target_link_libraries(fuzz_readers PRIVATE engine -fsanitize=fuzzer)
else()
  add_library(fuzz_readers OBJECT support/fuzz/readers.c)
  target_link_libraries(fuzz_readers PRIVATE project_flags)
endif()

find_plain_library(Cmocka cmocka.h cmocka)
if(TARGET Cmocka)
  file(GLOB unit_tests CONFIGURE_DEPENDS */test_*.c)
  foreach(source IN LISTS unit_tests)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${name} PRIVATE engine Cmocka)
    target_include_directories(${name} PRIVATE .)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS unit)
  endforeach()
else()
  message(STATUS "No unit tests: cmocka was not found")
endif()

# Python is found on PATH when the tests run, so that a build can be tested on another host.
function(add_pytest name label)
  add_test(NAME ${name} COMMAND python3 -m pytest -q -ra -p no:cacheprovider ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 1200
    ENVIRONMENT "DISTCOMPUTE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS test_*.py */test_*.py)
foreach(suite IN LISTS suites)
  get_filename_component(name ${suite} NAME_WE)
  set(label cpu)
  if(name MATCHES "^test_(slurm|network)$") # these skip without root
    set(label slurm)
  elseif(name STREQUAL "test_nfs")
    set(label nfs)
  endif()
  add_pytest(${name} ${label} ${suite} -m "not gpu")
endforeach()
add_pytest(test_on_gpu gpu tests -m gpu)
