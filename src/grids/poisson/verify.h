/* For --verify: the residual of every cell, by a plain loop in long double. It reads the solution
 * and the fields from their files again, and knows nothing of halos, scales or levels. */
#pragma once

#include "arrays/verify.h"
#include "grids/poisson/solver.h"

/* The bytes of host memory that the check takes. Not collective. */
int64_t dc_poisson_verify_need(const dc_grid *grid);

/* From the solver it takes only the means that were removed from f. The check's error is the
 * relative residual, as the solver defines it. */
dc_array_check dc_poisson_verify(dc_team *team, const dc_poisson_solver *solver, const dc_array *u);
