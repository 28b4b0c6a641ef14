/* Sequential minimal optimisation on a working set, with the second-order choice of Fan, Chen and
 * Lin (2005). It runs on one core: a step is too short for more. */
#pragma once

#include "device/backend.h"

enum { DC_WORKING_ROWS = 1024 };

/* A weight is y α, so it lies from 0 to the cost in the first class, and from minus that to 0 in
 * the second. Its slope is y less the weighted sum of the kernel's values. */
typedef struct {
    int count;
    const double *values; /* of the kernel, for each pair of the set */
    double cost;
    double weights[DC_WORKING_ROWS], slopes[DC_WORKING_ROWS], lowest[DC_WORKING_ROWS];
} dc_working_set;

/* Goes on until no weight that may rise has a slope over `gap` above one that may fall, or for
 * `most` steps. Returns their number. */
typedef int64_t dc_smo_solver(dc_working_set *set, double gap, int64_t most);

dc_smo_solver *dc_smo_solver_for(dc_isa isa);

typedef struct {
    dc_smo_solver *solve;
} dc_smo_loops;
