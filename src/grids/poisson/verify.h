/* For --verify: the residual of every cell, by a plain loop in long double. It reads the solution
 * and the fields from their files again, and knows nothing of halos, scales or levels. */
#pragma once

#include "arrays/verify.h"
#include "grids/poisson/problem.h"

/* Of the host's memory. Not collective. */
int64_t dc_poisson_verify_need(const dc_grid *grid);

/* `mean` is near the one that f has lost. The check's error is the solver's kind of residual. */
dc_array_check dc_poisson_verify(dc_team *team, const dc_poisson_problem *problem,
                                 const dc_array *u, double mean);
