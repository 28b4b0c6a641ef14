/* Makes a shared library of a program, with the system's cc. */
#pragma once

#include "base/arena.h"
#include "device/backend.h"
#include "kernels/formula/program.h"

/* Returns the library's bytes; or NULL, with `error` set. It leaves no file. Not collective. */
void *dc_compile(const dc_program *program, dc_isa isa, int64_t *bytes, dc_arena *arena,
                 dc_error *error);
