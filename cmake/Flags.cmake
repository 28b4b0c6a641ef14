# How all C code is compiled. Link a target to `project_flags` to get it.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Tables of functions leave parameters unused, and option tables leave members out.
set(c_flags -Wall -Wextra -Wpedantic -Wvla -Wstrict-prototypes -Wmissing-prototypes
    -Wno-unused-parameter -Wno-missing-field-initializers)
# The compiler may not fuse a * b + c: results must not depend on its mood.
list(APPEND c_flags -ffp-contract=off -fno-math-errno)
if(DISTCOMPUTE_WERROR)
  list(APPEND c_flags -Werror)
endif()

add_library(project_flags INTERFACE)
if(DISTCOMPUTE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # At -O3 the instrumented SIMD loops take minutes to compile.
  list(APPEND c_flags ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  target_link_options(project_flags INTERFACE ${sanitizers})
endif()
target_compile_options(project_flags INTERFACE "$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
target_compile_definitions(project_flags INTERFACE _GNU_SOURCE DC_VERSION="${PROJECT_VERSION}")
target_include_directories(project_flags INTERFACE ${PROJECT_SOURCE_DIR}/src)
