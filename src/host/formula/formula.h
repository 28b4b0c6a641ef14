/* The interpreter of formulas. */
#pragma once

#include "device/backend.h"
#include "kernels/formula/program.h"

/* As a dc_formula_function. */
typedef void dc_interpreter(const dc_program *program, int64_t count, const double *const *columns,
                            const double *numbers, double *const *results);

dc_interpreter *dc_host_interpreter(dc_isa isa);
