# How all code but CUDA is compiled. Link a target to `project_flags` to get it.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# C++ only wraps fast_float, which is all headers. So programs are linked as C, without libstdc++.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_LINKER_PREFERENCE_PROPAGATES OFF)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set(CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES "")

# Tables of functions leave parameters unused, and option tables leave members out.
set(c_flags -Wall -Wextra -Wpedantic -Wvla -Wno-unused-parameter -Wno-missing-field-initializers)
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
target_compile_options(project_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:${c_flags};-Wstrict-prototypes;-Wmissing-prototypes>"
  "$<$<COMPILE_LANGUAGE:CXX>:${c_flags};-fno-exceptions;-fno-rtti>")
target_compile_definitions(project_flags INTERFACE _GNU_SOURCE DC_VERSION="${PROJECT_VERSION}")
target_include_directories(project_flags INTERFACE ${PROJECT_SOURCE_DIR}/src)
