/* Levenberg and Marquardt's method, with a trust region and bounds. */
#pragma once

#include "fit/quadratic.h"
#include "mpi/team.h"

/* From the best to the worst. */
typedef enum {
    DC_CONVERGED,
    DC_UNDETERMINED, /* the cost is least, but along a whole line of points */
    DC_STALLED,      /* no step gains, though the slope is not 0 */
    DC_EXHAUSTED,
    DC_NOT_FINITE /* at the start */
} dc_outcome;

typedef struct {
    dc_team *team;
    void *context;
    /* Collective. It must give all ranks the same bits. */
    dc_status (*expand)(void *context, const double *point, dc_quadratic *quadratic);
    int size;
    int64_t rows;
    const double *lower, *upper;
    int64_t most_evaluations;

    double point[DC_MOST_PARAMETERS]; /* the start, and then the best */
    int64_t evaluations;
    dc_outcome outcome;
    bool held[DC_MOST_PARAMETERS]; /* by a bound */
    dc_quadratic here;
    dc_spectrum spectrum; /* of that, from dc_decompose_evenly */
} dc_descent;

/* If it does not converge, it tries again from the start with shorter steps, and keeps the best. */
dc_status dc_descend(dc_descent *descent);

/* Sets `held`, `spectrum` and the outcome from `here`. Returns whether the minimum lies within so
 * many standard errors. Not collective. */
bool dc_descent_settle(dc_descent *descent, double errors);
